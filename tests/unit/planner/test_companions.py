import pytest

from codegenie_node.planner.picker import pickers_for
from codegenie_node.planner.remedies import remedy_of
from codegenie_npm.layout import Layout
from codegenie_npm.upgrade import NpmEditor
from unit.planner.in_memory import DAY, Project, needs

BUG = {"BUG": "a@1"}
PLUGIN = {"a@1.0.0": {}, "plugin@1.0.0": {"peerDependencies": {"a": "^1.0.0"}}}
BOTH = needs(a="^1.0.0", plugin="^1.0.0")


class WithoutPeers(NpmEditor):
    records_peers = False


def test_a_plugin_moves_to_the_first_release_that_takes_the_new_host():
    published = {
        "a@2.0.0": {},
        "plugin@1.1.0": {"peers": {"a": "^1.0.0"}},
        "plugin@1.2.0": {"peers": {"a": "^2.0.0"}},
    }
    assert Project(BOTH, PLUGIN, published, BUG).offers("a@1.0.0") == [
        "major: a from 1.0.0 to 2.0.0, plugin from 1.0.0 to 1.2.0"
    ]


def test_a_host_moves_when_the_new_plugin_needs_it():
    published = {"a@1.5.0": {}, "plugin@1.0.1": {"peers": {"a": "^1.5.0"}}}
    project = Project(BOTH, PLUGIN, published, {"BUG": "plugin@1.0.0"})
    assert project.offers("plugin@1.0.0") == [
        "lockfile: plugin from 1.0.0 to 1.0.1, a from 1.0.0 to 1.5.0"
    ]


def test_a_companion_may_not_use_a_recipe_that_is_switched_off():
    published = {"a@2.0.0": {}, "plugin@1.0.1": {"peers": {"a": "^2.0.0"}}}
    project = Project(BOTH, PLUGIN, published, {"BUG": "plugin@1.0.0"}, recipes=["lockfile"])
    assert project.obstacle("plugin@1.0.0").reason == "peers"


def test_a_plugin_that_cannot_follow_stops_the_upgrade():
    obstacle = Project(BOTH, PLUGIN, {"a@2.0.0": {}}, BUG).obstacle("a@1.0.0")
    assert obstacle.reason == "peers"
    assert obstacle.message.startswith("plugin@1.0.0 needs the peer a@^1.0.0.")


def test_peers_that_the_lockfile_does_not_record_come_from_the_registry():
    published = {"a@2.0.0": {}, "plugin@1.0.0": {"peers": {"a": "^1.0.0"}}}
    locked = {"a@1.0.0": {}, "plugin@1.0.0": {}}
    project = Project(BOTH, locked, published, BUG, editor=WithoutPeers())
    assert project.obstacle("a@1.0.0").reason == "peers"


def test_a_peer_range_that_was_broken_before_holds_nothing_back():
    locked = PLUGIN | {"plugin@1.0.0": {"peerDependencies": {"a": "^0.5.0"}}}
    assert Project(BOTH, locked, {"a@2.0.0": {}}, BUG).offers("a@1.0.0") == [
        "major: a from 1.0.0 to 2.0.0"
    ]


@pytest.mark.parametrize(
    ("manifest", "locked"),
    [
        (BOTH, PLUGIN | {"plugin@1.0.0": {"peerDependencies": {"a": "^2.0.0"}}}),
        ({"peerDependencies": {"a": "^2.0.0"}, "devDependencies": {"a": "^1.0.0"}}, PLUGIN),
    ],
)
def test_a_peer_range_that_was_unmet_before_does_not_pull_in_a_major(manifest, locked):
    project = Project(manifest, locked, {"a@1.0.1": {}, "a@2.0.0": {}}, {"BUG": "a@1.0.0"})
    assert project.offers("a@1.0.0")[0] == "lockfile: a from 1.0.0 to 1.0.1"


def test_the_peer_range_that_the_project_offers_is_never_changed():
    manifest = {"peerDependencies": {"a": "^1.0.0"}, "devDependencies": {"a": "^1.0.0"}}
    obstacle = Project(manifest, {"a@1.0.0": {}}, {"a@2.0.0": {}}, BUG).obstacle("a@1.0.0")
    assert obstacle.reason == "peers"
    assert "package.json offers its users the peer range ^1.0.0" in obstacle.message


@pytest.mark.parametrize(
    ("types", "follows"),
    [
        ({"2.0.0": {}, "2.3.0": {}, "2.4.0": {}}, ", @types/a from 1.0.0 to 2.3.0"),
        ({"2.0.0": {}, "3.3.0": {}}, ", @types/a from 1.0.0 to 2.0.0"),
        ({"2.3.0": {"deprecated": True}}, ""),
    ],
)
def test_types_follow_a_major_upgrade_unless_they_are_a_stub(types, follows):
    manifest = needs(a="^1.0.0") | {"devDependencies": {"@types/a": "^1.0.0"}}
    published = {"a@2.3.1": {}} | {f"@types/a@{version}": types[version] for version in types}
    project = Project(manifest, {"a@1.0.0": {}, "@types/a@1.0.0": {}}, published, BUG)
    assert project.offers("a@1.0.0") == [f"major: a from 1.0.0 to 2.3.1{follows}"]


