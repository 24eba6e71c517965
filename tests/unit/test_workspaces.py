"""Which folders are workspaces, and where npm's entries go in a tree that has them."""

import pytest

from codegenie.ext import Refused
from codegenie_node.planner.graph import Use
from codegenie_node.planner.remedies import Pin
from codegenie_node.project.lockfile import Edge
from codegenie_node.project.manifest import enclosing_workspace_root, manifests
from codegenie_npm.layout import Layout, resolve
from codegenie_npm.rewrite import flags
from unit.memory import snapshot_of
from unit.planner.in_memory import Project, entries_of, needs

FOLDERS = ("apps/web", "libs/a", "libs/a/deep", "libs/a/node_modules/x", "libs/b")
NESTED = {f"{folder}/package.json": {} for folder in FOLDERS}


def workspaces(files):
    return [manifest.folder for manifest in manifests(snapshot_of(NESTED | files))[1:]]


@pytest.mark.parametrize(
    ("declared", "folders"),
    [
        (None, []),
        (["libs/*"], ["libs/a", "libs/b"]),
        (["libs/**"], ["libs/a/deep", "libs/a", "libs/b"]),
        (["libs/*", "!libs/b"], ["libs/a"]),
        (["./apps/web/", 7], ["apps/web"]),
        (["{apps,libs}/[bw]*"], ["apps/web", "libs/b"]),
        ({"packages": ["apps/*"]}, ["apps/web"]),
    ],
)
def test_workspaces_are_the_matching_folders_outside_node_modules(declared, folders):
    assert workspaces({"package.json": {"workspaces": declared}}) == folders


def test_pnpms_list_of_workspaces_replaces_the_manifests():
    files = {
        "package.json": {"workspaces": ["libs/*"]},
        "pnpm-workspace.yaml": "packages: [apps/*]",
    }
    assert workspaces(files) == ["apps/web"]


@pytest.mark.parametrize(("folder", "root"), [("libs/a/", "../.."), ("apps/web/", None)])
def test_a_workspace_finds_the_root_that_lists_it(folder, root):
    snapshot = snapshot_of(NESTED | {"package.json": {"workspaces": ["libs/*"]}}, folder)
    assert enclosing_workspace_root(snapshot) == root


def tree_after(manifest, locked, published, moves, members=(), **options):
    """The tree, in the words of `locked`, once each owner in `moves` has got its release."""
    project, members = Project(manifest, locked, published), dict(members)
    entries = project.entries | members
    pins = {}
    for owner, text in moves.items():
        release = project.release(text)
        edge = Edge(release.name, "*", "prod", resolve(entries, owner, release.name))
        pins[Pin(Use(owner, "node_modules" not in owner, edge), release)] = project.picker(
            text, **options
        )
    layout = Layout(entries, ["", *members])
    layout.apply(pins, entries)
    return {
        f"{key.replace('node_modules/', '')}@{entry['version']}"
        for key, entry in layout.entries.items()
        if "version" in entry
    }


def test_a_copy_that_suits_every_dependent_is_replaced_where_it_is():
    locked = {"a@1.0.0": {}, "p@1.0.0": needs(a="^1.0.0")}
    tree = tree_after(needs(a="*", p="*"), locked, {"a@1.1.0": {}}, {"": "a@1.1.0"})
    assert tree == {"a@1.1.0", "p@1.0.0"}


def test_a_dependent_that_cannot_take_the_new_release_keeps_the_old_one_and_its_needs():
    locked = {"a@1.0.0": needs(b="1"), "a/b@1.0.0": {}, "b@2.0.0": {}, "p@1.0.0": needs(a="1")}
    tree = tree_after(needs(a="*", b="2", p="*"), locked, {"a@2.0.0": {}}, {"": "a@2.0.0"})
    assert tree == {"a@2.0.0", "b@2.0.0", "p@1.0.0", "p/a@1.0.0", "p/b@1.0.0"}


def test_a_new_dependency_is_hoisted_and_a_conflicting_one_nested():
    published = {"a@2.0.0": needs(b="2", c="1"), "b@2.0.0": {}, "c@1.0.0": {}}
    locked = {"a@1.0.0": {}, "b@1.0.0": {}}
    tree = tree_after(needs(a="*", b="1"), locked, published, {"": "a@2.0.0"})
    assert tree == {"a@2.0.0", "a/b@2.0.0", "b@1.0.0", "c@1.0.0"}


