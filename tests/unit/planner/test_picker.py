import pytest

from codegenie.ext import Refused
from codegenie_node.planner.picker import closures
from unit.planner.in_memory import DAY, TOO_NEW, Project, needs

ROOT = {"a@2.0.0": needs(b="^1.0.0") | {"published": 10 * DAY}}
TWO = {"b@1.0.0": {}, "b@1.1.0": {}}


def brought(project, **options):
    picker = project.picker("a@2.0.0", **options)
    return [str(release) for release in closures([picker], project.registry)[picker].values()]


@pytest.mark.parametrize(
    ("times", "version"),
    [
        ([DAY, 9 * DAY, 11 * DAY], "1.1.0"),
        ([DAY, 10 * DAY + 600, 11 * DAY], "1.1.0"),
        ([11 * DAY, 12 * DAY, 13 * DAY], "1.0.0"),
    ],
)
def test_a_dependency_gets_what_was_newest_when_the_upgrade_was_published(times, version):
    published = {f"b@1.{minor}.0": {"published": time} for minor, time in enumerate(times)}
    assert brought(Project({}, {}, ROOT | published)) == [f"b@{version}"]


@pytest.mark.parametrize("flaw", [{"deprecated": True}, {"node": ">=22"}])
def test_a_flawed_release_is_passed_over(flaw):
    assert brought(Project({}, {}, ROOT | TWO | {"b@1.1.0": flaw})) == ["b@1.0.0"]


def test_a_locked_release_is_used_again_unless_it_is_leaving_or_vulnerable():
    locked = {"b@1.0.0": {}}
    project = Project({}, locked, ROOT | TWO)
    assert brought(project) == []
    assert brought(project, leaving={("b", "1.0.0")}) == ["b@1.1.0"]
    assert brought(Project({}, locked, ROOT | TWO, {"B": "b@1.0.0"})) == ["b@1.1.0"]


def test_the_parents_old_choice_beats_a_newer_locked_copy():
    project = Project({}, {"a@1.0.0": needs(b="*"), "a/b@1.0.0": {}, "b@1.1.0": {}}, ROOT)
    picker = project.picker("a@2.0.0")
    assert [picker.locked(need) for need in picker.needs(picker.root)] == ["1.0.0"]


def test_an_advisory_that_the_project_has_anyway_is_tolerated():
    assert brought(Project({}, {"b@0.1.0": {}}, ROOT | TWO, {"B": "b@*"})) == ["b@1.1.0"]


def test_overrides_and_limits_narrow_the_choice():
    assert brought(Project({"overrides": {"b": "1.0.0"}}, {}, ROOT | TWO)) == ["b@1.0.0"]
    project = Project({}, {}, ROOT | TWO)
    assert brought(project, limits={"b": (project.release("b@1.0.0"),)}) == ["b@1.0.0"]


def test_dependencies_are_followed_through_aliases_and_cycles():
    published = {"b@1.0.0": needs(old="npm:c@1"), "c@1.0.0": needs(a="2")}
    assert brought(Project({}, {}, ROOT | published)) == ["b@1.0.0", "c@1.0.0", "a@2.0.0"]


@pytest.mark.parametrize(
    "root", [{"optional": {"b": "1"}}, needs(b="1") | {"manifest": {"bundleDependencies": True}}]
)
def test_a_bundled_or_unpublished_optional_dependency_is_left_out(root):
    assert brought(Project({}, {}, {"a@2.0.0": root})) == []


@pytest.mark.parametrize(
    ("published", "reason", "words"),
    [
        ({}, "unresolvable", "no such release will do"),
        ({"a@2.0.0": needs(b="someone/b")}, "unresolvable", "takes b from someone/b"),
        ({"b@1.0.0": TOO_NEW}, "too_new", "a@2.0.0 needs b, and b@1.0.0 was only"),
        ({"b@1.0.0": {"node": ">=22"}}, "engines", "needs Node >=22"),
        ({"b@1.9.0": {}}, "adds_vulnerability", "b@1.9.0 has B"),
    ],
)
def test_a_dependency_that_cannot_be_had_refuses_the_upgrade(published, reason, words):
    with pytest.raises(Refused, match=words) as refusal:
        brought(Project({}, {}, ROOT | published, {"B": "b@1.9.0"}))
    assert refusal.value.obstacle.reason == reason


@pytest.mark.parametrize(("parent", "version"), [("a@^1.0.0", "1.1.0"), ("a@^2.0.0", "1.0.0")])
def test_an_override_for_one_version_of_the_parent_binds_no_other(parent, version):
    project = Project({"overrides": {parent: {"b": "1.0.0"}}}, {}, ROOT | TWO)
    assert brought(project) == [f"b@{version}"]
