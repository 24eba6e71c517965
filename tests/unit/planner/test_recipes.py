from dataclasses import replace

import pytest

from codegenie.fix.risk import stands_alone
from codegenie_node.managers.protocol import ReleaseAge
from codegenie_node.planner.batch import next_batch
from unit.planner.in_memory import CUTOFF, DAY, TOO_NEW, Project, needs

BUG = {"BUG": "a@<1.0.1"}
FIX = {"a@1.0.1": {}}
PINNING_PARENT = {"p@1.0.0": needs(a="1.0.0"), "a@1.0.0": {}}


def direct(spec, published, advisories=BUG, **options):
    return Project(needs(a=spec), {"a@1.0.0": {}}, published, advisories, **options)


def below_parent(published, advisories=BUG, manifest=(), **options):
    manifest = needs(p="^1.0.0") | dict(manifest)
    return Project(manifest, PINNING_PARENT, published, advisories, **options)


def test_a_fix_in_range_takes_the_smallest_step_and_then_the_newest_of_its_line():
    project = direct("^1.0.0", FIX | {"a@1.1.0": {}, "a@1.2.0": {}, "a@2.0.0": {}})
    assert project.offers("a@1.0.0") == [
        "lockfile: a from 1.0.0 to 1.0.1",
        "lockfile: a from 1.0.0 to 1.2.0",
        "major: a from 1.0.0 to 2.0.0",
    ]


@pytest.mark.parametrize(("fix", "crosses"), [("1.0.1", False), ("3.0.0", True)])
def test_a_major_that_the_range_allows_is_marked(fix, crosses):
    upgrade = direct(">=1", {f"a@{fix}": {}}, {"BUG": "a@1.0.0"}).upgrade("a@1.0.0")
    assert (upgrade.recipe, upgrade.crosses_major) == ("lockfile", crosses)


def test_a_pinned_direct_dependency_has_its_range_changed():
    assert direct("1.0.0", FIX).offers("a@1.0.0") == ["direct: a from 1.0.0 to 1.0.1"]


def test_a_pin_in_a_linked_folder_is_raised_there_before_an_override_is_tried():
    local = {"name": "local", "version": "1.0.0", **needs(a="1.0.0")}
    root = needs(local="file:local")
    entries = {"": root, "local": local, "node_modules/a": {"version": "1.0.0"}}
    entries["node_modules/local"] = {"link": True, "resolved": "local"}
    lockfile = {"lockfileVersion": 3, "packages": entries}
    files = {"local/package.json": local, "package-lock.json": lockfile}
    project = Project(root, {"a@1.0.0": {}}, FIX, BUG, files=files)
    assert [upgrade.recipe for upgrade in project.candidates("a@1.0.0")] == ["direct", "override"]
    settings = project.graph.wanted(project.use("a", "node_modules/local")).settings
    assert [setting.path for setting in settings] == ["local/package.json"]


def test_a_newer_parent_comes_before_an_override():
    project = below_parent(FIX | {"p@1.0.1": needs(a="1.0.0"), "p@1.1.0": needs(a="^1.0.1")})
    assert project.offers("a@1.0.0") == [
        "parent: p from 1.0.0 to 1.1.0",
        "override: a from 1.0.0 to 1.0.1",
    ]
    assert project.upgrade("a@1.0.0").notes == ("That replaces a@1.0.0.",)


def test_even_a_major_upgrade_of_the_parent_comes_before_an_override():
    assert below_parent(FIX | {"p@2.0.0": {}}).offers("a@1.0.0") == [
        "major: p from 1.0.0 to 2.0.0",
        "override: a from 1.0.0 to 1.0.1",
    ]


@pytest.mark.parametrize(("fix", "crosses"), [("1.0.1", False), ("2.0.0", True)])
def test_an_override_names_the_range_and_says_whether_it_crosses_a_major(fix, crosses):
    upgrade = below_parent({f"a@{fix}": {}}, {"BUG": "a@1.0.0"}).upgrade("a@1.0.0")
    assert upgrade.notes == (f"An override gives a@{fix} to p, which asks for 1.0.0.",)
    assert upgrade.overrides_major is crosses


