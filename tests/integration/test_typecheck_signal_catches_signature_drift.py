"""A model invents a method of a real package. The tests would let it through; tsc does not."""

import shutil

import osv
from codegenie import verify
from codegenie.fix.api import FixOptions, fix_with
from codegenie.gate.judge import GateOptions
from codegenie.llm.cassette import Replay
from codegenie.scan.findings import ScanFilter
from projects import TYPECHECK, places, signal
from support import ROOT

CASE = ROOT / "benchmarks/replay/invented-method"


def test_tsc_stops_an_invented_method_before_the_tests_that_would_have_passed_it(repo, tmp_path):
    shutil.copytree(CASE / "project", repo.path, dirs_exist_ok=True)
    repo.commit()
    # Only the cassette's version is safe, whatever is published later.
    advisory = osv.record("GHSA-drift", "yaml", "2.8.1")
    advisory["affected"][0]["ranges"][0]["events"].append({"introduced": "2.8.2-0"})
    events = []
    gate = GateOptions(
        advisories=osv.write_zip(tmp_path / "advisories.zip", advisory),
        settings=["typecheck.timeout_s=300", "fix.min_release_age_days=0"],
        on_event=events.append,
    )
    options = FixOptions(gate=gate, only=ScanFilter(), model=Replay(CASE / "cassette.yaml"))

    result = fix_with(options, repo.path)

    assert (result.exit_code, result.branch) == (1, None)
    hand_over = result.repairs[0].hand_over
    typecheck = signal(hand_over.attempt.gate, TYPECHECK)
    assert places(typecheck) == [("TS2339", "src/index.ts", 7)]
    assert "'getLineNumber' does not exist" in typecheck.findings[0].message
    assert [(event.event, event.kind, event.status) for event in events[-6:]] == [
        ("signal_started", TYPECHECK, None),
        ("signal_finished", TYPECHECK, "failed"),
        ("signal_skipped", "build", "skipped"),
        ("signal_skipped", "tests", "skipped"),
        ("signal_skipped", "upgrade", "skipped"),
        ("gate_finished", None, "fail"),
    ]
    assert not list(hand_over.attempt.gate.logs.glob("*test*"))

    unchecked = verify(
        repo.path,
        patch=hand_over.patch.read_bytes(),
        settings=["typecheck.enabled=false", "build.command=tsc --noCheck"],
    )
    assert unchecked.passed
    assert signal(unchecked, "tests").details["tests_passed"] == 1
    assert list(unchecked.logs.glob("*test*"))
