"""The flags and the body that `verify` shares with commands that run a part of the gate."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NoReturn

import click

from codegenie.cli import options
from codegenie.cli.options import F
from codegenie.cli.output import live_progress, publish
from codegenie.errors import CodegenieError
from codegenie.gate.judge import GateOptions
from codegenie.gate.result import Event
from codegenie.gate.verify import verify_with
from codegenie.git.patch import MAX_PATCH_BYTES
from codegenie.plugins.hooks import SettingFlag
from codegenie.plugins.loading import installed_plugins
from codegenie.report.as_json import verify_document
from codegenie.report.documents import document_from, to_json
from codegenie.report.documents.verify import EventDocument
from codegenie.report.github import verify_annotations
from codegenie.report.sarif import verify_sarif
from codegenie.report.verify_markdown import verify_markdown
from codegenie.report.verify_text import verify_text

_FORMATS: dict[str, Any] = {
    "text": verify_text,
    "json": verify_document,
    "markdown": verify_markdown,
    "sarif": verify_sarif,
}


def _plugin_flags() -> dict[str, SettingFlag]:
    """By the name of the argument that each is passed as."""
    flags = (flag for loaded in installed_plugins() for flag in loaded.plugin.flags)
    return {flag.name.removeprefix("--").replace("-", "_"): flag for flag in flags}


def gate_flags(function: F) -> F:
    """Give a command the arguments that `run_gate` takes."""
    return options.together(
        options.side_options,
        *(
            click.option(flag.name, name, type=click.Choice(flag.choices), help=flag.help)
            for name, flag in _plugin_flags().items()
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
    )(function)


def run_gate(
    *,
    repo: Path,
    base: str | None,
    head: str | None,
    patch: IO[bytes] | None,
    staged: bool,
    settings: Sequence[str],
    events: IO[str] | None,
    output_format: str,
    **flags: Any,
) -> NoReturn:
    """Each of `flags` is a plugin's shorthand for a setting, or a field of GateOptions."""

    def on_event(event: Event) -> None:
        if events is not None:
            try:
                print(to_json(document_from(EventDocument, event)), file=events, flush=True)
            except OSError as error:
                raise CodegenieError(
                    f"Can't write the events to {events.name}: {error.strerror}.",
                    "Pass --events a file on a disk with room, or a pipe that is read to its end.",
                ) from None

    known = _plugin_flags()
    shorthands = [(known[name].setting, flags.pop(name)) for name in list(flags) if name in known]
    settings = [*settings, *(f"{key}={value}" for key, value in shorthands if value)]
    diff = patch.read(MAX_PATCH_BYTES + 1) if patch else None
    with live_progress() as progress:
        chosen = GateOptions(**flags, settings=settings, on_event=on_event, progress=progress)
        result = verify_with(chosen, repo, base, head, diff, staged=staged)
    publish(result, output_format, _FORMATS, verify_annotations)
    raise SystemExit(result.exit_code)