def test_a_package_with_no_fix_goes_with_a_compatible_parent_that_does_without_it():
    assert below_parent({"p@1.1.0": {}}).offers("a@1.0.0") == ["parent: p from 1.0.0 to 1.1.0"]


def test_a_parent_that_brings_another_vulnerability_is_passed_over():
    published = {"p@1.1.0": needs(b="1.0.0"), "b@1.0.0": {}, "p@1.2.0": {}}
    project = below_parent(FIX | published, BUG | {"OTHER": "b@*"}, recipes=["parent"])
    assert project.offers("a@1.0.0") == ["parent: p from 1.0.0 to 1.2.0"]


def test_a_parent_that_reaches_the_same_vulnerability_by_a_new_way_is_passed_over():
    published = {"p@1.1.0": needs(b="1.0.0"), "b@1.0.0": needs(a="1.0.0"), "p@1.2.0": {}}
    project = below_parent(FIX | published, recipes=["parent"])
    assert project.offers("a@1.0.0") == ["parent: p from 1.0.0 to 1.2.0"]


def test_the_projects_own_override_is_raised_and_its_parent_left_alone():
    project = below_parent(FIX | {"p@1.1.0": {}}, manifest={"overrides": {"a": "1.0.0"}})
    assert project.offers("a@1.0.0") == ["override: a from 1.0.0 to 1.0.1"]
    assert project.upgrade("a@1.0.0").notes == ()


def test_no_override_gives_a_parent_a_release_that_it_cannot_require():
    assert below_parent({"a@2.0.0": {"esm_only": True}}).offers("a@1.0.0") == []


def test_the_upgrade_that_removes_the_most_advisories_comes_first():
    project = direct("^1.0.0", FIX | {"a@2.0.0": {}}, BUG | {"LATER": "a@<2"})
    first, second, *_ = project.candidates("a@1.0.0")
    assert (first.recipe, first.advisories) == ("major", ("BUG", "LATER"))
    assert (second.recipe, second.advisories) == ("lockfile", ("BUG",))


@pytest.mark.parametrize("flaw", [{"deprecated": True}, {"esm_only": True}, needs(b="1.0.0")])
def test_a_flawed_release_gives_way_to_the_next(flaw):
    project = direct("^1.0.0", {"a@1.0.1": flaw, "a@1.0.2": {}}, BUG | {"OTHER": "b@*"})
    assert project.offers("a@1.0.0")[0] == "lockfile: a from 1.0.0 to 1.0.2"


def test_a_deprecated_backport_beats_a_later_line_and_says_so():
    upgrade = direct("*", {"a@1.0.1": {"deprecated": True}, "a@2.0.0": {}}).upgrade("a@1.0.0")
    assert (str(upgrade), upgrade.notes) == ("a from 1.0.0 to 1.0.1", ("a@1.0.1 is deprecated.",))


def test_a_shared_copy_moves_to_one_release_that_suits_every_dependent():
    locked = {"p@1.0.0": needs(a="1.0.0 || ^1.2.0"), "a@1.0.0": {}}
    project = Project(needs(a="^1.0.0", p="*"), locked, FIX | {"a@1.2.0": {}}, BUG)
    assert project.offers("a@1.0.0")[0] == "lockfile: a from 1.0.0 to 1.2.0"


def test_a_release_that_would_move_a_shared_dependency_is_also_offered_with_its_own_copy():
    locked = {"a@1.0.0": needs(b="^1.0.0"), "b@1.0.0": {}}
    project = Project(needs(a="^1.0.0", b="*"), locked, {"a@1.0.1": needs(b="^1.1.0")}, BUG)
    shared, apart = project.candidates("a@1.0.0")
    assert shared.notes == ()
    assert "its own copies" in apart.notes[0]