@pytest.mark.parametrize(
    ("apart", "copies"), [(False, {"b@1.1.0"}), (True, {"b@1.0.0", "a/b@1.1.0"})]
)
def test_a_shared_dependency_moves_for_all_unless_the_release_is_kept_apart(apart, copies):
    locked = {"a@1.0.0": needs(b="1"), "b@1.0.0": {}}
    published = {"a@2.0.0": needs(b="^1.1.0"), "b@1.1.0": {}}
    tree = tree_after(needs(a="*", b="1"), locked, published, {"": "a@2.0.0"}, apart=apart)
    assert tree == {"a@2.0.0", *copies}


def test_a_new_entry_moves_up_once_the_copy_in_its_way_is_gone():
    locked = {"a@1.0.0": needs(b="1", c="1"), "b@1.0.0": {}, "c@1.0.0": needs(b="1")}
    published = {"a@2.0.0": needs(b="2"), "b@2.0.0": {}}
    assert tree_after(needs(a="*"), locked, published, {"": "a@2.0.0"}) == {"a@2.0.0", "b@2.0.0"}


def test_what_lost_its_last_dependent_is_dropped_but_an_old_stray_stays():
    locked = {"a@1.0.0": needs(b="1"), "b@1.0.0": {}, "stray@1.0.0": {}}
    tree = tree_after(needs(a="*"), locked, {"a@2.0.0": {}}, {"": "a@2.0.0"})
    assert tree == {"a@2.0.0", "stray@1.0.0"}


def test_the_old_releases_bundle_goes_with_it():
    locked = {"a@1.0.0": needs(b="1"), "a/b@1.0.0": {"inBundle": True}}
    tree = tree_after(needs(a="*"), locked, {"a@2.0.0": needs(b="1")}, {"": "a@2.0.0"})
    assert tree == {"a@2.0.0", "b@1.0.0"}


@pytest.mark.parametrize(
    ("owners", "tree"),
    [(["web"], {"a@1.0.0", "web/a@2.0.0"}), (["web", "api"], {"a@2.0.0"})],
)
def test_a_workspace_gets_its_own_copy_only_while_another_needs_the_old_one(owners, tree):
    members = {"web": needs(a="1"), "api": needs(a="1")}
    moves = dict.fromkeys(owners, "a@2.0.0")
    assert tree_after({}, {"a@1.0.0": {}}, {"a@2.0.0": {}}, moves, members) == tree


def test_releases_that_would_nest_for_ever_are_refused():
    published = {
        "a@2.0.0": needs(b="2"),
        "b@2.0.0": needs(a="3"),
        "a@3.0.0": needs(b="3"),
        "b@3.0.0": needs(a="2"),
    }
    with pytest.raises(Refused, match="nest for ever"):
        tree_after(needs(a="*"), {"a@1.0.0": {}}, published, {"": "a@2.0.0"})


def test_an_entry_is_flagged_by_the_only_kinds_of_dependency_that_reach_it():
    peers = {"peerDependencies": {"host": "*", "extra": "*"}}
    entries = entries_of(
        {
            "lib@1": peers | {"peerDependenciesMeta": {"extra": {"optional": True}}},
            "tool@1": needs(lib="*", both="*"),
            "native@1": needs(both="*"),
            **{f"{name}@1": {} for name in ("both", "host", "extra", "linked", "stray")},
        }
    )
    entries["node_modules/local"] = {"link": True, "resolved": "local"}
    entries["local"] = needs(linked="*")
    entries["web"] = {"optionalDependencies": {"native": "*"}}
    entries[""] = needs(lib="*") | {"devDependencies": {"tool": "*", "local": "*"}}
    found = flags(entries, ["", "web"])
    assert {key.removeprefix("node_modules/"): found[key] for key in found if found[key]} == {
        "tool": {"dev"},
        "local": {"dev"},
        "linked": {"dev"},
        "native": {"optional"},
        "both": {"devOptional"},
        "host": {"peer"},
        "extra": {"peer", "optional"},
    }
