"""`codegenie baseline show|update|clear`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click
import msgspec

from codegenie import CodegenieError, ext
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.typecheck import baseline as stored
from codegenie_node.typecheck.checker import Diagnostic, Substituted, describe
from codegenie_node.typecheck.choice import compare_types, fall_back
from codegenie_node.typecheck.comparison import TypeComparison


class BaselineDocument(ext.Versioned, kw_only=True):
    """The output of `baseline show` and `baseline update`."""

    commit: str
    compilers: dict[str, str]
    projects: tuple[str, ...]
    errors: tuple[Diagnostic, ...]
    accepted: tuple[Diagnostic, ...]


class ClearedDocument(ext.Versioned, kw_only=True):
    """The output of `baseline clear`."""

    deleted: int


class _Accepted(msgspec.Struct):
    accepted: tuple[Diagnostic, ...]


_side_flags = ext.options.together(
    ext.options.side_options,
    ext.options.set_option,
    ext.options.jail_option,
    ext.options.format_option(),
)


@click.group("baseline")
def command() -> None:
    """Show, update or clear the type errors that are not held against a patch."""


@command.command()
@_side_flags
def show(repo: Path, output_format: str, **flags: Any) -> None:
    """List the base's errors, and those that a person has accepted."""
    with _comparison(repo, **flags) as types:
        baseline = types.baseline
    _print(repo, baseline, output_format, list_old=True)


@command.command()
@_side_flags
@click.option(
    "--from",
    "source",
    type=click.File("rb"),
    metavar="FILE",
    help="Accept the errors in this output of `baseline update --format json`, not the head's.",
)
def update(repo: Path, output_format: str, source: IO[bytes] | None, **flags: Any) -> None:
    """Accept the head's new errors, for patches to this base."""
    accepted = _read_accepted(source) if source else None
    with _comparison(repo, **flags) as types:
        if accepted is None:
            if types.head.hiding:
                raise CodegenieError(
                    "An error that keeps tsc from checking types can't be accepted:\n"
                    + _line(types.head.hiding[0]),
                    "Mend it first.",
                )
            accepted = tuple(types.introduced(()))
        baseline = msgspec.structs.replace(types.baseline, accepted=accepted)
        stored.save_baseline(types.baseline_file, baseline)
    _print(repo, baseline, output_format, list_old=False)


@command.command()
@ext.options.repo_argument
@ext.options.format_option()
def clear(repo: Path, output_format: str) -> None:
    """Delete every baseline, accepted errors included."""
    with ext.open_repository(repo) as repository:
        paths = stored.baseline_paths(repository.project)
    for path in paths:
        path.unlink(missing_ok=True)
    if output_format == "json":
        ext.print_json(ClearedDocument(deleted=len(paths)))
    else:
        ext.print_text(f"Deleted {ext.plural(len(paths), 'baseline')}.")


@contextmanager
def _comparison(
    repo: Path,
    base: str | None,
    head: str | None,
    patch: IO[bytes] | None,
    staged: bool,
    settings: Sequence[str],
    jail: str | None,
) -> Iterator[TypeComparison]:
    with ext.live_progress() as progress, ext.open_repository(repo) as repository:
        diff = patch.read(ext.MAX_PATCH_BYTES + 1) if patch else None
        before, after = ext.choose_sides(repository, base, head, diff, staged=staged)
        chosen = ext.GateOptions(settings=settings, jail=jail, progress=progress)
        with ext.gate_context(repository, before, after, chosen) as context:
            try:
                yield _usable(compare_types(context))
            except (StepFailed, Substituted) as failure:
                raise CodegenieError(
                    f"The type check could not run: {failure}.",
                    "`codegenie typecheck` says how to mend that.",
                ) from None


def _usable(types: TypeComparison) -> TypeComparison:
    try:
        _ = types.baseline
    except (StepFailed, Substituted) as problem:
        return _usable(other) if (other := fall_back(types, problem)) else types
    return types


def _read_accepted(source: IO[bytes]) -> tuple[Diagnostic, ...]:
    try:
        text = ext.decode(source.read(stored.MAX_BASELINE_BYTES))
        return msgspec.json.decode(text, type=_Accepted).accepted
    except (msgspec.MsgspecError, RecursionError) as error:
        raise CodegenieError(
            f"{source.name} holds no accepted errors: {error}.",
            "Make it with `codegenie baseline update --format json`.",
        ) from None


def _print(repo: Path, baseline: stored.Baseline, output_format: str, *, list_old: bool) -> None:
    path = stored.baseline_path(repo.resolve(), baseline.commit)
    if output_format == "json":
        ext.print_json(ext.document_from(BaselineDocument, baseline))
        return
    ext.print_text(
        f"Baseline of {baseline.commit[:10]}, {ext.one_line(describe(baseline.compilers))}: {path}"
    )
    ext.print_text(f"{ext.plural(len(baseline.errors), 'error')} at the base")
    for error in baseline.errors if list_old else ():
        ext.print_text(f"  {_line(error)}")
    ext.print_text(f"{ext.plural(len(baseline.accepted), 'error')} accepted")
    for error in baseline.accepted:
        ext.print_text(f"  {_line(error)}")


def _line(error: Diagnostic) -> str:
    where = f"{error.path}:{error.line}  " if error.path else ""
    return ext.one_line(f"{where}{error.code}  {error.message.splitlines()[0]}")
