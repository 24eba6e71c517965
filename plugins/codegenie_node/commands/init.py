"""`codegenie init`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import msgspec

from codegenie import CodegenieError, Snapshot, VerifyResult, ext
from codegenie_node.commands import init_advice
from codegenie_node.commands.init_file import settings_text, value_in
from codegenie_node.commands.init_trials import Trials
from codegenie_node.project.formats import parse_toml
from codegenie_node.project.manifest import MANIFEST


class InitProjectDocument(msgspec.Struct):
    path: str
    """Of its codegenie.toml, from the folder that was given."""
    toml: str
    settings: dict[str, Any]
    """Those that were added."""
    proposed: dict[str, Any]
    """Those that are only comments."""
    written: bool
    gate: ext.VerifyDocument


class InitDocument(ext.Versioned, kw_only=True):
    """The output of `init`."""

    passed: bool
    projects: list[InitProjectDocument]


@dataclass(frozen=True)
class _Found:
    document: InitProjectDocument
    result: VerifyResult


@click.command("init")
@ext.options.repo_argument
@click.option("--write", is_flag=True, help="Save it. An existing file keeps all its settings.")
@ext.options.set_option
@ext.options.jail_option
@ext.options.advisories_option
@ext.options.format_option()
def command(repo: Path, write: bool, output_format: str, **flags: Any) -> None:
    """Find what the project needs, try that on HEAD, and print a codegenie.toml.

    Exits with 0 if HEAD then passes the gate, and with 3 if not.
    """
    with ext.live_progress() as progress, ext.open_repository(repo) as repository:
        options = ext.GateOptions(progress=progress, **flags)
        found = list(_each_project(repository, options, write))
    passed = all(project.result.passed for project in found)
    documents = [project.document for project in found]
    if output_format == "json":
        ext.print_json(InitDocument(passed=passed, projects=documents))
    else:
        _print(found, write, bool(options.settings))
    raise SystemExit(0 if passed else 3)


def _each_project(
    repository: ext.Repository, options: ext.GateOptions, write: bool
) -> Iterator[_Found]:
    base = repository.snapshot("HEAD")
    exclude = ext.load_settings(base, options.settings)[ext.ScanSettings].exclude
    nested = ext.nested_projects([base], options.task, exclude)
    if MANIFEST not in base and not nested:
        raise CodegenieError(
            f"HEAD has no {MANIFEST} in {repository.project}.",
            "Pass the project's folder, or commit the project first.",
        )
    for folder in [""] * (MANIFEST in base) + nested:
        inner = [other.removeprefix(folder) for other in nested if other.startswith(folder)]
        own = (repository.within(folder), base.within(folder)) if folder else (repository, base)
        path = folder + ext.SETTINGS_FILE
        options.progress(f"Trying {folder or 'the project'} as it is")
        found = _find(*own, options, list(filter(None, inner)), path)
        if not folder and nested and ext.shows_nothing(found.result):
            continue
        if write:
            found.document.written = _save(repository.project, path, found.document.toml)
        yield found


def _find(
    repository: ext.Repository,
    base: Snapshot,
    options: ext.GateOptions,
    nested: Sequence[str],
    path: str,
) -> _Found:
    committed = base.text_or_none(ext.SETTINGS_FILE) or ""
    existing = _on_disk(repository.project / ext.SETTINGS_FILE) or committed
    if existing != committed:
        base = repository.edit(base, {ext.SETTINGS_FILE: existing.encode()}, "Add the settings")
    written = parse_toml(existing, path)
    trials = Trials(repository, base, options, nested, written)
    outcome = trials.best()
    entries = init_advice.entries(outcome, trials.typecheck_s)
    entries = [e for e in entries if value_in(written, e.setting) is None]
    document = InitProjectDocument(
        path=path,
        toml=settings_text(existing, list(init_advice.header(outcome.result.inferred)), entries),
        settings={entry.setting: entry.value for entry in entries if not entry.proposed},
        proposed={entry.setting: entry.value for entry in entries if entry.proposed},
        written=False,
        gate=ext.verify_document(outcome.result),
    )
    return _Found(document, outcome.result)


def _on_disk(path: Path) -> str:
    try:
        return ext.decode(path.read_bytes()) if path.is_file() and not path.is_symlink() else ""
    except OSError as error:
        raise CodegenieError(f"Can't read {path}: {error.strerror}.") from None


def _save(project: Path, name: str, text: str) -> bool:
    """Says whether the file has changed."""
    path = project / name
    remedy = "Run `codegenie init` without --write, and save what it prints."
    if path.resolve() != path:
        raise CodegenieError(f"{path} is behind a symbolic link, so it was not written.", remedy)
    if _on_disk(path) == text:
        return False
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise CodegenieError(f"Can't write {path}: {error.strerror}.", remedy) from None
    return True


def _print(found: Sequence[_Found], write: bool, overruled: bool) -> None:
    for project in found:
        document, name = project.document, ext.one_line(project.document.path)
        click.echo(f"\n{ext.verify_text(project.result)}", err=True)
        title = f"# {name}\n" if document.path != ext.SETTINGS_FILE or len(found) > 1 else ""
        ext.print_text(title + document.toml.removesuffix("\n"))
        can = "can pass" if project.result.passed else "can't pass yet"
        also = " and --set, which is not saved," if overruled else ""
        if document.written:
            action = f"Wrote {name}. Commit it: settings count only at the base."
        elif not document.settings and not document.proposed:
            action = "There is nothing to add."
        elif write:
            action = f"{name} needs no change. It counts once it is committed."
        else:
            action = "Save them with --write, and commit the file: settings count only at the base."
        click.echo(f"\nWith these settings{also} the project {can}. {action}", err=True)
