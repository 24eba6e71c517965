"""Printing a result in the chosen format and, under GitHub Actions, showing it there too."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import click
from msgspec import Struct

from codegenie.cli.output import print_json, print_text
from codegenie.report.github import Annotation, commands, in_actions

T = TypeVar("T")


def publish(
    result: T,
    output_format: str,
    formats: Mapping[str, Callable[[T], str | Struct | Mapping[str, Any]]],
    annotate: Callable[[T], Iterable[Annotation]] = lambda _: (),
) -> None:
    """`formats` must have "markdown", which is also the job summary."""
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
