"""Which drafts are gated, in what order, and which are kept."""

from dataclasses import replace

import pytest

from codegenie import TrustSignal
from codegenie.fix import stages
from codegenie.fix.draft import MAX_GATE_RUNS
from codegenie.fix.gates import Stopped
from codegenie.fix.outcome import outcome
from codegenie.scan.findings import ScanFilter

OFFLINE = TrustSignal.degraded("offline", "no network", "Plug it in.\nOr wait.")
BASE = ""
FIT = TrustSignal(True)
UNFIT = TrustSignal.degraded("no_database", "nothing ran")


def stop(loop):
    with pytest.raises(Stopped) as stopped:
        stages.run(loop)
    return stopped.value


def remaining(loop, stopped=None):
    result = outcome(loop, ScanFilter(), stopped)
    return {left.finding.package: (left.reason, left.message) for left in result.remaining}


def test_a_batch_that_passes_is_kept_after_one_gate_run(world_of):
    world = world_of("abc")
    loop = world.run()
    assert (world.gated, world.published) == ([BASE, "a2 b2 c2"], ["a2 b2 c2"])
    assert [upgrade.package for upgrade in loop.kept] == ["a", "b", "c"]
    assert (loop.gate.passed, loop.gate.head) == (True, loop.current.commit)


def test_the_upgrade_that_a_failure_names_is_set_aside_and_not_gated_again(world_of):
    world = world_of("abcd")
    world.broken, world.majors, world.names_culprit = {"a2"}, {"b2"}, True
    loop = world.run()
    assert world.gated == [BASE, "a2 b2 c2 d2", "b2 c2 d2"]
    assert set(world.published) == {"b2 c2 d2"}
    message = "Tried a from 1 to 2, but the gate rejected it at tests: a2."
    assert remaining(loop) == {"a": ("gate_failed", message)}


def test_without_a_clue_the_majors_are_set_aside(world_of):
    world = world_of("abcd")
    world.broken = world.majors = {"a2"}
    world.run()
    assert world.gated == [BASE, "a2 b2 c2 d2", "b2 c2 d2"]


def test_without_a_clue_or_a_major_the_batch_is_halved(world_of):
    world = world_of("abcd")
    world.broken = {"c2"}
    world.run()
    assert world.gated == [BASE, "a2 b2 c2 d2", "a2 b2 d2"]
    assert (world.rechecked, world.published) == (["a2 b2", "a2 b2 c2", "a2 b2 d2"], ["a2 b2 d2"])


def test_a_rejected_upgrade_is_followed_by_the_next(world_of):
    world = world_of("a")
    world.releases["a"], world.broken = ["2", "3"], {"a2"}
    loop = world.run()
    assert (world.gated, world.published, remaining(loop)) == ([BASE, "a2", "a3"], ["a3"], {})


def test_the_base_is_gated_once(world_of):
    world = world_of("ab")
    world.advisories["b1"] = []
    loop = world.run()
    world.advisories["b1"], world.broken = ["A-b"], {"b2"}
    stages.run(loop)
    assert world.gated == [BASE, "a2", "a2 b2"]


def test_the_base_is_not_gated_if_there_is_nothing_to_try(world_of):
    world = world_of("a")
    world.releases["a"] = []
    world.run()
    assert world.gated == []


def test_a_base_that_fails_stops_the_work(world_of):
    world = world_of("ab")
    world.broken = {"a1", "a2"}
    loop = world.loop()
    stopped = stop(loop)
    assert (stopped.obstacle.reason, stopped.gate.head) == ("base_fails", world.base.commit)
    assert (world.gated, world.applied) == ([BASE], [])
    why = ("base_fails", stopped.obstacle.message)
    assert why[1].startswith("The base itself can't pass the gate: tests: a1. `codegenie init`")
    assert remaining(loop, stopped.obstacle) == {"a": why, "b": why}


def test_a_base_that_cannot_be_installed_gets_one_try_at_upgrades_that_may_mend_it(world_of):
    world = world_of("ab")
    world.kind, world.broken = "install", {"a1"}
    assert world.run().gate.passed
    world.broken, world.gated = {"a1", "a2"}, []
    assert stop(world.loop()).obstacle.reason == "base_fails"
    assert world.gated == [BASE, "a2 b2"]


@pytest.mark.parametrize("signal", [TrustSignal(False), TrustSignal.degraded("another", "")])
def test_best_effort_excuses_only_the_doubt_that_the_base_has(world_of, signal):
    world = world_of("a")
    world.scripted = [UNFIT, signal]
    loop = world.loop(best_effort=True)
    stages.run(loop, lambda broken: pytest.fail("no repair could be proven"))
    assert (world.published, remaining(loop)["a"][0]) == ([], "gate_failed")


