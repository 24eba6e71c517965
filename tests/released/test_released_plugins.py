"""Plugins that were written for the release, loaded through real entry points."""

import json
import os
from pathlib import Path

import pytest

from projects import javascript_project
from released.pins import HERE
from support import codegenie


def installed(folder, module):
    info = folder / f"{module}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[codegenie.plugins]\n{module} = {module}:plugin\n")
    paths = [str(folder), str(HERE / "plugins"), os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def verify(repo, env, exit_code, *flags):
    done = codegenie("verify", repo.path, "--format=json", *flags, env=env)
    assert done.returncode == exit_code, done.stdout + done.stderr
    document = json.loads(done.stdout)
    return document, {one["kind"]: one for one in document["signals"]}, done.stderr


def test_the_guides_example_fails_a_patch_and_can_be_waived(repo, tmp_path):
    env = installed(tmp_path, "no_todo")
    repo.commit(javascript_project())
    repo.write({"notes.txt": "one\nTODO two\n"})
    for flags, exit_code, status in ((), 1, "failed"), (("--waive", "todo"), 0, "passed"):
        signal = verify(repo, env, exit_code, *flags)[1]["no_todo"]
        found = [(f["rule"], f["path"], f["line"], f["waived"]) for f in signal["findings"]]
        assert (signal["status"], found) == (status, [("todo", "notes.txt", 2, bool(flags))])


@pytest.fixture
def toy(repo, tmp_path):
    repo.commit({"toy.txt": "old", "gone.txt": "a", "codegenie.toml": '[toy]\nword = "chosen"\n'})
    repo.write({"toy.txt": "new", "gone.txt": None, "added.txt": "something else"})
    return installed(tmp_path, "every_member")


def test_a_plugin_gets_every_documented_member(repo, toy):
    document, signals, progress = verify(repo, toy, 0)
    details = signals["toy_reads"]["details"]
    assert not Path(details.pop("scratch")).exists()
    assert details == {
        "word": "chosen",
        "paths": ["added.txt", "codegenie.toml", "toy.txt"],
        "has": [True, False],
        "read": "old",
        "text": "new",
        "changes": ["None>added.txt", "gone.txt>None", "toy.txt>toy.txt"],
        "job": [True, 0, "new\n", "aside\n"],
    }
    assert document["scope"] == "vulnerability-remediation--toy--box"
    assert (repo.path / document["logs"] / "toy.log").read_text() == "kept"
    assert "Reading the toy" in progress
    assert codegenie("hello", env=toy).stdout == "hello from a plugin\n"
    refused = codegenie("verify", repo.path, "--set=toy.ending=refuse", env=toy)
    assert (refused.returncode, "Mend the toy." in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("ending", "exit_code", "status"),
    [
        ("fail", 1, "failed"),
        ("degraded", 3, "degraded"),
        ("crash", 3, "degraded"),
        ("not_applicable", 0, "not_applicable"),
        ("skipped", 0, "skipped"),
    ],
)
def test_each_ending_of_a_signal_has_its_exit_code(repo, toy, ending, exit_code, status):
    signals = verify(repo, toy, exit_code, "--keep-going", f"--set=toy.ending={ending}")[1]
    assert signals["toy_ends"]["status"] == status
    if ending == "fail":
        assert signals["toy_follows"]["status"] == "skipped"
    if ending == "degraded":
        assert signals["toy_ends"]["details"]["degraded_reason"] == "no_battery"