@pytest.mark.parametrize(
    ("published", "reason", "words"),
    [
        ({}, "no_fixed_version", "No newer release has a fix."),
        ({"a@1.1.0-beta.1": {}}, "no_fixed_version", "No newer release has a fix."),
        ({"a@1.0.1": TOO_NEW}, "too_new", "a@1.0.1 was only published on 1970-04-12, which is too"),
        ({"a@1.0.1": TOO_NEW, "a@2.0.0": {}}, "too_new", "a@1.0.1 was only published"),
        ({"a@1.0.1": {"node": ">=22"}}, "engines", "needs Node >=22, and the gate runs on 20.0.0"),
        ({"a@3.0.0": {}}, "adds_vulnerability", "a@3.0.0 has OTHER."),
        ({"a@3.0.0": {}, "a@4.0.0": TOO_NEW}, "too_new", "a@4.0.0"),
    ],
)
def test_a_fix_that_the_policy_forbids_is_explained(published, reason, words):
    obstacle = direct("^1.0.0", published, BUG | {"OTHER": "a@3"}).obstacle("a@1.0.0")
    assert obstacle.reason == reason
    assert words in obstacle.message


def with_age(project, days, **rule):
    theirs = ReleaseAge(seconds=days * DAY, setting="their setting", **rule)
    project.policy = replace(project.policy, ages=[theirs, *project.policy.ages])
    return project


@pytest.mark.parametrize(("days", "setting"), [(30, "their setting"), (2.5, "our setting")])
def test_the_stricter_release_age_holds_and_is_named(days, setting):
    obstacle = with_age(direct("^1.0.0", {"a@1.0.1": TOO_NEW}), days).obstacle("a@1.0.0")
    assert obstacle.reason == "too_new"
    assert f"too new for {setting}." in obstacle.message


def test_what_the_project_exempts_from_its_release_age_must_still_meet_ours():
    published = {"a@1.0.1": {"published": CUTOFF - DAY}, "a@1.0.2": TOO_NEW}
    assert with_age(direct("^1.0.0", published), 30).offers("a@1.0.0") == []
    project = with_age(direct("^1.0.0", published), 30, exempts=lambda name, version: True)
    assert project.offers("a@1.0.0") == ["lockfile: a from 1.0.0 to 1.0.1"]


def test_a_fix_that_was_never_published_is_named():
    obstacle = direct("^1.0.0", {}).obstacle("a@1.0.0", fixed_version="1.0.1")
    assert obstacle.message.startswith("The registry lacks the fixed version, 1.0.1.")


def test_a_fix_that_no_allowed_recipe_reaches_names_the_parent():
    obstacle = below_parent(FIX, recipes=["lockfile"]).obstacle("a@1.0.0")
    assert obstacle.reason == "out_of_range"
    assert "give a@1.0.1 to p." in obstacle.message


def test_a_copy_that_nothing_depends_on_is_not_upgraded():
    assert Project({}, {"a@1.0.0": {}}, FIX, BUG).obstacle("a@1.0.0").reason == "unused"


@pytest.mark.parametrize(
    ("outer", "inner"),
    [({"bundleDependencies": ["a"]}, {"inBundle": True}), ({"hasShrinkwrap": True}, {})],
)
def test_a_copy_that_another_package_decides_is_not_upgraded(outer, inner):
    locked = {"p@1.0.0": needs(a="^1.0.0") | outer, "p/a@1.0.0": inner}
    obstacle = Project(needs(p="*"), locked, FIX, BUG).obstacle("a@1.0.0")
    assert obstacle.reason == "bundled"
    assert "inside p," in obstacle.message


@pytest.mark.parametrize("file", ["a+1.0.0.patch", "a@1.0.0.patch", "a-npm-1.0.0-9f8e.patch"])
def test_a_release_that_the_project_patches_is_not_upgraded(file):
    obstacle = direct("^1.0.0", FIX, files={f"patches/{file}": ""}).obstacle("a@1.0.0")
    assert obstacle.reason == "patched"
    assert f"patches/{file}" in obstacle.message


def test_a_patch_for_another_version_holds_nothing_back():
    assert direct("^1.0.0", FIX, files={"patches/a+1.0.01.patch": ""}).offers("a@1.0.0")


