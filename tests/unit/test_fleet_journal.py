"""An interrupted run outlives an upgrade of codegenie."""

import json
from dataclasses import dataclass, replace
from io import BytesIO

import pytest

from codegenie.cache import cache_key
from codegenie.fleet.journal import Journal, run_key
from codegenie.fleet.listing import ListedRepository, Listing
from codegenie.fleet.plan import FleetPlan, failure
from codegenie.fleet.temporal.payloads import pack_outcome, unpack
from codegenie.report.documents import to_json
from codegenie.text import ignore
from fleets import STORED, stored_outcome

LISTING = Listing([ListedRepository(name, f"<root>/{name}") for name in ("app", "missing")])
each_action = pytest.mark.parametrize("action", ["scan", "fix"])


@dataclass(frozen=True, kw_only=True)
class LaterPlan(FleetPlan):
    best_effort: bool = False


@each_action
def test_a_later_release_with_a_new_flag_finds_the_releases_journal(action, monkeypatch):
    monkeypatch.setattr("importlib.metadata.Distribution.version", "9.9.9")
    parts = json.loads((STORED / f"fleet-{action}.key.txt").read_text().replace("<jail>", "null"))
    plan = LaterPlan(**parts[1] | {"timeout_s": 60})
    assert run_key(plan, LISTING, []) == cache_key(*parts)
    assert run_key(replace(plan, best_effort=True), LISTING, []) != cache_key(*parts)


def without_additions(new, old):
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_additions(new[key], old[key]) for key in new.keys() & old.keys()}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_additions, new, old))
    return new


@each_action
def test_an_outcome_is_stored_and_sent_as_the_release_did(action):
    line = (STORED / f"fleet-{action}.jsonl").read_bytes()
    Journal(file := BytesIO(), LISTING, ignore).add(0, stored_outcome(action))
    released, written = json.loads(line), json.loads(file.getvalue())
    assert without_additions(written, released) == released
    assert unpack(pack_outcome(stored_outcome(action))) == written["outcome"]


def test_a_failure_is_stored_and_sent_without_its_retry_mark():
    def unreachable():
        return failure("No answer.", "Wait.", transient=True)

    error = {"problem": "No answer.", "remedy": "Wait."}
    plain = {"exit_code": 2, "result": None, "error": error}
    Journal(file := BytesIO(), LISTING, ignore).add(0, unreachable())
    assert json.loads(file.getvalue())["outcome"] == unpack(pack_outcome(unreachable())) == plain


def test_a_plugins_odd_values_come_back_from_the_journal():
    outcome = stored_outcome("fix")
    signal = outcome.result.gate.signals[0]
    signal.passed, signal.summary, signal.details = 1, "\ud800", {"\udc80": [1e400]}
    journal = Journal(BytesIO(), LISTING, ignore)
    journal.add(0, outcome)
    assert to_json(next(iter(journal)).result) == to_json(outcome.result)


def test_a_stored_result_that_cannot_be_read_is_done_again():
    line = (STORED / "fleet-scan.jsonl").read_bytes()
    assert Journal(BytesIO(line), LISTING, ignore).missing() == [1]
    damaged = line.replace(b'"scanned": 3', b'"scanned": "3"')
    assert Journal(BytesIO(damaged), LISTING, ignore).missing() == [0, 1]
