"""What the search costs, and that it keeps all that can pass."""

import random
from contextlib import contextmanager
from dataclasses import replace
from string import ascii_lowercase

import pytest

from codegenie import CodegenieError, Finding, TrustSignal
from codegenie.fix import gates, stages
from codegenie.fix.clock import Clock, OutOfTime
from codegenie.fix.gates import Stopped
from codegenie.fix.outcome import outcome
from codegenie.fix.result import GateRuns
from codegenie.fix.resume import recall, remember, resume
from codegenie.scan.findings import ScanFilter

BASE = ""


def reasons(loop):
    return {left.finding.package: left.reason for left in outcome(loop, ScanFilter()).remaining}


@pytest.mark.parametrize("clues", ["right", "none", "wrong", "traced"])
def test_all_that_can_pass_is_kept_within_the_bound_on_whole_runs(world_of, clues):
    for seed in range(60):
        chance = random.Random(seed)
        names = ascii_lowercase[: chance.randint(1, 20)]
        world = world_of(names)
        world.releases = {name: list("234")[: chance.randint(1, 3)] for name in names}
        breaking = chance.sample(names, min(len(names), chance.randint(0, 4)))
        for name in breaking:
            faults = chance.choice([world.broken, world.ill_typed])
            faults.update(name + new for new in "234"[: chance.randint(1, 3)])
        world.majors = {f"{name}2" for name in names if chance.random() < 0.15}
        world.names_culprit = clues == "right"
        world.misleads = [f"{chance.choice(names)}2"] * (clues == "wrong")
        world.traces = {name: name for name in breaking[1:] if clues == "traced"}
        world.needless = chance.choice([None, {"overrides": "0"}])
        loop = world.run()
        bad = world.broken | world.ill_typed
        best = {n: next((v for v in world.releases[n] if n + v not in bad), "1") for n in names}
        assert loop.current.files == best | (world.needless or {}), seed
        assert loop.gates.runs == GateRuns(len(world.gated), len(world.rechecked))
        assert len(world.gated) <= (3 + 2 * len(breaking) if breaking else 2), seed
        assert set(world.published) <= set(world.gated), seed


def test_named_culprits_take_three_whole_runs_and_share_their_next_candidates(world_of):
    world = world_of("abcde")
    world.releases |= {name: list("234") for name in "abc"}
    world.broken, world.names_culprit = {"a2", "a3", "b2", "b3", "c2", "c3", "c4"}, True
    loop = world.run()
    assert world.gated == [BASE, "a2 b2 c2 d2 e2", "a4 b4 d2 e2"]
    alone = ["d2 e2", "a2 d2 e2", "b2 d2 e2", "c2 d2 e2"]
    assert world.rechecked == [*alone, "a3 b3 c3 d2 e2", "a4 b4 c4 d2 e2", "a4 b4 d2 e2"]
    assert reasons(loop) == {"c": "gate_failed"}


def test_upgrades_that_faults_are_traced_to_get_no_run_of_their_own(world_of):
    world = world_of("abcd")
    world.releases["a"], world.broken = ["2", "3"], {"a2", "b2"}
    world.traces = {"a": "a", "b": "b"}
    loop = world.run()
    assert (world.gated, world.rechecked) == ([BASE, "a2 b2 c2 d2", "a3 c2 d2"], [])
    (left,) = outcome(loop, ScanFilter()).rejected
    assert left.obstacle.message.endswith("a2 b2, with 1 traced to this upgrade.")
    assert [finding.path for finding in left.gate.signals[-1].signal.findings] == ["b.js"]


def test_an_upgrade_comes_back_if_the_fault_that_was_traced_to_it_stays(world_of):
    world = world_of("abc")
    world.releases["b"], world.broken, world.traces = ["2", "3"], {"a2"}, {"a": "b"}
    loop = world.run()
    assert (loop.current.moved, reasons(loop)) == ("b2 c2", {"a": "gate_failed"})


def test_it_also_comes_back_if_that_fault_is_then_traced_to_one_that_was_beside_it(
    world_of, monkeypatch
):
    world = world_of("abc")
    world.broken, traced = {"a2"}, world.culprits

    def culprits(snapshot, upgrades, findings):
        world.traces = {"a": "b" if snapshot.files["b"] == "2" else "a"}
        return traced(snapshot, upgrades, findings)

    monkeypatch.setattr(world, "culprits", culprits)
    assert world.run().current.moved == "b2 c2"


