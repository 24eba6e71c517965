"""The body of a fix's pull request, read back by GitHub's own Markdown parser."""

import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import cmarkgfm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegenie import ScanFinding, SignalResult, TrustSignal, VerifyResult
from codegenie.advisories.store import AdvisoryData
from codegenie.ext import BreakingChange, Bundle, Changelog, Move, Upgrade
from codegenie.fix.result import FixCommit, FixResult, RemainingFinding
from codegenie.fix.review import Review, SourceLine
from codegenie.plugins.inventory import Unscanned
from codegenie.report import markdown as md
from codegenie.report.fix_markdown import fix_markdown
from codegenie.report.fix_text import fix_text

REFERENCES = [
    *["@someone", "@org/team", "#12", "org/repo#12", "GH-12", "!12", "&12", "$12", "%12", "~bug"],
    *["0123abcdef", "https://github.com/org/repo/issues/12", "a@b.invalid", "www.a.invalid"],
    *["fixes #12", "Closes https://gitlab.com/a/b/-/issues/1", "\n/merge\n", "/close", ":tada:"],
]
MARKUP = [*"`|\\*_[]() \n", "```", "<img src=x>", "</details>", "<!--", "[a](b)", "> ", "# "]
hostile = st.lists(st.sampled_from(REFERENCES + MARKUP), max_size=8).map("".join)


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.links, self.prose, self._in_code = [], [], "", False
        unsafe = cmarkgfm.Options.CMARK_OPT_UNSAFE
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, unsafe))

    def handle_starttag(self, tag, attributes):
        self.tags += [] if tag in ("code", "span") else [tag]
        self.links += [value for name, value in attributes if name == "href"]
        self._in_code = tag == "code"

    def handle_endtag(self, _):
        self._in_code = False

    def handle_data(self, data):
        self.prose += " " if self._in_code else data


def finding(package, severity="high", text="A flaw", **more):
    return ScanFinding(
        package=package,
        version="1.0.0",
        advisory="GHSA-1",
        aliases=(),
        summary=text,
        severity=severity,
        fixed_version=None,
        production=True,
        bundled=False,
        workspace="",
        via=(),
        path="package-lock.json",
        line=None,
        **more,
    )


def result(findings, risky=(), left=(), text="Some words", **more):
    """Each of `findings` has an upgrade. Those of the `risky` packages are untested majors."""
    upgrades, packages, logs = [], [], []
    for name in (own.package for own in findings):
        is_risky = name in risky
        move = Move(name, "1.0.0", "2.0.0" if is_risky else "1.0.1")
        evidence = "unexercised" if is_risky else "exercised"
        recipe = "major" if is_risky else "lockfile"
        upgrades.append(
            Upgrade(
                package=name,
                version="1.0.0",
                recipe=recipe,
                moves=(move,),
                advisories=("GHSA-1",),
                evidence=evidence,
            )
        )
        missed = [{"path": "src/a b.js", "line": 7}] * is_risky
        packages.append(
            {"package": name, "from": move.old, "to": move.new, "evidence": evidence}
            | {"sites": 1, "sites_run": 1 - len(missed), "sites_not_run": missed}
        )
        said = Changelog(move, "CHANGELOG.md", (BreakingChange("2.0.0", text),))
        logs.append(said if is_risky else Changelog(move, gap="it ships no changelog"))
    signals = {
        "build": TrustSignal.not_applicable("there is no build script"),
        "tests": TrustSignal(True, summary="12 tests passed"),
        "upgrade": TrustSignal(True, {"packages": packages}),
    }
    gate = VerifyResult(
        verdict="pass",
        base="a" * 40,
        head="b" * 40,
        scope="a--b--c",
        jail="unshare",
        signals=tuple(SignalResult(kind, signal, 1.0) for kind, signal in signals.items()),
        settings={},
        waived=(),
        notes=(),
        logs=Path("/logs"),
        duration_s=1.0,
        confidence="high",
    )
    whole = FixResult(
        base="a" * 40,
        branch="codegenie/fix",
        commit="b" * 40,
        changed=True,
        dry_run=False,
        upgrades=tuple(upgrades),
        fixed=tuple(findings),
        remaining=tuple(
            RemainingFinding(own, "peers", text, step=f"Upgrade {text}", chain=(text, "b@1"))
            for own in left
        ),
        rejected=(),
        gate=gate,
        stopped=None,
        ignored=(),
        unscanned=(),
        advisories=AdvisoryData(source="OSV", records=1, newest=None, checked=None, notes=()),
        notes=(),
        commits=(FixCommit("b" * 40, "Upgrade", "together", tuple(upgrades)),),
        review=Review(tuple(logs), (SourceLine("src/a b.js", 7, text),)),
    )
    return replace(whole, **more)


def first_screen(body):
    return body.partition("### Upgrades")[0]


def test_the_first_screen_has_the_decision_and_the_lines_to_read():
    made = result([finding("a"), finding("b", "low")], ["b"], [finding("c")], "b.call()")
    screen = first_screen(fix_markdown(made, "https://host.invalid/blob/b"))
    for expected in (
        "Fixed 2 of 3 findings",
        "Before you merge, check the risky upgrade below",
        "**Fixed:** 1 high, 1 low, by 2 upgrades (1 major)",
        "**Left:** 1 high (all in production), in `c`",
        "12 tests passed",
        "There is no build script",
        "No test was seen to run 1 upgrade: `b`",
        "[`src/a b.js:7`](https://host.invalid/blob/b/src/a%20b.js#L7) `b.call()`",
    ):
        assert expected in screen


