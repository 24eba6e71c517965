import sys
from types import SimpleNamespace

import pytest

from codegenie import Finding, TrustSignal
from codegenie.gate.runner import GateRunner
from codegenie.trust import Registration


@pytest.fixture
def run(tmp_path):
    def run(*signals, **options):
        events = []
        context = SimpleNamespace(logs=tmp_path, head=SimpleNamespace(preload=lambda _: None))
        outcome, results = GateRunner(signals, on_event=events.append, **options).run(context)
        return outcome.verdict, [r.signal.status for r in results], events

    return run


def giving(kind, signal, **options):
    return Registration(kind, lambda _: signal, proof=True, **options)


def test_a_failure_skips_what_follows_and_the_events_say_so(run):
    verdict, statuses, events = run(giving("a", TrustSignal(False)), giving("b", TrustSignal(True)))
    assert (verdict, statuses) == ("fail", ["failed", "skipped"])
    assert [(event.event, event.kind) for event in events] == [
        ("signal_started", "a"),
        ("signal_finished", "a"),
        ("signal_skipped", "b"),
        ("gate_finished", None),
    ]


def test_keep_going_skips_only_what_rests_on_the_failure(run):
    good = TrustSignal(True)
    signals = [giving("a", TrustSignal(False)), giving("b", good, needs=("a",))]
    signals += [giving("c", good, needs=("b",)), giving("d", good)]
    assert run(*signals, keep_going=True)[1] == ["failed", "skipped", "skipped", "passed"]


@pytest.mark.parametrize("check", [lambda _: 1 / 0, lambda _: True, lambda _: sys.exit(0)])
def test_a_signal_that_crashes_is_degraded_and_later_ones_run(run, check, tmp_path):
    outcome = run(Registration("a", check), giving("b", TrustSignal(True)))
    assert outcome[:2] == ("inconclusive", ["degraded", "passed"])
    assert "Traceback" in (tmp_path / "crashes.log").read_text()


@pytest.mark.parametrize(
    ("waive", "expected"), [(["x"], "fail"), (["x", "y"], "pass"), (["y", "other"], "fail")]
)
def test_a_signal_passes_only_if_every_finding_is_waived(run, waive, expected):
    failed = TrustSignal(False, findings=[Finding("x", ""), Finding("y", "")])
    assert run(giving("a", failed, waivable=frozenset("xy")), waive=waive)[0] == expected


def test_a_rule_that_is_not_waivable_stays(run):
    assert (
        run(giving("a", TrustSignal(False, findings=[Finding("x", "")])), waive=["x"])[0] == "fail"
    )
