"""`codegenie uses PACKAGE`."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import click
import msgspec

from codegenie import CodegenieError
from codegenie.ext import (
    GateOptions,
    Repository,
    gate_context,
    live_progress,
    one_line,
    open_repository,
    options,
    plural,
    print_json,
    print_text,
    select_jail,
)
from codegenie_node.impact.uses.find import find_uses, uses_from_imports
from codegenie_node.runtime.side import Sides
from codegenie_node.source.found_uses import Method, Use, Uses

SCHEMA_VERSION = 1


class UsesDocument(msgspec.Struct):
    """The output of `uses`."""

    schema_version: int
    package: str
    method: Method
    reason: str | None
    uses: tuple[Use, ...]
    notes: tuple[str, ...]


@click.command("uses")
@click.argument("package")
@options.repo_argument
@options.set_option
@options.jail_option
@options.format_option()
def command(
    package: str, repo: Path, settings: Sequence[str], jail: str | None, output_format: str
) -> None:
    """List where the working tree uses a package, by symbol, file and line."""
    with live_progress() as progress, open_repository(repo) as repository:
        chosen = GateOptions(settings=settings, jail=jail, progress=progress)
        found = _find(repository, package, chosen)
    if output_format == "json":
        print_json(UsesDocument(SCHEMA_VERSION, **vars(found)))
    else:
        print_text("\n".join(_lines(found)))


def _find(repository: Repository, package: str, chosen: GateOptions) -> Uses:
    head = repository.working_tree()
    try:
        select_jail(chosen.jail)
    except CodegenieError as error:
        return uses_from_imports(head, package, error.problem)
    with gate_context(repository, repository.snapshot("HEAD"), head, chosen) as context:
        return find_uses(context.shared(Sides).head, package)


def _lines(found: Uses) -> Iterator[str]:
    by_symbol = sorted(found.uses, key=lambda use: use.symbol)
    for symbol, uses in groupby(by_symbol, key=lambda use: use.symbol):
        yield click.style(symbol, bold=True)
        for use in uses:
            yield f"  {one_line(use.path)}:{use.line}  {click.style(use.source, dim=True)}"
        yield ""
    files = plural(len({use.path for use in found.uses}), "file")
    total = f"{plural(len(found.uses), 'use')} of {found.package} in {files}"
    if found.method == "scip":
        yield f"{total}, from a SCIP index."
    else:
        yield f"{total}, from imports alone: {found.reason}."
        yield "Uses through re-exports, and methods on the package's types, are missing."
    yield from found.notes