def test_it_is_ready_only_if_nothing_calls_for_a_person():
    calm = result([finding("a")])
    assert fix_markdown(calm).startswith("## ✅ Fixed 1 of 1 finding\n\n**Ready to merge.**")
    for doubtful in (
        replace(calm, gate=replace(calm.gate, confidence="low")),
        replace(calm, gate=replace(calm.gate, verdict="inconclusive")),
        replace(calm, bundles=(Bundle("dist", False, "Rebuild it."),)),
        replace(calm, commits=(FixCommit("c" * 40, "Repair", "repair"),)),
        replace(calm, commits=(FixCommit("c" * 40, "Earlier", "earlier"),)),
        result([finding("a")], ["a"]),
    ):
        assert re.match(r"## ⚠️ .*\n\n\*\*Before you merge, ", fix_markdown(doubtful))


def test_it_does_not_say_that_nothing_is_left_of_what_it_did_not_look_at():
    made = result([finding("a")])
    assert "**Left:** nothing.\n" in fix_markdown(made)
    narrowed = replace(made, filtered=2)
    assert "nothing that was asked for. Filters left out 2 findings." in fix_markdown(narrowed)
    assert "Filters left out 2 findings." in fix_text(narrowed)
    partly = replace(made, unscanned=(Unscanned("b", "it comes from git"),))
    assert "**Left:** nothing in what was scanned." in fix_markdown(partly)


def test_upgrades_come_worst_first_with_their_advisory_commit_and_changelog():
    findings = [finding("a", "low"), finding("b", "critical"), finding("c", known_exploited=True)]
    body = fix_markdown(result(findings, ["b"], [finding("d")], "No callback"))
    upgrades, _, left = body.partition("### Upgrades")[2].partition("### What is left")
    assert re.findall(r"^\*\*`(\w)` 1", upgrades, re.M) == ["c", "b", "a"]
    assert upgrades.count("A flaw ([GHSA-1](https://osv.dev/vulnerability/GHSA-1))") == 3
    assert upgrades.count("· commit 1") == 3
    assert upgrades.count("it ships no changelog") == 2
    assert upgrades.count("**unproven**") == upgrades.count("> - 2.0.0: No callback") == 1
    assert "**Chain:** `No callback` → `b@1`" in left
    assert "**To free it:** Upgrade No callback" in left


def test_the_text_has_the_chain_too():
    assert "    Chain: a@1 > b@1\n" in fix_text(result([], left=[finding("b")], text="a@1"))


def check_inert(text):
    def body(text):
        findings = [finding(text, text=text)]
        bundles = (Bundle(text, False, text),)
        return fix_markdown(result(findings, [text], findings, text, bundles=bundles))

    source = body(f"{text} x")
    rendered, plain = Rendered(source), Rendered(body("plain"))
    assert (rendered.tags, rendered.links) == (plain.tags, plain.links)
    assert not re.search(r"@\w|[#!&$]\d|GH-\d|\W[~%]\w|\b[0-9a-f]{7,}\b|://|:tada:", rendered.prose)
    assert not re.search(r"(?im)^/|\b(fixes|closes) \S*(#12\b|://)", source)


@pytest.mark.parametrize("text", REFERENCES)
def test_foreign_text_refers_to_nothing(text):
    check_inert(text)


@settings(max_examples=40)
@given(hostile)
def test_foreign_text_adds_no_markup(text):
    check_inert(text)


def test_a_programs_output_closes_no_issue_and_is_no_quick_action():
    block = md.code_block("/merge\nFixes #1\n/src/a.js:1")
    assert block.replace("\u200b", "") == "```text\n/merge\nFixes #1\n/src/a.js:1\n```"
    assert not re.search(r"(?m)^/merge|Fixes", block)
    assert "\n/src/a.js:1\n" in block


@pytest.mark.parametrize("text", ["Some words", "😀@a " * 300], ids=["short", "long"])
def test_a_long_body_loses_the_least_urgent_first(text):
    findings = [finding(f"low-{n}", "low", text) for n in range(500)]
    findings += [finding("worst", "critical", text)]
    left = [finding(f"left-{n}", "low", text) for n in range(100)] + [finding("stuck", "high")]
    body = fix_markdown(result(findings, ["worst"], left, text))
    assert 50_000 < len(body.encode()) <= md.MAX_BYTES
    assert body.count("<details>") == body.count("</details>")
    assert "Fixed 501 of 602" in body
    assert "src/a b.js:7" in first_screen(body)
    assert "**`worst` 1" in body.partition("### Upgrades")[2]
    assert "**`stuck` 1" in body
    assert "**`low-499` 1" not in body
    assert "for which there is no room" in body
    assert body.endswith("</sub>")


def test_the_first_screen_says_where_the_type_check_saw_old_types():
    whole = result([finding("a"), finding("b")])
    stale = (replace(whole.upgrades[0], has_stale_types=True), whole.upgrades[1])
    commits = tuple(replace(commit, upgrades=stale) for commit in whole.commits)
    first = fix_markdown(replace(whole, upgrades=stale, commits=commits)).partition("###")[0]
    assert (
        "**Not proven:** The type check saw an older major's types in the upgrade for `a`." in first
    )
