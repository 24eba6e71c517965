"""How the reports show what the tests exercised."""

from pathlib import Path

import pytest
from click import unstyle

from codegenie import TrustSignal
from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.report.evidence import TITLE, evidence_gaps, evidence_rows
from codegenie.report.verify_markdown import verify_markdown
from codegenie.report.verify_text import verify_text


def package(name, evidence, run=0, missed=(), direct=True):
    return {
        "package": name,
        "from": "1.0.0",
        "to": "2.0.0",
        "evidence": evidence,
        "sites": run + len(missed),
        "sites_run": run,
        "direct": direct,
        "sites_not_run": [{"path": path, "line": 7} for path in missed],
    }


def result(**details):
    return VerifyResult(
        verdict="pass",
        base="a" * 40,
        head="working tree",
        scope="a--b--c",
        jail="unshare",
        signals=(SignalResult("upgrade", TrustSignal(True, details), 1.0),),
        settings={},
        waived=(),
        notes=(),
        logs=Path("/logs"),
        duration_s=1.0,
    )


def test_the_weakest_comes_first_and_indirect_packages_share_a_row():
    packages = [
        package("a", "exercised", 2),
        package("b", "tooling", direct=False),
        package("c", "tooling", direct=False),
        package("d", "partial", 1, ["src/d.js"]),
        package("e", "unexercised"),
    ]
    gaps = [{"rule": "evidence", "reason": "a reason"}]
    text = unstyle(verify_text(result(packages=packages, not_checked=gaps)))
    assert text.split("\n\n")[1].splitlines() == [
        TITLE,
        "  unexercised  e 1.0.0 → 2.0.0      no test was seen to use it",
        "  partial      d 1.0.0 → 2.0.0      1 of 2 places seen to run; not src/d.js:7",
        "  exercised    a 1.0.0 → 2.0.0      2 of 2 places seen to run",
        "  tooling      2 indirect packages  only the build or the test tools use them: b, c",
        "  Not checked: a reason",
    ]


def test_a_long_list_is_cut_and_says_so():
    many = result(packages=[package(f"p{n}", "exercised", 1) for n in range(500)])
    assert "… and 480 more" in verify_text(many)
    assert "more. `--format json` lists them all." in verify_markdown(many)


def test_each_project_is_named():
    own = {"packages": [package("a", "exercised", 1)], "not_checked": [{"reason": "why"}]}
    both = result(**own, projects={".": own, "web": own, "docs": {"status": "not_applicable"}})
    assert [row.subject for row in evidence_rows(both)] == [
        "a 1.0.0 → 2.0.0",
        "web: a 1.0.0 → 2.0.0",
    ]
    assert evidence_gaps(both) == ["Not checked: why", "Not checked: web: why"]


def test_a_path_stays_text():
    odd = result(packages=[package("a\x1b[2J", "partial", 1, ["<img>|@b\nPASS.js"])])
    assert "\x1b[2J" not in verify_text(odd)
    assert "\nPASS.js" not in verify_text(odd)
    [row] = [line for line in verify_markdown(odd).splitlines() if "partial" in line]
    assert (row.count("|"), "<img>" in row, "@b" in row) == (4, False, False)


@pytest.mark.parametrize("details", [{}, {"packages": []}, {"packages": 3}, {"packages": ["a"]}])
def test_nothing_is_shown_without_evidence(details):
    assert TITLE not in verify_text(result(**details)) + verify_markdown(result(**details))
