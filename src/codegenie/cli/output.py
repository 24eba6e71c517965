"""Results go to stdout, progress to stderr."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click
import msgspec

from codegenie.progress import Progress
from codegenie.report.documents import to_json
from codegenie.report.github import log_safe, log_safe_json
from codegenie.text import one_line


def print_text(text: str) -> None:
    """Print text made with `click.style`. Colour is dropped in a pipe and under NO_COLOR."""
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    click.echo(log_safe(text), color=False if plain else None)


def print_json(document: msgspec.Struct | Mapping[str, Any]) -> None:
    click.echo(log_safe_json(to_json(document, indent=2)))


@contextmanager
def live_progress() -> Iterator[Progress]:
    """A spinner in a terminal; elsewhere, a line for each step."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield lambda step: click.echo(log_safe(f"… {one_line(step)}"), err=True)
        return
    from rich.console import Console
    from rich.progress import Progress as Display
    from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    console = Console(stderr=True)
    with Display(*columns, console=console, transient=True, redirect_stdout=False) as display:
        task = display.add_task("Starting", total=None)
        yield lambda step: display.update(task, description=one_line(step))
