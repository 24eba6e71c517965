"""The project's own tsc, over all its tsconfig files."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from codegenie.ext import changes_between
from codegenie_node.managers.download import Downloaded
from codegenie_node.project.files import own_files, typescript_sources
from codegenie_node.project.manifest import manifests
from codegenie_node.project.tsconfig import load_tsconfig
from codegenie_node.project.tsconfig.choose import TsProject, choose_projects
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.runtime.writes import moment, written_since
from codegenie_node.settings import TypecheckSettings
from codegenie_node.typecheck.checker import Checked, Checker, Diagnostic
from codegenie_node.typecheck.compiler import Compiler, check_pin, compilers_of
from codegenie_node.typecheck.launch import OUTPUT_ERRORS, STATE_FOLDER, TscRun, launch

_MISSING_MODULE = re.compile(r"(?:Cannot find|declaration file for) module '([^']+)'")
_MISSING_FILE = ("TS5083", "TS6053")
_MAX_AT_ONCE = 4


class Tsc(Checker):
    name = "tsc"

    def versions(self, downloaded: Downloaded) -> dict[str, str]:
        return {compiler.digest: compiler.version for compiler in compilers_of(downloaded).values()}

    def verify(self, sandbox: Sandbox) -> None:
        for compiler in compilers_of(sandbox.downloaded).values():
            check_pin(compiler, sandbox)

    def keeps_state(self, downloaded: Downloaded) -> bool:
        compilers = compilers_of(downloaded).values()
        return bool(compilers) and all(compiler.keeps_state for compiler in compilers)

    def check(self, sandbox: Sandbox, states: Mapping[str, bytes], *, can_build: bool) -> Checked:
        projects = _projects(sandbox)
        launches = _launch_all(sandbox, projects, states)
        if can_build and any(_lacks_output(done, sandbox, projects) for done in launches.values()):
            return Checked(needs_build=True)
        misconfigured = _work_around(sandbox, launches, states)
        every = launches.values()
        return Checked(
            projects=tuple(launches),
            # An error in a file that two projects share is one error.
            errors=tuple(dict.fromkeys(error for done in every for error in done.errors)),
            hiding=tuple(dict.fromkeys(error for done in every for error in done.hiding)),
            misconfigured=misconfigured,
            files=frozenset().union(*(done.files for done in every)),
            states={path: done.state for path, done in launches.items() if done.state},
        )


def _work_around(
    sandbox: Sandbox, launches: dict[str, TscRun], states: Mapping[str, bytes]
) -> dict[str, tuple[Diagnostic, ...]]:
    """Replace, in `launches`, projects that tsc refuses, and return the errors of those.

    Many a tsconfig.json serves only the editor, while the build uses one that extends it.
    """
    refused: dict[str, TscRun] = {}
    while more := {p: done for p, done in launches.items() if done.refused and p not in refused}:
        refused |= more
        stand_ins = [p for p in _projects(sandbox, refused) if p.config.path not in launches]
        launches |= _launch_all(sandbox, stand_ins, states)
    covered = frozenset().union(*(done.files for done in launches.values() if not done.hiding))
    changed = {change.new for change in changes_between(sandbox.context.base, sandbox.snapshot)}
    replaced = {}
    for path, done in refused.items():
        sources = {p for p in typescript_sources(done.files) if p in sandbox.snapshot}
        if sources & covered and not (sources - covered) & changed:
            del launches[path]
            replaced[path] = done.errors
        elif all(error.code in OUTPUT_ERRORS for error in done.errors):
            project = TsProject(load_tsconfig(path, sandbox.text_or_none), emits=False)
            launches |= _launch_all(sandbox, [project], {}, lenient=True)
            replaced[path] = done.errors
    return replaced


def _projects(sandbox: Sandbox, unusable: Collection[str] = ()) -> list[TsProject]:
    chosen = sandbox.context.settings[TypecheckSettings].projects
    read = sandbox.text_or_none
    return choose_projects(own_files(sandbox.snapshot), read, chosen, unusable)


def _compiler_for(sandbox: Sandbox, tsconfig: str) -> Compiler:
    compilers = compilers_of(sandbox.downloaded)
    folder = posixpath.dirname(tsconfig)
    while folder and folder not in compilers:
        folder = posixpath.dirname(folder)
    # A package without a compiler of its own is checked with a sibling's.
    return compilers.get(folder) or next(iter(compilers.values()))


def _launch_all(
    sandbox: Sandbox,
    projects: list[TsProject],
    states: Mapping[str, bytes],
    *,
    lenient: bool = False,
) -> dict[str, TscRun]:
    def run(project: TsProject) -> tuple[str, TscRun]:
        path = project.config.path
        sandbox.context.progress(f"Type-checking {path} at the {sandbox.side}")
        compiler = _compiler_for(sandbox, path)
        return path, launch(sandbox, project, compiler, states.get(path), lenient=lenient)

    emitting = [project for project in projects if project.emits]
    with _output_removed(sandbox, emits=bool(emitting)):
        launches = dict(map(run, emitting))
        pool = ThreadPoolExecutor(min(_MAX_AT_ONCE, os.cpu_count() or 1))
        try:
            return launches | dict(pool.map(run, (p for p in projects if not p.emits)))
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _output_removed(sandbox: Sandbox, *, emits: bool) -> Iterator[None]:
    """Keep what tsc writes from the build and the tests."""
    checkout = sandbox.checkout
    checkout.clear(STATE_FOLDER).mkdir()
    existing = set(written_since(checkout, 0, dependencies=False)) if emits else set()
    mark = moment(checkout) if emits else 0
    try:
        yield
    finally:
        checkout.clear(STATE_FOLDER)
        if emits:
            written = set(written_since(checkout, mark, dependencies=False))
            for path in written - existing:
                folder = checkout.clear(path).parent
                with suppress(OSError):
                    os.removedirs(folder)
            checkout.restore(written.__contains__)


def _lacks_output(done: TscRun, sandbox: Sandbox, projects: list[TsProject]) -> bool:
    """Whether an error is about something of the project's own that a build may generate."""
    own = [f"{manifest.name}/" for manifest in manifests(sandbox.snapshot)]
    aliases = [alias for project in projects for alias in project.config.options.get("paths", ())]
    local = (".", "#", *own, *(alias.partition("*")[0] for alias in aliases))
    for error in done.errors:
        missing = _MISSING_MODULE.search(error.message)
        lacking = error.code in _MISSING_FILE or (missing and f"{missing[1]}/".startswith(local))
        if lacking and "node_modules/" not in (error.path or ""):
            return True
    return False
