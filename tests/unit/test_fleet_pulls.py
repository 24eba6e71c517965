"""`--max-prs`."""

import pytest
from msgspec.structs import replace

from codegenie.fleet.journal import open_journal
from codegenie.fleet.listing import parse_list
from codegenie.fleet.plan import parse_outcome
from codegenie.fleet.pulls import opening_pulls
from codegenie.fleet.temporal.payloads import pack_outcome, unpack
from codegenie.forge.proposal import Proposal
from fleets import stored_outcome
from forges import GitHub, serving

FIXES = {"a": ["low"] * 9, "b": ["high"], "c": ["critical"], "d": ["high", "low"]}


@pytest.fixture
def github(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr("codegenie.fleet.pulls.sleep", lambda _: None)
    with serving(GitHub, tmp_path, monkeypatch) as server:
        yield server


def held(github, name):
    """As a worker on Temporal sends it."""
    outcome = stored_outcome("fix")
    outcome.result.fixed = [replace(outcome.result.fixed[0], severity=s) for s in FIXES[name]]
    place = {"forge": "github", "api": github.url, "slug": f"acme/{name}"}
    outcome.proposal = Proposal(**place, branch="fix", base="main", title="Fix", body="Why")
    return parse_outcome(unpack(pack_outcome(outcome)))


def run(github, cap, done="abcd"):
    """The names of the repositories with a pull request, in the order opened, and the report."""
    listing = parse_list("\n".join(FIXES), github.folder)
    with open_journal("key", listing, print) as journal:
        for position, name in enumerate(FIXES):
            outcome = held(github, name)
            journal.add(position, outcome if name in done else replace(outcome, proposal=None))
        with opening_pulls(journal, cap, print):
            journal.finish(github.folder / "finished", b"")
        return "".join(pull["slug"][-1] for pull in github.pulls), list(journal)


def test_the_worst_get_the_places_and_the_rest_are_reported_as_held(github):
    opened, report = run(github, 2)
    assert opened == "cd"
    assert [entry.pull_request_held for entry in report] == [True, True, False, False]
    assert report[3].result.pull_request.number == 2
    assert run(github, 1, "ab")[0] == "cdb", "the next run has places of its own"
    assert run(github, 0, "a")[0] == "cdb"


def test_what_is_known_to_be_exploited_comes_before_any_severity(github):
    with open_journal("key", parse_list("\n".join(FIXES), github.folder), print) as journal:
        outcome = held(github, "a")
        outcome.result.fixed[0].known_exploited = True
        journal.add(0, outcome)
    assert run(github, 2)[0] == "ac"


def test_the_cap_holds_after_a_kill_even_if_a_worse_one_turns_up(github, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:  # after the forge has opened it
        patch.setattr("codegenie.forge.proposal.PullRequest", killed)
        with pytest.raises(KeyboardInterrupt):
            run(github, 1, "ab")
    with open_journal("key", parse_list("\n".join(FIXES), github.folder), print) as journal:
        journal.amend(2, held(github, "c"))
    opened, report = run(github, 1)
    assert (opened, report[1].result.pull_request.number) == ("b", 1)
    assert report[2].pull_request_held


@pytest.mark.parametrize(
    ("answer", "expected"),
    [((403, {"message": "No"}), "db"), ((504, ""), "d"), ((429, "", ("Retry-After", "999")), "")],
)
def test_only_a_clear_refusal_frees_its_place(github, answer, expected):
    github.refusals["POST"].append(answer)
    opened, report = run(github, 2)
    assert (opened, report[2].exit_code, bool(report[2].result)) == (expected, 2, True)


def test_a_proposal_for_another_server_is_not_sent_to_this_one(github, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/other")
    assert "GITHUB_API_URL" in run(github, 1)[1][2].error.remedy
    assert github.calls == []
