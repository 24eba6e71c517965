"""`codegenie uses PACKAGE`."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import click

from codegenie import CodegenieError, ext
from codegenie_node.impact.uses.find import find_uses, uses_from_imports
from codegenie_node.runtime.side import plain_sides
from codegenie_node.source.uses import Method, PackageUse, Uses


class UsesDocument(ext.Versioned, kw_only=True):
    """The output of `uses`."""

    package: str
    method: Method
    reason: str | None
    uses: tuple[PackageUse, ...]
    notes: tuple[str, ...]


@click.command("uses")
@click.argument("package")
@ext.options.repo_argument
@ext.options.set_option
@ext.options.jail_option
@ext.options.format_option()
def command(
    package: str, repo: Path, settings: Sequence[str], jail: str | None, output_format: str
) -> None:
    """List where the working tree uses a package, by symbol, file and line."""
    with ext.live_progress() as progress, ext.open_repository(repo) as repository:
        chosen = ext.GateOptions(settings=settings, jail=jail, progress=progress)
        found = _find(repository, package, chosen)
    if output_format == "json":
        ext.print_json(ext.document_from(UsesDocument, found))
    else:
        ext.print_text("\n".join(_lines(found)))


def _find(repository: ext.Repository, package: str, chosen: ext.GateOptions) -> Uses:
    head = repository.working_tree()
    try:
        ext.select_jail(chosen.jail)
    except CodegenieError as error:
        return uses_from_imports(head, package, error.problem)
    with ext.gate_context(repository, repository.snapshot("HEAD"), head, chosen) as context:
        return find_uses(context.shared(plain_sides).head, package)


def _lines(found: Uses) -> Iterator[str]:
    by_symbol = sorted(found.uses, key=lambda use: use.symbol)
    for symbol, uses in groupby(by_symbol, key=lambda use: use.symbol):
        yield click.style(symbol, bold=True)
        for use in uses:
            yield f"  {ext.one_line(use.path)}:{use.line}  {click.style(use.source, dim=True)}"
        yield ""
    files = ext.plural(len({use.path for use in found.uses}), "file")
    total = f"{ext.plural(len(found.uses), 'use')} of {found.package} in {files}"
    if found.method == "scip":
        yield f"{total}, from a SCIP index."
    else:
        yield f"{total}, from imports alone: {found.reason}."
        yield "Uses through re-exports, and methods on the package's types, are missing."
    yield from found.notes