def test_what_is_like_a_rejected_upgrade_is_not_gated_and_uses_up_no_tries(world_of):
    world = world_of("a")
    world.releases["a"], world.broken = list("23456789"), {"a2"}
    world.alike = {f"a{version}": "same" for version in "2345678"}
    loop = world.run()
    assert (world.gated, world.rechecked) == ([BASE, "a2", "a9"], ["a9"])
    second = list(loop.drafters["toy"].rejections.values())[1].obstacle.message
    assert second.startswith("it is much like a from 1 to 2, and the gate rejected it at tests")


def test_the_planner_is_told_what_the_gate_found(world_of, monkeypatch):
    world, told = world_of("ab"), {}
    world.broken, world.refused, plan = {"a2"}, {"b2"}, world.plan

    def listening(snapshot, findings, rejected):
        told.update({upgrade.package: [f.path for f in upgrade.faults] for upgrade in rejected})
        return plan(snapshot, findings, rejected)

    monkeypatch.setattr(world, "plan", listening)
    world.run()
    assert told == {"a": ["a.js", None], "b": []}


def test_a_fault_that_no_narrow_run_shows_is_found_with_whole_runs(world_of):
    world = world_of("abcd")
    world.broken = world.only_whole = {"a2"}
    loop = world.run()
    assert (loop.current.moved, reasons(loop)) == ("b2 c2 d2", {"a": "gate_failed"})


@pytest.mark.parametrize("alike", [{}, {"b2": "same", "b3": "same"}])
def test_what_was_rejected_for_such_a_fault_of_anothers_comes_back(world_of, alike):
    for suspects in (["b2"], ["a2"], []):
        world = world_of("abc")
        world.releases["b"], world.alike, world.misleads = ["2", "3"], alike, suspects
        world.broken = world.only_whole = {"a2"}
        assert world.run().current.moved == "b2 c2", suspects


@pytest.mark.parametrize("doubt", ["timeout", "flaky"])
def test_an_upgrade_that_gets_no_verdict_does_not_hold_up_the_others(world_of, doubt):
    world = world_of("abcd")
    world.doubts = {"b2": doubt}
    loop = world.run()
    assert (loop.current.moved, reasons(loop)) == ("a2 c2 d2", {"b": "inconclusive"})


def test_three_upgrades_that_hang_do_not_cost_those_that_were_cleared(world_of):
    world = world_of("abcdefg")
    world.doubts = dict.fromkeys(("e2", "f2", "g2"), "timeout")
    world.majors = set(world.doubts)
    loop = world.run()
    assert loop.current.moved == "a2 b2 c2 d2"
    assert reasons(loop) == dict.fromkeys("efg", "inconclusive")


def test_a_pass_on_a_second_try_names_the_test_that_was_flaky(world_of):
    world = world_of("a")
    named = [Finding("flaky-test", "in one of two runs, saves failed\nError")]
    flaky = replace(TrustSignal.degraded("flaky", "1 flaky test"), findings=named)
    world.scripted = [TrustSignal(True), flaky]
    gate = world.run().gate
    assert (gate.passed, gate.confidence, len(gate.notes)) == (True, "medium", 1)
    assert gate.notes[0].endswith("on these files: in one of two runs, saves failed.")
    assert world.run().gate.confidence == "high"


def test_where_no_upgrade_gets_a_verdict_the_work_stops(world_of):
    world = world_of("abcdefgh")
    world.doubts = {f"{name}2": "timeout" for name in "abcdefgh"}
    with pytest.raises(Stopped, match="could not judge"):
        world.run()
    assert not any("h2" in moved for moved in world.rechecked)


def test_an_upgrade_that_broke_elsewhere_waits_until_the_rest_has_passed(world_of):
    world = world_of("abc")
    loop = world.run(apart=["b@2", "c@9"])
    assert world.gated == [BASE, "a2 c2", "a2 b2 c2"]
    assert loop.current.history == ["a2 b2 c2"]


def test_progress_tells_what_is_tried_and_what_is_fixed(world_of):
    world, steps = world_of("abc"), []
    loop = world.loop()
    loop.gates.progress = steps.append
    stages.run(loop, apart=["b@2"])
    assert steps[1:] == [
        "Gating 2 upgrades (0 of 3 findings fixed)",
        "Gating b from 1 to 2 (2 of 3 findings fixed)",
    ]


