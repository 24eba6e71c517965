import pytest

from codegenie_npm.upgrade import NpmEditor
from unit.planner.in_memory import Project, needs

CHAIN = {"top@1.0.0": needs(p="*"), "p@1.0.0": needs(a="^1.0.0"), "a@1.2.0": {}}
A, P = "node_modules/a", "node_modules/p"


class WithoutRanges(NpmEditor):
    records_ranges = False


@pytest.mark.parametrize(
    ("overrides", "spec"),
    [
        ({}, "^1.0.0"),
        ({"a": "1.2.0"}, "1.2.0"),
        ({"top": {"a": "1.2.0"}}, "1.2.0"),
        ({"a": "~1.2.0", "p": {"a": "1.2.0"}}, "1.2.0"),
        ({"stranger": {"a": "1.2.0"}}, "^1.0.0"),
        ({"a@^2.0.0": "1.2.0"}, "^1.0.0"),
        ({"a": "1.3.0"}, "^1.0.0"),
    ],
)
def test_the_narrowest_override_that_is_in_effect_decides_a_version(overrides, spec):
    project = Project(needs(top="*") | {"overrides": overrides}, CHAIN)
    wanted = project.graph.wanted(project.use("a", P))
    assert (wanted.spec, wanted.forced) == (spec, spec != "^1.0.0")


def test_an_override_that_refers_to_a_dependency_is_changed_at_that_dependency():
    project = Project(needs(top="*", a="~1.2.0") | {"overrides": {"a": "$a"}}, CHAIN)
    (setting,) = project.graph.wanted(project.use("a", P)).settings
    assert (setting.keys, setting.spec) == (("dependencies", "a"), "~1.2.0")


def test_a_range_that_the_lockfile_lacks_comes_from_the_registry():
    project = Project(needs(top="*"), CHAIN, {"p@1.0.0": needs(a=">=1")}, editor=WithoutRanges())
    assert project.graph.declared(project.use("a", P)) == ">=1"


def test_the_way_up_from_a_use_ends_in_spite_of_a_cycle():
    project = Project(needs(top="*"), CHAIN | {"a@1.2.0": needs(p="*")})
    above = {use.owner for use in project.graph.above(project.use("a", P))}
    assert above == {"", "node_modules/top", P, A}


def test_copies_of_one_package_are_told_apart():
    graph = Project(needs(top="*", a="*"), CHAIN | {"p/a@1.0.0": {}}).graph
    assert graph.versions("a") == {"1.0.0", "1.2.0"}
    assert (graph.owners([A]), graph.owners([f"{P}/{A}"])) == (set(), {"p"})


@pytest.mark.parametrize(
    ("section", "old", "allowed"),
    [("dependencies", {}, 0), ("devDependencies", {}, 1), ("dependencies", {"node": ">=16"}, 1)],
)
def test_engines_bind_only_what_ships_and_runs_on_the_oldest_node_today(section, old, allowed):
    manifest = {section: {"top": "*"}, "engines": {"node": ">=14"}}
    project = Project(manifest, CHAIN, {"a@1.2.0": old, "a@1.3.0": {"node": ">=18"}})
    assert len(project.policy.successors(project.graph, A)) == allowed


def test_a_prerelease_is_a_successor_only_on_the_way_to_the_same_release():
    versions = ("1.0.0-rc.1", "1.0.0-rc.3", "1.0.0", "1.1.0-rc.1")
    policy = Project({}, {}, {f"a@{version}": {} for version in versions}).policy
    assert list(map(str, policy.newer("a", "1.0.0-rc.2"))) == ["a@1.0.0-rc.3", "a@1.0.0"]
