"""The flags and the body that `verify` shares with commands that run a part of the gate."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, NoReturn

import click

from codegenie.cli import options
from codegenie.cli.options import F
from codegenie.cli.output import live_progress
from codegenie.cli.publishing import publish
from codegenie.gate.events import Event
from codegenie.gate.judge import GateOptions
from codegenie.gate.verify import verify_with
from codegenie.git.patch import MAX_PATCH_BYTES
from codegenie.report.github import verify_annotations
from codegenie.report.sarif import verify_sarif
from codegenie.report.verify_json import SCHEMA_VERSION, verify_document
from codegenie.report.verify_markdown import verify_markdown
from codegenie.report.verify_text import verify_text

_FORMATS: dict[str, Any] = {
    "text": verify_text,
    "json": verify_document,
    "markdown": verify_markdown,
    "sarif": verify_sarif,
}
_FLAGS = (
    options.repo_argument,
    options.base_option,
    options.head_option,
    options.patch_option,
    options.staged_option,
    click.option(
        "--compare",
        type=click.Choice(["identity", "count"]),
        help="Compare type errors one by one (the default), or only their totals.",
    ),
    click.option("--keep-going", is_flag=True, help="Run later signals after one has failed."),
    options.waive_option,
    options.set_option,
    options.jail_option,
    click.option(
        "--events",
        type=click.File("w", lazy=False),
        metavar="FILE",
        help="Write events here as they happen, one JSON object a line.",
    ),
    options.format_option("markdown", "sarif"),
)


def gate_flags(function: F) -> F:
    for flag in reversed(_FLAGS):
        function = flag(function)
    return function


def run_gate(
    *,
    repo: Path,
    base: str | None,
    head: str | None,
    patch: IO[bytes] | None,
    staged: bool,
    compare: str | None,
    keep_going: bool,
    waive: Sequence[str],
    settings: Sequence[str],
    jail: str | None,
    events: IO[str] | None,
    output_format: str,
    advisories: Path | None = None,
    only: Sequence[str] = (),
) -> NoReturn:
    def on_event(event: Event) -> None:
        if events is not None:
            line = json.dumps({"schema_version": SCHEMA_VERSION, **asdict(event)})
            print(line, file=events, flush=True)

    diff = patch.read(MAX_PATCH_BYTES + 1) if patch else None
    with live_progress() as progress:
        chosen = GateOptions(
            only=only,
            keep_going=keep_going,
            waive=waive,
            jail=jail,
            advisories=advisories,
            settings=[*settings, *([f"typecheck.compare={compare}"] if compare else [])],
            on_event=on_event,
            progress=progress,
        )
        result = verify_with(chosen, repo, base, head, diff, staged=staged)
    publish(result, output_format, _FORMATS, verify_annotations)
    raise SystemExit(result.exit_code)