def ended(world, error, after):
    """A loop that is ended in the gate run that follows this many."""
    loop = world.loop()
    loop.checkpoint = lambda: remember(loop, loop.current.commit, "same")

    def run(snapshot, failure):
        if len(world.gated + world.rechecked) == after:
            loop.gates.clock = Clock(1e-9)
            raise error
        return world.run_gate(snapshot, failure)

    loop.gates.run = run
    with pytest.raises(error):
        stages.run(loop, apart=["d@2"])
    return loop


@pytest.mark.parametrize("error", [KeyboardInterrupt, OutOfTime])
@pytest.mark.parametrize("after", range(1, 7))
def test_the_next_run_goes_on_from_wherever_one_was_ended(world_of, error, after):
    world = world_of("abcde")
    world.broken, world.majors, world.names_culprit = {"a2", "b2"}, {"c2"}, True
    first = ended(world, error, after)
    if error is OutOfTime:
        first.checkpoint()
    rejected = {f"{upgrade.package}2" for upgrade in first.drafters["toy"].rejections}
    proven, world.gated, world.rechecked = world.published, [], []
    loop = world.loop()
    if proven:
        resume(loop, world.tip, "same")
    else:
        recall(loop, world.base, "same")
    stages.run(loop)
    assert (loop.current.moved, len(loop.kept)) == ("c2 d2 e2", 3)
    assert [commit.kind for commit in loop.branch.commits].count("alone") == 1
    assert BASE not in world.gated
    assert rejected.isdisjoint(" ".join(world.gated + world.rechecked).split())


def test_a_wrong_trace_does_not_outlast_a_run_that_was_ended(world_of):
    world = world_of("abc")
    world.broken, world.traces = {"a2"}, {"a": "b"}
    ended(world, KeyboardInterrupt, 2)
    loop = world.loop()
    recall(loop, world.base, "same")
    stages.run(loop)
    assert loop.current.moved == "b2 c2"
    assert world.gated.count("a2 b2 c2") == 1


def test_what_got_no_verdict_is_tried_again_by_the_run_after_a_finished_one(world_of):
    world = world_of("ab")
    world.broken, world.doubts = {"a2"}, {"b2": "timeout"}
    remember(world.run(), world.base.commit, "same")
    world.doubts, world.gated = {}, []
    loop = world.loop()
    recall(loop, world.base, "same")
    stages.run(loop)
    assert world.gated == [BASE, "b2"]


def test_with_little_time_left_what_may_pass_is_proven_at_once(world_of):
    world = world_of("abcd")
    world.broken = {"c2"}
    loop = world.loop()
    loop.gates.clock = Clock(29)  # the gate says that a run takes 10 seconds
    stages.run(loop)
    assert (world.rechecked, world.published) == ([], ["a2 b2", "a2 b2 d2"])


def test_under_a_time_limit_a_run_that_hangs_is_ended_and_the_others_go_on(world_of, monkeypatch):
    world, allowed = world_of("abc"), []

    class Patience(Clock):
        @contextmanager
        def enforced(self):
            allowed.append(self.left_s)
            runs = world.gated, world.rechecked
            before = list(map(len, runs))
            yield
            if any("b2" in moved for own, n in zip(runs, before, strict=True) for moved in own[n:]):
                raise OutOfTime

    monkeypatch.setattr(gates, "Clock", Patience)
    loop = world.loop()
    loop.gates.clock = Clock(30_000)
    stages.run(loop)
    assert (loop.current.moved, reasons(loop)) == ("a2 c2", {"b": "inconclusive"})
    assert max(allowed) <= 10_000


@pytest.mark.parametrize("limit", [0, -1, float("nan")])
def test_a_time_limit_is_above_zero(limit):
    with pytest.raises(CodegenieError, match="more than 0"):
        Clock(limit)


def test_a_smaller_step_does_not_lead_on_to_a_rejected_release(world_of):
    world = world_of("ab")
    world.advisories |= {"a1": ["A-a", "A-more"], "a2": ["A-more"]}
    world.releases["a"], world.broken, world.names_culprit = ["3", "2"], {"a3"}, True
    world.spares = {"a2": "A-more"}
    loop = world.run()
    assert (loop.current.moved, reasons(loop)) == ("a2 b2", {"a": "gate_failed"})
    assert [tried for tried in world.gated + world.rechecked if "a3" in tried] == ["a3 b2"]
