import threading

import pytest

from codegenie import CodegenieError
from codegenie.exec.cores import spare_cores
from codegenie.exec.process import run
from codegenie.fix.meanwhile import WhileGating, in_foreground, meanwhile
from codegenie.gate.result import Event


@pytest.fixture(autouse=True)
def two_cores(_one_core, monkeypatch):
    monkeypatch.setenv("CODEGENIE_CORES", "2")


def test_the_first_draft_is_made_while_the_base_is_gated_and_only_once(world_of, monkeypatch):
    world, drafted = world_of("ab"), threading.Event()
    apply, gate = world.apply, world.run_gate
    monkeypatch.setattr(world, "apply", lambda *given: (apply(*given), drafted.set())[0])
    monkeypatch.setattr(world, "run_gate", lambda *given: drafted.wait(30) and gate(*given))
    assert world.run().current.moved == "a2 b2"
    assert world.applied.count("a2 b2") == 1


def test_with_one_core_nothing_is_done(monkeypatch):
    monkeypatch.setenv("CODEGENIE_CORES", "1")
    done = []
    with meanwhile(lambda: done.append(1)):
        pass
    assert done == []


def test_the_work_shows_no_step_and_its_failure_is_dropped():
    steps = []
    progress = in_foreground(steps.append)
    with meanwhile(lambda: (progress("behind"), steps.append("ran"), 1 / 0)):
        progress("in front")
    assert sorted(steps) == ["in front", "ran"]


def test_an_error_in_the_block_ends_the_works_programs():
    ended = []

    def work():
        try:
            run(["git", "-c", "alias.wait=!sleep 600", "wait"])
        except CodegenieError:
            ended.append(True)

    with pytest.raises(KeyboardInterrupt), meanwhile(work):
        raise KeyboardInterrupt
    assert ended


def test_the_work_takes_a_core_for_as_long_as_it_lasts():
    spare = []
    with meanwhile(lambda: spare.append(spare_cores())):
        pass
    assert (spare, spare_cores()) == ([0], 1)


def test_the_first_draft_is_fetched_as_the_gate_will_see_it(world_of, monkeypatch):
    world, fetched = world_of("ab"), []
    world.needless = {"overrides": "0"}
    monkeypatch.setattr(world, "fetch", lambda snapshot: fetched.append(snapshot.moved))
    world.run()
    assert fetched == world.gated[1:] == ["a2 b2 overrides0"]


def test_work_goes_on_only_beside_the_install_and_the_build(world_of):
    spare, started, ended = WhileGating(), threading.Event(), []

    def work():
        started.set()
        with pytest.raises(CodegenieError):
            run(["git", "-c", "alias.wait=!sleep 600", "wait"])
        ended.append(True)

    with spare.doing(work):
        started.wait()
        spare.hear(Event("signal_started", "install"))
        assert not ended
        spare.hear(Event("signal_started", "typecheck.typescript"))
        assert (len(ended), spare_cores()) == (1, 1)
        started.clear()
        spare.hear(Event("signal_started", "build"))
        assert started.wait(30)
        spare.hear(Event("signal_started", "tests"))
        assert (len(ended), spare_cores()) == (2, 1)
    spare.hear(Event("signal_started", "build"))
    spare.hear(Event("signal_started", "tests"))
    assert len(ended) == 2


@pytest.mark.parametrize("evidence", ["unexercised", "exercised"])
def test_commits_that_are_parted_on_a_guess_come_out_the_same(world_of, monkeypatch, evidence):
    def run_with(cores):
        monkeypatch.setenv("CODEGENIE_CORES", cores)
        world = world_of("abcd")
        world.majors, world.words = {"c2", "d2"}, dict.fromkeys("ab", evidence)
        return world.run().current.history, world.applied

    (history, applied), (alone, applied_alone) = run_with("2"), run_with("1")
    assert history == alone
    assert (applied == applied_alone) == (evidence == "unexercised")


def test_no_commit_is_taken_from_a_batch_that_failed(world_of, monkeypatch):
    """The planner may have learned to avoid what that batch brought along."""
    world, parted = world_of("ab"), threading.Event()
    world.majors, world.side_effects = {"b2"}, {"a2": {"suspect": "2"}}
    world.broken, apply, gate = {"suspect2"}, world.apply, world.run_gate

    def note(snapshot, upgrades):
        files = apply(snapshot, upgrades)
        if world.applied[-1] == "a2":
            parted.set()
        return files

    def slow(snapshot, failure):
        assert not snapshot.moved or parted.wait(30)
        return gate(snapshot, failure)

    monkeypatch.setattr(world, "apply", note)
    monkeypatch.setattr(world, "run_gate", slow)
    monkeypatch.setattr(world, "learn", lambda _: bool(world.side_effects.pop("a2", None)))
    assert world.run().current.history == ["a2", "a2 b2"]
