"""`--format html` and `--format csv`, and the history that the page compares with."""

import os
import shlex
import sys
from collections.abc import Callable, Iterable
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import click
import platformdirs

from codegenie.cache import cache_key
from codegenie.report.documents.fix import FixDocument
from codegenie.report.documents.fleet import RepositoryDocument, ScanOrFix
from codegenie.report.fleet_summary import FleetSummary, summarise
from codegenie.report.github import log_safe
from codegenie.report.history import Changes, Recorder
from codegenie.report.standing import Reported
from codegenie.scan.findings import ScanFilter

T = TypeVar("T")
_HISTORY = "codegenie.history"
_LEAVING_OUT = ("scan.exclude", "scan.ignore")

history_option = click.option(
    "--history",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    expose_value=False,
    callback=lambda context, _, folder: context.meta.update({_HISTORY: folder}),
    help="Where earlier runs are kept, for the page's changes and trend. "
    "By default in the state folder.",
)


def recorder_for(subject: object) -> Recorder:
    """Runs share a history if they have the same subject, or --history, and the same filters."""
    if folder := click.get_current_context().meta.get(_HISTORY):
        return Recorder(folder / f"{cache_key(_filters())}.json")
    folder = platformdirs.user_state_path("codegenie") / "history"
    return Recorder(folder / f"{cache_key(subject, _filters())}.json")


def record(recorder: Recorder, *, amends: bool = False) -> Changes:
    changes = recorder.finish(datetime.now(UTC).replace(microsecond=0), amends=amends)
    if changes.problem:
        click.echo(f"warning: {changes.problem}", err=True)
    return changes


def page(
    summary: FleetSummary, repositories: Iterable[Reported], changes: Changes, title: str
) -> str:
    from codegenie.report.page.render import html_page

    return html_page(summary, repositories, changes, title=title, filters=_filters())


def stream_csv(repositories: Iterable[Reported]) -> str:
    """Prints the rows, which leaves nothing to print but the end of the last."""
    from codegenie.report.as_csv import csv_lines

    for number, line in enumerate(csv_lines(repositories)):
        sys.stdout.write(("\n" if number else "") + log_safe(line))
    return ""


def project_formats(document: Callable[[T], ScanOrFix]) -> dict[str, Callable[[T], str]]:
    """For a command whose result is about the one project in REPO."""

    def folder() -> Path:
        return Path(os.path.realpath(click.get_current_context().params["repo"]))

    def reported(result: Any) -> list[Reported]:
        return [RepositoryDocument(folder().name or "/", result.exit_code, document(result), None)]

    def html(result: T) -> str:
        [project] = repositories = reported(result)
        recorder = recorder_for(str(folder()))
        action = "fix" if isinstance(project.result, FixDocument) else "scan"
        summary = summarise(action, recorder.watch(repositories))
        return page(summary, repositories, record(recorder), project.repository)

    return {"html": html, "csv": lambda result: stream_csv(reported(result))}


def _filters() -> list[str]:
    """The flags of this command line that leave findings out."""
    context = click.get_current_context()
    given, names = context.params, {field.name for field in fields(ScanFilter)}
    flags = [("--set", s) for s in given["settings"] if s.lstrip().startswith(_LEAVING_OUT)]
    for option in (param for param in context.command.params if param.name in names):
        value = given.get(option.name or "")
        values = value if isinstance(value, tuple) else (value,) if value else ()
        flags += [(option.opts[0], "" if v is True else str(v)) for v in values]
    return sorted({f"{flag} {shlex.quote(value)}" if value else flag for flag, value in flags})
