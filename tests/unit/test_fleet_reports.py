"""Where each repository stands, what to do next, the CSV and the terminal's view."""

import csv
import re

import pytest
from click import unstyle
from msgspec.structs import replace

from codegenie.report.as_csv import csv_lines
from codegenie.report.documents import fix
from codegenie.report.documents.fleet import ErrorDocument
from codegenie.report.documents.scan import UnscannedDocument
from codegenie.report.fleet_summary import summarise
from codegenie.report.fleet_text import fleet_text
from codegenie.report.github import log_safe
from codegenie.report.history import Changes
from codegenie.report.page.data import web_address
from codegenie.report.page.render import html_page
from codegenie.report.page.rows import gather
from codegenie.report.page.steps import next_steps
from codegenie.report.standing import standing
from reports import START, UNREADABLE, failed, finding, fixed, ignored, left, scanned

A, B = map(finding, "ab")
BASE_FAILS = fix.ObstacleDocument("base_fails", "The base can't pass.")
DECLINED = fix.ClosedPullRequest(4, "https://example.invalid/4", "person", "")


@pytest.mark.parametrize(
    ("reported", "state"),
    [
        (scanned("r"), "clean"),
        (fixed("r"), "clean"),
        (scanned("r", ignored=[ignored("a")]), "ignored"),
        (scanned("r", A), "exposed"),
        (fixed("r", [], [left("a", "planned")], dry_run=True), "exposed"),
        (fixed("r", [A]), "fixed"),
        (fixed("r", [A], [left("b", "peers")]), "partly_fixed"),
        (fixed("r", [], [left("b", "peers")]), "blocked"),
        (fixed("r", [A], closed_pull_request=DECLINED), "blocked"),
        (replace(fixed("r", [A]), exit_code=2, error=ErrorDocument("No push.", "")), "blocked"),
        (failed("r"), "not_checked"),
        (scanned("r", unchecked=[UNREADABLE]), "not_checked"),
        (scanned("r", A, unchecked=[UNREADABLE]), "not_checked"),
        (fixed("r", [A], unchecked=[UNREADABLE]), "not_checked"),
        (fixed("r", [A], unproven=True), "not_checked"),
        (fixed("r", [], [left("a", "base_fails")], stopped=BASE_FAILS), "not_checked"),
        (replace(scanned("r"), exit_code=3), "not_checked"),
    ],
)
def test_where_a_repository_stands(reported, state):
    assert standing(reported).state == state


def test_a_fix_whose_bundle_was_not_rebuilt_is_only_partly_fixed():
    reported = fixed("r", [A], bundles=[fix.BundleDocument("dist/a.js", False, "Build it.")])
    assert standing(reported).state == "partly_fixed"
    assert "dist/a.js may still hold" in fleet_text(summarise("fix", [reported]))


def steps(*repositories):
    found = next_steps(gather(repositories, Changes(START)))
    return [(step.title, len(step.rows)) for step in found]


def test_steps_are_ranked_by_what_they_remove():
    held = [left(name, "bundled", blocker="npm", step="Upgrade npm to 11.0.0.") for name in "xy"]
    mild = [left(name, "base_fails", severity="low") for name in "abcdefg"]
    assert steps(
        fixed("one", [A, B], held),
        fixed("two", [A], held, ignored=[ignored("i")]),
        fixed("three", [], mild, stopped=BASE_FAILS),
        fixed("four", [], [left("z", "no_fixed_version", severity="low", known_exploited=True)]),
    ) == [
        ("Unblock z", 1),
        ("Upgrade npm to 11.0.0", 4),
        ("Merge 2 branches", 3),
        ("Set up the checks in 1 repository", 7),
    ]


def test_only_a_proven_and_wanted_branch_is_offered_for_merging():
    found = steps(fixed("one", [A], unproven=True), fixed("two", [A], closed_pull_request=DECLINED))
    assert [title for title, _ in found] == [
        "Reconsider 1 closed pull request",
        "Test 1 branch by hand, then merge",
    ]


def test_a_scan_s_steps_tell_upgrades_from_dead_ends_and_malware():
    found = finding("b", fixed_version=None), finding("c", advisory="MAL-1", severity="critical")
    assert dict(steps(scanned("one", A, *found), scanned("two", A))) == {
        "Upgrade a": 2,
        "Remove c: it is malware": 1,
        "Replace b, or accept the risk": 1,
    }


def rows(*repositories, **dialect):
    return list(csv.DictReader(csv_lines(repositories), **dialect))


def test_the_csv_has_each_finding_and_all_that_was_not_checked():
    pull = fix.PullRequest(3, "https://example.invalid/3", "opened")
    table = rows(
        fixed("one", [A], [left("b", "peers")], ignored=[ignored("c")], pull_request=pull),
        failed("two"),
        scanned("three", A, unchecked=[UNREADABLE], unscanned=[UnscannedDocument("g", "git")]),
        scanned("clean"),
    )
    columns = "repository", "status", "package", "reason", "pull_request"
    assert [tuple(row[column] for column in columns) for row in table] == [
        ("one", "blocked", "b", "peers", ""),
        ("one", "fixed", "a", "", pull.url),
        ("one", "ignored", "c", "ignored", ""),
        ("two", "not_checked", "", "", ""),
        ("three", "not_checked", "", "", ""),
        ("three", "not_scanned", "g", "", ""),
        ("three", "open", "a", "", ""),
    ]
    assert "The clone failed." in table[3]["message"]


@pytest.mark.parametrize(
    "text",
    [
        "=1+1",
        "+1",
        "-1",
        "@a/b",
        "\t=1",
        "\r\n =1",
        "\ufeff=1",
        "\uff1d1",
        'a",=1',
        'a;"=1',
        "a; =1",
    ],
)
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_starts_like_a_formula(text, delimiter):
    lines = list(csv_lines([scanned(text, finding(text, summary=text)), failed(text, text)]))
    assert len("\n".join(lines).splitlines()) == 3
    cells = [cell for line in lines for cell in next(csv.reader([line], delimiter=delimiter))]
    assert not [cell for cell in cells if cell.lstrip(' "\ufeff').startswith(tuple("=+-@\uff1d"))]


def test_commas_and_quotes_survive_in_the_csv():
    assert rows(scanned("r", finding("a", summary='Ü, "b"')))[0]["summary"] == 'Ü, "b"'


def test_the_terminal_lists_what_was_not_checked_first_and_the_clean_last():
    worst = finding("c", severity="critical", known_exploited=True)
    fleet = [scanned("tidy"), scanned("mild", A), scanned("worst", A, worst), failed("lost")]
    assert (
        "By repository\n"
        "  lost   not checked  could not run\n"
        "  worst  exposed      1 critical, 1 high; 1 known exploited\n"
        "  mild   exposed      1 high\n"
        "  1 clean: tidy\n"
    ) in unstyle(fleet_text(summarise("scan", fleet)))


@pytest.mark.parametrize(
    "text",
    ["javascript:alert(1)", "data:text/html,a", "//host/a", "https://me:pw@host/a", "git@a:b"],
)
def test_only_a_plain_web_address_is_a_link(text):
    assert web_address(text) is None


def test_a_ci_log_s_guard_has_nothing_to_change_in_the_page_s_code_or_data(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    fleet = [scanned("ü", finding("a", summary="\n::error::x ##[error]y"))]
    page = html_page(summarise("scan", fleet), fleet, Changes(START), title="ü")
    assert page.isascii()
    blocks = re.findall(r"(?s)<(?:style|script).*?</(?:style|script)>", page)
    assert len(blocks) == 3
    assert all(block in log_safe(page) for block in blocks)
