"""A row for each finding, and one for each thing that was not checked."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from codegenie.report.documents.fix import FixDocument, RemainingDocument
from codegenie.report.documents.scan import FindingDocument
from codegenie.report.standing import (
    Reported,
    Status,
    findings_of,
    left_out,
    problems,
    reason_for,
    standing,
    upgrade_for,
)
from codegenie.text import one_line

COLUMNS = (
    *("repository", "status", "severity", "advisory", "aliases", "package", "version"),
    *("fixed_version", "known_exploited", "epss", "production", "imported", "summary"),
    *("via", "workspace", "path", "line", "branch", "pull_request", "evidence"),
    *("confidence", "reason", "message", "blocker", "step", "repository_state", "owner"),
)
_FORMULA_STARTS = ("=", "+", "-", "@")
_AFTER_SEMICOLON = re.compile(r';[ "]*+(?=[=+@-])')
_LONGEST = 2000


def csv_lines(repositories: Iterable[Reported]) -> Iterator[str]:
    """Without their line ends. No cell holds one."""
    yield ",".join(COLUMNS)
    for reported in repositories:
        shared = {"repository": reported.repository, "repository_state": standing(reported).state}
        for row in _rows(reported):
            row |= shared | {"owner": reported.owner}
            line = io.StringIO()
            writer = csv.writer(line, lineterminator="")
            writer.writerow(_cell(row.get(column)) for column in COLUMNS)
            yield line.getvalue()


def _rows(reported: Reported) -> Iterator[dict[str, Any]]:
    result = reported.result
    if standing(reported).state == "not_checked":
        for problem in problems(reported) or ["It is inconclusive."]:
            yield {"status": "not_checked", "message": problem}
    elif reported.error:
        yield {"status": "error", "message": " ".join(problems(reported))}
    for gap in result.unscanned if result else ():
        yield {"status": "not_scanned", "package": gap.package, "message": gap.reason}
    for note in left_out(result):
        yield {"status": "not_scanned", "message": note}
    for status, finding in findings_of(result):
        row = {name: getattr(finding, name) for name in FindingDocument.__struct_fields__}
        row |= {"aliases": " ".join(finding.aliases), "via": " > ".join(finding.via)}
        row["status"], (row["reason"], row["message"]) = status, reason_for(status, finding)
        if isinstance(result, FixDocument):
            row |= _of_fix(result, status, finding)
        yield row


def _of_fix(result: FixDocument, status: Status, finding: FindingDocument) -> dict[str, Any]:
    if isinstance(finding, RemainingDocument):
        return {"blocker": finding.blocker, "step": finding.step}
    if status == "ignored":
        return {}
    upgrade, pull = upgrade_for(result, finding), result.pull_request
    return {
        "branch": result.branch,
        "pull_request": pull and pull.url,
        "evidence": upgrade and upgrade.evidence,
        "confidence": upgrade and upgrade.confidence,
    }


def _cell(value: object) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return "" if value is None else str(value).lower()
    text = one_line(value, _LONGEST)
    visible = (char for char in text if char != " " and unicodedata.category(char) != "Cf")
    first = unicodedata.normalize("NFKC", next(visible, ""))
    # In many countries a spreadsheet splits at `;`, which starts a new cell in mid-text.
    text = _AFTER_SEMICOLON.sub(r"\g<0>'", text)
    return f"'{text}" if first.startswith(_FORMULA_STARTS) else text
