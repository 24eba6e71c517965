"""What GitHub Actions reads from a job's log: annotations, and nothing that text smuggles in."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from codegenie.gate.result import VerifyResult
from codegenie.report.wording import headline, unchecked_lines
from codegenie.text import printable

if TYPE_CHECKING:
    from codegenie.scan.result import ScanResult

MAX_ANNOTATIONS = 10
"""GitHub shows this many of each level for a step."""
# The runner takes `::name::` at a line's start, after any space, and `##[name]` anywhere in it.
# It compares by culture, which skips invisible characters, so the break is a visible space.
_UNSEEN = r"(?:\x1b\[[0-9;]*m|[^\x20-\x7e\n])"
_COMMAND = re.compile(
    rf"^(?: |{_UNSEEN})*+:(?={_UNSEEN}*+:)|#{_UNSEEN}*+#(?={_UNSEEN}*+\[)", re.MULTILINE
)


class Annotation(NamedTuple):
    level: Literal["error", "warning"]
    title: str
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        place = {"file": self.file, "line": self.line, "col": self.column} if self.file else {}
        properties = ",".join(
            f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in {**place, "title": self.title}.items()
            if value
        )
        return f"::{self.level} {properties}::{_escaped(_inert(self.message[:4000]))}"


def in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def log_safe(text: str) -> str:
    """Under GitHub Actions, `text` with a space in all that would read as a workflow command."""
    return _inert(text) if in_actions() else text


def log_safe_json(encoded: str) -> str:
    """The same JSON value. Its lines never start with `::`, but a string may hold `##[`."""
    return encoded.replace("##[", "#\\u0023[")


def commands(annotations: Iterable[Annotation]) -> list[str]:
    by_level: dict[str, list[Annotation]] = {"error": [], "warning": []}
    for annotation in annotations:
        by_level[annotation.level].append(annotation)
    return [str(shown) for group in by_level.values() for shown in group[:MAX_ANNOTATIONS]]


def verify_annotations(result: VerifyResult) -> Iterator[Annotation]:
    for check in result.signals:
        signal = check.signal
        for finding in signal.findings:
            counts = signal.status == "failed" and not finding.waived
            title = f"{check.kind}: {finding.rule}{' (waived)' if finding.waived else ''}"
            place = finding.path, finding.line, finding.column
            yield Annotation("error" if counts else "warning", title, finding.message, *place)
        message = f"{signal.summary}\n{signal.remedy}".strip()
        if signal.status == "degraded":
            yield Annotation("warning", f"{check.kind} could not be checked", message)
        elif signal.status == "failed" and not signal.findings:
            yield Annotation("error", f"{check.kind} failed", message)
    if result.verdict == "inconclusive":
        yield Annotation("error", "codegenie: inconclusive", headline(result))


def scan_annotations(result: "ScanResult") -> Iterator[Annotation]:
    for line in unchecked_lines(result.unchecked):
        yield Annotation("error", "codegenie: inconclusive", line)
    for finding in result.findings:
        fix = f"Fixed in {finding.fixed_version}." if finding.fixed_version else ""
        yield Annotation(
            "error" if finding.severity in ("critical", "high", "unknown") else "warning",
            f"{finding.package}@{finding.version}: {finding.advisory} ({finding.severity})",
            f"{finding.summary or finding.advisory}\n{fix}".strip(),
            finding.path,
            finding.line,
        )


def _inert(text: str) -> str:
    return _COMMAND.sub(r"\g<0> ", text)


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")