def test_a_host_goes_further_if_its_plugin_skipped_that_version():
    published = {"a@2.0.0": {}, "a@3.0.0": {}, "plugin@2.0.0": {"peers": {"a": "^3.0.0"}}}
    assert Project(BOTH, PLUGIN, published, BUG).offers("a@1.0.0") == [
        "major: a from 1.0.0 to 3.0.0, plugin from 1.0.0 to 2.0.0"
    ]


def test_a_plugin_goes_further_if_another_takes_their_host_past_it():
    locked = PLUGIN | {"other@1.0.0": {"peerDependencies": {"a": "^1.0.0"}}}
    published = {"a@2.0.0": {}, "a@3.0.0": {}, "other@3.0.0": {"peers": {"a": "^3.0.0"}}}
    published |= {f"plugin@{n}.0.0": {"peers": {"a": f"^{n}.0.0"}} for n in (2, 3)}
    manifest = needs(a="^1.0.0", plugin="^1.0.0", other="^1.0.0")
    assert Project(manifest, locked, published, {"BUG": "plugin@1"}).offers("plugin@1.0.0") == [
        "major: plugin from 1.0.0 to 3.0.0, a from 1.0.0 to 3.0.0, other from 1.0.0 to 3.0.0"
    ]


KIN = {"repository": "o/framework"}


@pytest.mark.parametrize(
    ("fix", "theirs", "follows"),
    [
        ("1.0.2", {"1.0.1": KIN, "1.0.2": KIN}, True),
        ("2.0.0", {"2.0.0": KIN}, True),
        ("1.0.2", {"1.0.2": KIN}, False),  # it is released only when it changes
        ("2.0.0", {"2.0.0": {"repository": "o/other"}}, False),
        ("2.0.0", {"2.0.0": KIN | {"published": 9 * DAY}}, False),
        ("2.0.0", {"2.0.0": KIN | {"node": ">=99"}}, False),
    ],
)
def test_a_package_that_is_released_in_lockstep_follows(fix, theirs, follows):
    published = {f"a@{version}": KIN for version in ("1.0.1", fix)}
    published |= {f"kin@{version}": fields for version, fields in theirs.items()}
    locked = {"a@1.0.0": {}, "kin@1.0.0": {}}
    project = Project(needs(a="^1.0.0", kin="1.0.0"), locked, published, {"BUG": "a@<1.0.2"})
    moves = project.upgrade("a@1.0.0").moves
    assert [(m.package, m.new) for m in moves] == [("a", fix), *[("kin", fix)] * follows]


def test_a_major_upgrade_gets_the_peer_that_its_old_release_went_without():
    locked = PLUGIN | {"plugin@1.0.0": {"peerDependencies": {"a": "^0.5.0"}}}
    published = {"a@2.0.0": {}, "plugin@2.0.0": {"peers": {"a": "^2.0.0"}}}
    assert Project(BOTH, locked, published, {"BUG": "plugin@1"}).offers("plugin@1.0.0") == [
        "major: plugin from 1.0.0 to 2.0.0, a from 1.0.0 to 2.0.0"
    ]


def test_a_release_whose_peer_is_too_old_gives_way_also_under_an_override():
    locked = {"a@3.0.0": {}, "plugin@1.0.0": {}, "p@1.0.0": needs(plugin="1.0.0")}
    published = {f"plugin@1.{n}.0": {"peers": {"a": f"^{n}.0.0"}} for n in (2, 3)}
    manifest = needs(a="^3.0.0", plugin="^1.0.0", p="*")
    project = Project(manifest, locked, published, {"BUG": "plugin@1.0.0"})
    assert project.offers("plugin@1.0.0")[0] == "override: plugin from 1.0.0 to 1.3.0"


def test_a_new_release_gets_its_plugins_beside_their_new_host():
    locked = PLUGIN | {"top@1.0.0": BOTH}
    published = {
        "top@2.0.0": needs(a="^2.0.0", plugin="^2.0.0"),
        "a@2.0.0": {},
        "plugin@2.0.0": {
            "peers": {"a": "^2.0.0"},
            "manifest": {"peerDependencies": {"a": "^2.0.0"}},
        },
    }
    project = Project(needs(top="*"), locked, published, {"BUG": "top@1"})
    layout = Layout(project.entries, [""])
    remedy = remedy_of(project.upgrade("top@1.0.0"))
    layout.apply(pickers_for(remedy, project.graph, project.policy, ()), set(project.entries))
    versions = {key: entry["version"] for key, entry in layout.entries.items() if key}
    assert versions == {f"node_modules/{name}": "2.0.0" for name in ("top", "a", "plugin")}


def test_peers_come_from_the_registry_where_an_old_lockfile_has_none():
    published = {"a@2.0.0": {}} | {f"plugin@{n}.0.0": {"peers": {"a": f"^{n}.0.0"}} for n in (1, 2)}
    project = Project(BOTH, {"a@1.0.0": {}, "plugin@1.0.0": {}}, published, BUG)
    assert project.offers("a@1.0.0") == ["major: a from 1.0.0 to 2.0.0, plugin from 1.0.0 to 2.0.0"]