def batch(project, *releases):
    upgrades = [project.upgrade(release) for release in releases]
    return [upgrade.package for upgrade in next_batch(project.graph, upgrades)]


def test_unrelated_upgrades_go_in_one_batch():
    locked, published = {"a@1.0.0": {}, "b@1.0.0": {}}, FIX | {"b@1.0.1": {}}
    project = Project(needs(a="*", b="*"), locked, published, BUG | {"B": "b@1.0.0"})
    assert batch(project, "a@1.0.0", "b@1.0.0") == ["a", "b"]


@pytest.mark.parametrize("order", [("a", "p"), ("p", "a")])
def test_a_package_and_its_dependent_do_not_move_in_one_batch(order):
    locked = {"p@1.0.0": needs(a="^1.0.0"), "a@1.0.0": {}}
    project = Project(needs(p="*"), locked, FIX | {"p@1.0.1": {}}, BUG | {"P": "p@1.0.0"})
    assert batch(project, *(f"{name}@1.0.0" for name in order)) == [order[0]]


def test_an_override_waits_for_an_upgrade_further_up():
    locked = {"top@1.0.0": needs(p="*"), **PINNING_PARENT}
    published = FIX | {"top@1.0.1": needs(p="*")}
    project = Project(needs(top="*"), locked, published, BUG | {"TOP": "top@1.0.0"})
    assert batch(project, "a@1.0.0", "top@1.0.0") == ["top"]


def test_of_two_upgrades_of_one_parent_the_further_goes_first():
    published = FIX | {"p@1.0.1": needs(a="<1.0.1"), "p@1.1.0": {}}
    project = below_parent(published, BUG | {"P": "p@1.0.0"})
    assert batch(project, "p@1.0.0", "a@1.0.0") == ["a"]


def test_the_projects_own_major_is_tried_again_with_an_override_for_the_parent():
    published = {"a@2.0.0": {}, "p@2.0.0": needs(a="^2.0.0")}
    project = Project(needs(a="^1.0.0", p="^1.0.0"), PINNING_PARENT, published, BUG)
    assert project.offers("a@1.0.0") == [
        "major: a from 1.0.0 to 2.0.0, p from 1.0.0 to 2.0.0",
        "major: a from 1.0.0 to 2.0.0",
    ]


def test_an_npm_override_spares_another_version_further_down():
    locked = PINNING_PARENT | {"p@1.0.0": needs(a="1.0.0", q="*"), "q@1.0.0": needs(a="0.1.0")}
    project = Project(needs(p="*"), locked | {"q/a@0.1.0": {}})
    use = project.use("a", "node_modules/p")
    setting = project.graph.format.override(project.graph, use, "^1.0.1")
    assert setting.keys == ("overrides", "p", "a@1.0.0")


@pytest.mark.parametrize(("other", "offered"), [(">=12", False), (">=14", True)])
def test_a_node_that_another_package_rules_out_already_holds_no_fix_back(other, offered):
    manifest = needs(a="^1.0.0", p="*") | {"engines": {"node": ">=12"}}
    locked = {"a@1.0.0": {}, "p@1.0.0": needs(q="*"), "q@1.0.0": {"engines": {"node": other}}}
    project = Project(manifest, locked, {"a@1.0.1": {"node": ">=14"}}, BUG)
    assert bool(project.offers("a@1.0.0")) is offered


@pytest.mark.parametrize(("spec", "alone"), [("^1.0.0", False), ("~1.0.0", True), ("1.0.0", True)])
def test_a_parent_gets_a_commit_of_its_own_only_if_its_range_must_change(spec, alone):
    locked = {"p@1.0.0": needs(a="1.0.0"), "a@1.0.0": {}}
    project = Project(needs(p=spec), locked, FIX | {"p@1.1.0": needs(a="^1.0.1")}, BUG)
    parent, override = project.candidates("a@1.0.0")
    assert (parent.recipe, stands_alone(parent)) == ("parent", alone)
    assert (override.recipe, stands_alone(override)) == ("override", True)
