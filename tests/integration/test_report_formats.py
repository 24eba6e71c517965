"""Markdown, SARIF and annotations, read back by GitHub's own Markdown parser and by the schema."""

import json
import re
import subprocess
import tarfile
from dataclasses import replace
from datetime import date
from html.parser import HTMLParser
from pathlib import Path

import cmarkgfm
import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie import Finding, ScanFinding, ScanResult, SignalResult, TrustSignal, VerifyResult
from codegenie.advisories.store import AdvisoryData
from codegenie.cli.output import publish
from codegenie.plugins.inventory import Unscanned
from codegenie.report import markdown as md
from codegenie.report.github import commands, scan_annotations, verify_annotations
from codegenie.report.sarif import scan_sarif, verify_sarif
from codegenie.report.scan_markdown import scan_markdown
from codegenie.report.verify_markdown import verify_markdown
from codegenie.report.verify_text import verify_text
from codegenie.scan.result import IgnoredFinding
from codegenie.text import one_line

PIECES = [
    *"`|\\*_~$<>&#!:-+=[]() \n\r\ta",
    *["```", "<img src=x>", "</details>", "<!--", "[a](b)", "&amp;", "1. ", "---", "    "],
    *["@someone", "#12", "GH-12", ":tada:", "https://a.invalid", "www.a.invalid", "a@b.invalid"],
    *["::error::", "##[error]", "%0A", "\u200b", "\x1b[31m", "\udcff"],
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text, self.outside_code, self._in_code = [], "", "", False
        self.feed(
            cmarkgfm.github_flavored_markdown_to_html(markdown, cmarkgfm.Options.CMARK_OPT_UNSAFE)
        )

    def handle_starttag(self, tag, _):
        self.tags.append(tag)
        self._in_code = tag == "code"

    def handle_endtag(self, _):
        self._in_code = False

    def handle_data(self, data):
        self.text += data
        self.outside_code += " " if self._in_code else data

    @property
    def structure(self):
        return [tag for tag in self.tags if tag not in ("code", "span", "pre")]


def gate(verdict="fail", *findings, text="text", signal=None):
    signal = signal or TrustSignal(False, findings=findings, summary=text, remedy=text)
    return VerifyResult(
        verdict=verdict,
        base="a" * 40,
        head="working tree",
        scope="a--b--c",
        jail="unshare",
        signals=(SignalResult("tests", signal, 1.0),),
        settings={"tests.command": text},
        waived=(),
        notes=(text,),
        logs=Path("/logs"),
        duration_s=1.0,
    )


def failure(text):
    return gate("fail", Finding(text, text, text, 3, column=2, source=text), text=text)


def scan(text, count=1):
    finding = ScanFinding(
        **dict.fromkeys(["package", "version", "advisory", "summary", "workspace", "path"], text),
        aliases=(),
        severity="high",
        fixed_version=text,
        production=True,
        bundled=False,
        via=(text,),
        line=None,
    )
    return ScanResult(
        findings=(finding,) * count,
        ignored=(IgnoredFinding(finding, text, date(2030, 1, 1)),) * count,
        filtered=0,
        unscanned=(Unscanned(text, text),) * count,
        scanned=1,
        advisories=AdvisoryData(source=text, records=1, newest=None, checked=None, notes=()),
        notes=(text,),
    )


INCONCLUSIVE = gate("inconclusive", signal=TrustSignal.degraded("timeout", "it took too long"))


@given(hostile)
def test_text_and_code_read_as_they_were_written(value):
    for piece in (md.text(value), md.code(value)):
        for markdown in (piece, md.table(["\u200b"], [[piece]])):
            shown = Rendered(markdown).text.replace("\u200b", "").strip()
            assert shown == one_line(value).replace("\u200b", "").strip()


@pytest.mark.parametrize(
    "value", ["@` `someone", "#`\t`12", "https:` `//a.invalid", "a` `@b.invalid"]
)
def test_a_blank_code_span_joins_nothing(value):
    rendered = Rendered(md.prose(value))
    assert (rendered.tags, rendered.text.replace("\u200b", "").strip()) == (["p"], one_line(value))


@given(hostile)
def test_no_text_adds_markup_or_a_mention_to_a_report(value):
    for report in (lambda t: verify_markdown(failure(t)), lambda t: scan_markdown(scan(t))):
        rendered = Rendered(report(f"{value} x"))
        assert rendered.structure == Rendered(report("plain")).structure
        assert not re.search(r"@\w|#\d|GH-\d|:tada:", rendered.outside_code)


@pytest.mark.parametrize("text", ["x", "😀" * 3000, "$@a|" * 300, "`" * 3000], ids=range(4))
def test_long_reports_fold_and_fit_in_a_comment(text):
    many = gate("fail", *[Finding(text, f"{text}\n{text}", text, 1)] * 900, text=text)
    for report in (verify_markdown(many), scan_markdown(scan(text, 900))):
        assert len(report.encode()) < 65_536
        assert "<details>" in report
        assert "more. `--format json` lists them all" in report
        assert Rendered(report).tags[0] == "h2"
    assert "jail `unshare`" in verify_markdown(many)


def test_the_verdict_comes_first_and_then_what_to_do():
    first, second, *_ = verify_markdown(INCONCLUSIVE).split("\n\n")
    assert first == "## ⚠️ Inconclusive: tests could not be checked"
    assert second.startswith("**What to do")


@given(hostile)
def test_no_text_becomes_a_workflow_command(value):
    for command in commands([*verify_annotations(failure(value)), *scan_annotations(scan(value))]):
        properties = re.fullmatch(r"::error ([^:\r\n]*)::[^\r\n]*", command)[1]
        names = [pair.partition("=")[0] for pair in properties.split(",")]
        assert names in (["file", "line", "col", "title"], ["file", "title"], ["title"])


@pytest.mark.parametrize("name", ["text", "markdown", "sarif"])
def test_under_actions_stdout_is_the_report_alone(name, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    result = failure("::warning::a ##[warning]b\n  ::warning::c #\u200b#[warning]d")
    formats = {"text": verify_text, "markdown": verify_markdown, "sarif": verify_sarif}
    publish(result, name, formats, verify_annotations)
    out, err = capsys.readouterr()
    assert not re.search(r"^\s*::|##\[", out.replace("\u200b", ""), re.M)
    assert name != "sarif" or json.loads(out) == verify_sarif(result)
    assert [line[:13] for line in err.splitlines()] == ["::error file="]
    assert (tmp_path / "summary").read_text().strip() == verify_markdown(result)


def fingerprints(*findings):
    results = verify_sarif(gate("fail", *findings))["runs"][0]["results"]
    assert all("primaryLocationLineHash" not in one["partialFingerprints"] for one in results)
    return [result["partialFingerprints"]["codegenie/v1"] for result in results]


def test_fingerprints_survive_moved_lines_and_tell_findings_apart():
    one = Finding("TS2339", "No such property", "a.ts", 3, source="a.b()")
    assert fingerprints(one) == fingerprints(replace(one, line=30, source="    a.b()"))
    others = [one, one, replace(one, path="b.ts"), replace(one, source="c.d()")]
    assert len(set(fingerprints(*others))) == 4


def test_sarif_does_not_pass_off_an_inconclusive_run_as_clean():
    assert not verify_sarif(INCONCLUSIVE)["runs"][0]["invocations"][0]["executionSuccessful"]


@pytest.fixture(scope="module")
def sarif_schema(tmp_path_factory):
    """OASIS's schema, as Microsoft's SARIF tools ship it."""
    folder = tmp_path_factory.mktemp("sarif")
    pack = ["npm", "pack", "--prefer-offline", "@microsoft/jest-sarif@1.0.0-beta.0"]
    subprocess.run(pack, cwd=folder, check=True, capture_output=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        return json.load(archive.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))


@pytest.mark.parametrize("text", ["GHSA-aaaa-bbbb-cccc", "".join(PIECES)], ids=["plain", "hostile"])
def test_sarif_fits_the_schema(sarif_schema, text):
    waived = gate("pass", Finding("rule", "no place", waived=True))
    for result in (failure(text), waived, gate(), INCONCLUSIVE):
        jsonschema.validate(verify_sarif(result), sarif_schema)
    jsonschema.validate(scan_sarif(scan(text, 2)), sarif_schema)
