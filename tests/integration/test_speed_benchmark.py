"""The parts of benchmarks/speed that rest on private names, which may move."""

import json
import os
import runpy
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

import osv
from projects import javascript_project
from support import ROOT

SPEED = ROOT / "benchmarks/speed"


def test_the_audit_server_gives_each_advisory_as_a_range(tmp_path):
    advisories = osv.write_zip(
        tmp_path / "all.zip",
        osv.record("GHSA-from-the-start", "leaf", "1.2.0"),
        osv.record("GHSA-prerelease", "leaf", "2.0.0-rc.1", introduced="1.0.0"),
        osv.record("GHSA-unfixed", "leaf", introduced="1.1.0"),
        osv.record("GHSA-older", "leaf", "1.0.0"),
    )
    audit_registry = runpy.run_path(SPEED / "audit.py")["audit_registry"]
    with audit_registry(advisories) as url:
        asked = json.dumps({"leaf": ["1.1.0"], "sound": ["1.0.0"]}).encode()
        answer = json.load(build_opener(ProxyHandler({})).open(url, asked))
    assert answer.keys() == {"leaf"}
    assert {one["id"]: one["vulnerable_versions"] for one in answer["leaf"]} == {
        "GHSA-from-the-start": ">=0.0.0 <1.2.0",
        "GHSA-prerelease": ">=1.0.0 <2.0.0-rc.1",
        "GHSA-unfixed": ">=1.1.0",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_an_observed_run_names_its_steps(repo, tmp_path):
    repo.commit(javascript_project())
    repo.write({"README.md": "Words.\n"})
    profile = tmp_path / "profile.json"
    argv = [sys.executable, SPEED / "observed.py", "verify", repo.path]
    done = subprocess.run(argv, env=os.environ | {"PROFILE_FILE": str(profile)}, check=False)
    assert done.returncode == 0
    assert "head-tests" in json.loads(profile.read_text())["steps"]


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_an_observed_run_can_go_without_signals(repo, tmp_path):
    repo.commit(javascript_project())
    repo.write({"README.md": "Words.\n"})
    env = {
        "PROFILE_FILE": str(tmp_path / "profile.json"),
        "WITHOUT_SIGNALS": "supply_chain upgrade",
    }
    argv = [sys.executable, SPEED / "observed.py", "verify", repo.path, "--format=json"]
    report = json.loads(subprocess.check_output(argv, env=os.environ | env))
    kinds = {signal["kind"] for signal in report["signals"]}
    assert "tests" in kinds
    assert not kinds & {"supply_chain", "upgrade"}