def test_best_effort_excuses_nothing_where_the_base_is_fit(world_of):
    world = world_of("a")
    world.scripted = [FIT, UNFIT]
    loop = world.loop(best_effort=True)
    stages.run(loop)
    assert world.published == []


def test_an_outside_cause_gets_a_second_run(world_of):
    world = world_of("a")
    world.scripted = [FIT, OFFLINE]
    world.run()
    assert (world.gated, world.published) == ([BASE, "a2", "a2"], ["a2"])


def test_an_outside_cause_that_lasts_stops_the_work_and_blames_no_upgrade(world_of):
    world = world_of("ab")
    world.scripted = [FIT, OFFLINE, OFFLINE]
    loop = world.loop()
    obstacle = stop(loop).obstacle
    assert obstacle.reason == "inconclusive"
    assert obstacle.message.endswith("tests: no network. Plug it in.")
    assert (world.gated, loop.drafters["toy"].rejections) == ([BASE, "a2 b2", "a2 b2"], {})


def test_any_other_doubt_counts_against_the_upgrade(world_of):
    world = world_of("a")
    world.scripted = [FIT, TrustSignal.degraded("no_results", "nothing ran")]
    loop = world.run()
    assert (world.gated, world.published) == ([BASE, "a2"], [])
    assert remaining(loop)["a"][0] == "gate_failed"


def test_gate_runs_for_one_release_are_capped(world_of):
    world = world_of("a")
    world.releases["a"] = list("23456789")
    world.broken = {f"a{version}" for version in "23456789"}
    loop = world.run()
    assert (world.gated, world.rechecked) == ([BASE, "a2"], ["a3", "a4", "a5", "a6"])
    assert len(outcome(loop, ScanFilter()).rejected) == MAX_GATE_RUNS


def mend(broken):
    return broken.edit(broken.upgraded, {"mend": "ed"}, "Mend")


def test_a_repair_starts_from_the_first_gated_upgrade_on_top_of_all_that_passed(world_of):
    world = world_of("ab")
    world.releases["a"], world.refused = list("23456789"), {"a2"}
    world.broken = {f"a{version}" for version in "3456789"}
    asked = []
    loop = world.run(lambda broken: asked.append(broken) or mend(broken))
    (broken,) = asked
    assert (broken.before.moved, broken.upgraded.moved) == ("b2", "a3 b2")
    assert [finding.advisory for finding in broken.findings] == ["A-a"]
    assert broken.gate.verdict == "fail"
    assert world.published == ["b2", "a3 b2 mended"]
    assert list(map(str, loop.kept)) == ["b from 1 to 2", "a from 1 to 3"]


@pytest.mark.parametrize("files", [None, {"other": "edit"}])
def test_a_repair_that_does_not_pass_is_never_published(world_of, files):
    world = world_of("a")
    world.broken = {"a2"}
    loop = world.run(lambda broken: files and broken.edit(broken.upgraded, files, "Try"))
    assert (world.published, loop.kept) == ([], [])


def test_a_release_that_a_later_recipe_fixed_needs_no_repair(world_of):
    world = world_of("a")
    world.releases["a"], world.broken = ["2", "3"], {"a2"}
    asked = []
    world.run(asked.append)
    assert (asked, world.published) == ([], ["a3"])


def test_a_finding_that_went_along_to_the_new_version_is_not_fixed(world_of):
    world = world_of("ab")
    world.releases["b"], world.side_effects = [], {"a2": {"b": "2"}}
    world.advisories["b2"] = ["A-b"]
    result = outcome(world.run(), ScanFilter())
    assert [finding.package for finding in result.fixed] == ["a"]
    assert [left.finding.version for left in result.remaining] == ["2"]


@pytest.mark.parametrize(
    ("base", "head", "notes"),
    [
        (9, 400, ["`tests` took 400 s, and 9 s at the base. Time it by hand before you merge."]),
        (2, 50, []),
        (100, 400, []),
    ],
)
def test_a_branch_whose_tests_are_far_slower_says_so_once(world_of, base, head, notes):
    world = world_of("ab")
    world.majors, loop = {"b2"}, world.loop()

    def timed(snapshot, failure):
        gate = world.run_gate(snapshot, failure)
        took = replace(gate.signals[-1], duration_s=head if snapshot.moved else base)
        return replace(gate, signals=(took,))

    loop.gates.run = timed
    stages.run(loop)
    assert list(loop.gate.notes) == notes
