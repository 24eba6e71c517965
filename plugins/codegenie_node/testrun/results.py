"""Test-by-test results, read from what the probe wrote. Project code could have written it too."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

import msgspec

from codegenie.ext import one_line, printable, read_within, tail

MAX_RESULT_BYTES = 256 * 1024 * 1024
_ERROR_LINES = 8
_ERROR_START = re.compile(r"^\s*\w*Error\b[^:\n]{0,60}:", re.MULTILINE)
_FRAME = re.compile(r"\s+at ")
_CRASH = re.compile(r"(?m)^ {0,12}(?:(?:Type|Reference|Range|Syntax)Error\b|Error \[\w+\])")
_NOT_THE_THROWER = re.compile(r"node_modules/@?jest[-/]|[( ](?:node:|internal/)|^[^/]*$")
_INSTALLED = re.compile(r"node_modules/(?:@[\w.-]{1,100}/)?[\w.-]{1,100}")
_VARYING = re.compile(r"\S*/tmp/\S+|\d+")


@dataclass(frozen=True)
class Case:
    file: str = ""
    """From the project's folder. Empty if the runner names none."""
    titles: tuple[str, ...] = ()
    """Its groups, then its own. Empty for a whole file."""
    status: Literal["passed", "failed", "skipped"] = "failed"
    line: int | None = None
    error: str = ""
    suite: bool = False
    """The result of a file, a group or a hook, and not of one test."""
    retried: bool = False
    thrown_in: str = ""
    """As the function of that name gives it."""

    @property
    def name(self) -> str:
        return one_line(" > ".join(self.titles) or self.file or "the test run")

    @property
    def cause(self) -> str:
        """The error, without what differs between two runs that fail in the same way."""
        if not self.suite or self.error.startswith("AssertionError"):
            return self.error
        headline = self.error.partition("\n")[0]
        return without_what_varies(headline.replace(self.file, ""))


@dataclass(frozen=True)
class Results:
    runners: frozenset[str] = frozenset()
    cases: tuple[Case, ...] = ()
    complete: bool = True
    """Every runner that started got to the end of its tests."""


@dataclass(frozen=True, kw_only=True)
class _Record(Case):
    """A line that the probe wrote. Only a `test` event fills in the case."""

    event: Literal["begin", "test", "end"]
    runner: Literal["node:test", "jest", "vitest", "mocha", "bun:test"] | None = None


def read_results(folder: Path, project: Path) -> Results:
    def contents() -> Iterable[bytes]:
        room = MAX_RESULT_BYTES
        for path in sorted(folder.iterdir()):
            log = read_within(folder, path, room) or b""
            room -= len(log)
            yield log

    try:
        return parse_results(contents(), str(project))
    except OSError:
        return Results(complete=False)


def parse_results(runs: Iterable[bytes], project: str) -> Results:
    runners, cases, complete = set[str](), [], True
    decoder = msgspec.json.Decoder(_Record)
    for log in runs:
        last = None
        for line in log.splitlines():
            try:
                record = decoder.decode(line)
            except (ValueError, RecursionError, msgspec.DecodeError):
                complete = False
                continue
            last = record.event
            if record.runner:
                runners.add(record.runner)
            if record.event == "test":
                cases.append(_case(record, project))
        complete = complete and last == "end"
    return Results(frozenset(runners), tuple(cases), complete)


def without_what_varies(text: str) -> str:
    return _VARYING.sub("", text)


def last_words(output: str) -> str:
    """The end of a script's output, without the stack frames that would crowd out its error."""
    return tail("\n".join(line for line in output[-50_000:].split("\n") if not _FRAME.match(line)))


def thrown_in(text: str) -> str:
    """The folder of the package in which the first crash happened. A failed assertion has none."""
    crash = _CRASH.search(text)
    frames = filter(_FRAME.match, text[crash.end() :].split("\n") if crash else ())
    frame = next((line[:2000] for line in frames if not _NOT_THE_THROWER.search(line[:2000])), "")
    return str(next(reversed(_INSTALLED.findall(frame)), ""))


def _case(record: _Record, project: str) -> Case:
    file = record.file
    if file.startswith("file://"):
        file = unquote(file.removeprefix("file://"))
    if file.startswith("/"):
        file = posixpath.relpath(file, project)
    error = printable(record.error).replace(f"file://{project}/", "").replace(f"{project}/", "")
    place = file and re.search(rf"(?<![^\s(]){re.escape(file)}:(\d{{1,7}})\b", error)
    return Case(
        file,
        tuple(title.replace(f"{project}/", "") for title in record.titles),
        record.status,
        int(place[1]) if place else record.line,
        _first_lines(error, record.suite),
        record.suite,
        record.retried,
        thrown_in(error),
    )


def _first_lines(error: str, suite: bool) -> str:
    # A file that fails to load prints logs and an excerpt of code before the error.
    if suite and (start := _ERROR_START.search(error)):
        error = error[start.start() :]
    lines = []
    for line in error.strip().split("\n"):
        if _FRAME.match(line):
            break
        if line.strip():
            lines.append(line.rstrip()[:300])
    return "\n".join(lines[:_ERROR_LINES])
