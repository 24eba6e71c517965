import threading

import pytest

from codegenie import CodegenieError
from codegenie.exec.process import run
from codegenie.fix.meanwhile import in_foreground, meanwhile


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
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
