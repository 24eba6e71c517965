"""What gets into a draft before the gate sees it."""

from dataclasses import replace

from codegenie.fix.draft import MAX_GATE_RUNS


def drafted(world, subjects=None, **only):
    """The releases in the draft, and why each rejected upgrade is not."""
    drafter = world.drafter(**only)
    draft = drafter.draft(world.base, subjects)
    rejected = {
        str(upgrade): f"{rejection.obstacle.reason}: {rejection.obstacle.message}"
        for upgrade, rejection in drafter.rejections.items()
    }
    return draft and draft.snapshot.moved, rejected


def test_a_refused_batch_is_halved_down_to_the_upgrade_at_fault(world_of):
    world = world_of("abcd")
    world.refused = {"b2"}
    assert drafted(world) == ("a2 c2 d2", {"b from 1 to 2": "unresolvable: it conflicts"})
    assert world.applied == ["a2 b2 c2 d2", "a2 b2", "a2", "b2 c2 d2", "b2", "c2 d2"]


def test_a_refusal_that_names_an_upgrade_goes_straight_to_it(world_of):
    world = world_of("abcd")
    world.refused, world.names_culprit = {"c2"}, True
    assert drafted(world)[0] == "a2 b2 d2"
    assert world.applied == ["a2 b2 c2 d2", "c2", "a2 b2 d2"]


def test_several_passes_make_one_draft(world_of):
    world = world_of("abc")
    world.refused = {"b2"}
    draft = world.drafter().draft(world.base)
    assert draft.snapshot.moved == "a2 c2"
    assert [(upgrade.package, upgrade.ecosystem) for upgrade in draft.upgrades] == [
        ("a", "toy"),
        ("c", "toy"),
    ]


def test_there_is_no_draft_if_all_is_refused(world_of):
    world = world_of("a")
    world.refused = {"a2"}
    assert drafted(world)[0] is None


def test_an_upgrade_that_adds_a_vulnerability_is_refused_whatever_the_filters(world_of):
    world = world_of("a")
    world.releases["a"], world.side_effects = ["2", "3"], {"a2": {"x": "7"}}
    world.advisories["x7"] = ["A-x"]
    why = "adds_vulnerability: it brings in x@7, which has A-x"
    assert drafted(world, packages=["a"]) == ("a3", {"a from 1 to 2": why})


def test_an_upgrade_to_a_release_with_the_same_advisory_is_refused(world_of):
    world = world_of("a")
    world.advisories["a2"] = ["A-a"]
    assert drafted(world) == (None, {"a from 1 to 2": "unresolvable: a@2 has A-a too"})


def test_an_upgrade_that_leaves_the_release_in_place_is_refused(world_of):
    world = world_of("ab")
    world.side_effects = {"a2": {"a": "1"}}
    why = "unresolvable: a copy of a@1 stays in the tree"
    assert drafted(world) == ("b2", {"a from 1 to 2": why})


def test_only_the_chosen_findings_are_drafted(world_of):
    assert drafted(world_of("abc"), packages=["b"])[0] == "b2"
    assert drafted(world_of("abc"), [("c", "1")])[0] == "c2"


def test_another_projects_findings_are_left_alone(world_of):
    world = world_of("a")
    assert replace(world.drafter(), ecosystem="other").draft(world.base) is None


def test_refusals_do_not_count_towards_the_cap_on_gate_runs(world_of):
    world = world_of("a")
    world.releases["a"] = list("23456789")
    world.refused = {f"a{version}" for version in "2345678"}
    moved, rejected = drafted(world)
    assert moved == "a9"
    assert len(rejected) > MAX_GATE_RUNS


def test_the_worst_finding_is_drafted_first(world_of):
    world = world_of("abc")
    world.severities = {"a": "low", "c": "critical"}
    assert [upgrade.package for upgrade in world.drafter().draft(world.base).upgrades] == [*"cba"]
