"""Results go to stdout, progress to stderr."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import click
from msgspec import Struct

from codegenie.report.documents import to_json
from codegenie.report.github import Annotation, commands, in_actions, log_safe, log_safe_json
from codegenie.text import Progress, one_line

T = TypeVar("T")


def print_text(text: str) -> None:
    """Print text made with `click.style`. Colour is dropped in a pipe and under NO_COLOR."""
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    click.echo(log_safe(text), color=False if plain else None)


def print_json(document: Struct | Mapping[str, Any]) -> None:
    click.echo(log_safe_json(to_json(document, indent=2)))


def publish(
    result: T,
    output_format: str,
    formats: Mapping[str, Callable[[T], str | Struct | Mapping[str, Any]]],
    annotate: Callable[[T], Iterable[Annotation]] = lambda _: (),
) -> None:
    """Print `result` and, under GitHub Actions, annotate it and add its Markdown to the summary."""
    report = formats[output_format](result)
    if isinstance(report, str):
        print_text(report)
    else:
        print_json(report)
    if not in_actions():
        return
    for command in commands(annotate(result)):
        click.echo(command, err=True)  # the runner reads both streams, and stdout is the document
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(summary, "a", encoding="utf-8") as file:
                file.write(f"{formats['markdown'](result)}\n\n")
        except OSError as error:  # the verdict's exit code must not be lost to this
            click.echo(f"warning: can't write the job summary: {error.strerror}.", err=True)


def say(step: str) -> None:
    click.echo(log_safe(f"… {one_line(step)}"), err=True)


@contextmanager
def live_progress() -> Iterator[Progress]:
    """A spinner in a terminal; elsewhere, a line for each step."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield say
        return
    from rich.console import Console
    from rich.progress import Progress as Display
    from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    console = Console(stderr=True)
    with Display(*columns, console=console, transient=True, redirect_stdout=False) as display:
        task = display.add_task("Starting", total=None)
        yield lambda step: display.update(task, description=one_line(step))
