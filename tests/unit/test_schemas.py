"""The published schemas describe what the commands print."""

import json
import re
import runpy
import textwrap
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator

from codegenie import SignalResult, TrustSignal, VerifyResult
from codegenie.cli.main import cli
from codegenie.cli.output import print_json
from codegenie.report.as_json import verify_document

ROOT = Path(__file__).parents[2]
GENERATOR = runpy.run_path(str(ROOT / "scripts/schemas.py"))
SCHEMAS = GENERATOR["FOLDER"]
ADDED_SINCE_THE_RELEASE = {
    *("confidence", "confidence_reason", "inferred", "projects"),
    *("lockfiles", "unchecked", "unproven", "not_run"),
    "closed_pull_request",
    *("limit_bytes", "clones"),
    *("commits", "gate_runs", "bundles", "filtered"),
}
"""These are optional, so that what the release printed still fits."""


def validator(name):
    return Draft202012Validator(json.loads((SCHEMAS / f"{name}.schema.json").read_text()))


def pinned(command, kind):
    """The snapshots of one format, with a number in the place of each masked duration."""
    text = (ROOT / f"tests/snapshots/__snapshots__/test_{command}.ambr").read_text()
    found = re.findall(rf"(?ms)^# name: \w+\[{kind}\]\n  '''\n(.*?)^  '''", text)
    assert found
    return [textwrap.dedent(snapshot).replace("<seconds>", "0.5") for snapshot in found]


def test_the_published_schemas_are_current():
    published = {path.name: path.read_text() for path in SCHEMAS.glob("*.json")}
    current = GENERATOR["schema_files"](GENERATOR["DOCUMENTS"])
    assert published == current, "Run `python scripts/schemas.py`."
    for text in published.values():
        Draft202012Validator.check_schema(json.loads(text))


def test_the_manual_lists_every_schema():
    listed = re.findall(r"\(\.\./schemas/(.+?)\)", (ROOT / "docs/reference/output.md").read_text())
    assert sorted(listed) == sorted(path.name for path in SCHEMAS.glob("*.json"))


@pytest.mark.parametrize("command", ["verify", "scan", "fix", "fleet"])
def test_the_pinned_reports_fit_their_schemas(command):
    for transcript in pinned(command, "json"):
        name = f"fleet-{transcript.split()[3]}" if command == "fleet" else command
        document = json.loads(re.search(r"(?s)--- stdout\n(.*)--- stderr", transcript)[1])
        validator(name).validate(document)
        assert validator(name).is_valid(document | {"added_later": 1})
        for key in document.keys() - ADDED_SINCE_THE_RELEASE:
            assert not validator(name).is_valid({k: v for k, v in document.items() if k != key})


def test_the_pinned_events_fit_their_schema():
    lines = [line for events in pinned("verify", "events") for line in events.split("\n") if line]
    assert [line for line in lines if not validator("events").is_valid(json.loads(line))] == []


@pytest.mark.parametrize("command", ["cache", "plugins"])
def test_a_real_run_fits_its_schema(command):
    printed = CliRunner().invoke(cli, [command, "--format=json"]).stdout
    assert list(validator(command).iter_errors(json.loads(printed))) == []


@dataclass
class Point:
    x: int


class Pair(msgspec.Struct):
    x: int


def test_values_that_json_lacks_are_printed_as_their_text(capsys):
    odd = {"set": {1}, "when": datetime(2024, 1, 1), "bytes": b"a", "point": Point(1)}
    plain = {"é\ud800": "\udc80", 1: (float("inf"), None)}
    expected = {key: str(value) for key, value in odd.items()} | plain
    print_json(odd | plain)
    assert capsys.readouterr().out == json.dumps(expected, indent=2) + "\n"

    signal = SignalResult("toy", TrustSignal(True, odd | plain | {"pair": Pair(1)}), 0.0)
    texts = dict.fromkeys(("base", "head", "scope", "jail", "logs"), "")
    result = VerifyResult(
        **texts, verdict="pass", signals=[signal], settings=odd, waived=(), notes=(), duration_s=0.0
    )
    print_json(verify_document(result))
    printed = capsys.readouterr().out
    assert printed.isascii()
    document = json.loads(printed)
    details = document["signals"][0]["details"]
    assert json.dumps(details) == json.dumps(expected | {"pair": "Pair(x=1)"})
    assert document["settings"]["when"] == "2024-01-01 00:00:00"
