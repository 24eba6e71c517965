"""One checker's runs over all its tsconfig files, and the ways round those that it refuses."""

import os
import re
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

from codegenie.ext import changes_between, cores, work_for
from codegenie_node.project.files import typescript_sources
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import COMPONENTS
from codegenie_node.project.tsconfig import TsConfig, load_tsconfig
from codegenie_node.project.tsconfig.choose import TsProject
from codegenie_node.project.walk import reach
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.runtime.writes import moment, written_since
from codegenie_node.typecheck.checker import Checked, Diagnostic
from codegenie_node.typecheck.launch import OUTPUT_ERRORS, STATE_FOLDER, TscRun
from codegenie_node.typecheck.scope import Scope

Run = Callable[[TsProject, bool], TscRun]
"""Checks one project. The flag overrules the options behind OUTPUT_ERRORS."""

_MISSING_MODULE = re.compile(r"(?:Cannot find|declaration file for) module '([^']+)'")
_MISSING_FILE = ("TS5083", "TS6053")
_MAX_AT_ONCE = 4


def check_projects(
    sandbox: Sandbox,
    scope: Scope,
    takes: Callable[[TsConfig], bool],
    run: Run,
    *,
    can_build: bool,
    emits: bool = True,
) -> Checked:
    """With `emits`, another checker's project also runs where one of these needs its output."""

    def own(unusable: Collection[str]) -> list[TsProject]:
        return [project for project in scope.projects(sandbox, unusable) if takes(project.config)]

    listed = {project.config.path: project for project in scope.projects(sandbox)}
    taken = [path for path, project in listed.items() if takes(project.config)]
    needed = reach(taken, lambda p: listed[p].config.references if emits and p in listed else ())
    projects = [p for path, p in listed.items() if path in taken or (path in needed and p.emits)]
    launches = {p: done for p, done in _run_all(sandbox, projects, run).items() if p in taken}
    if can_build and any(_lacks_output(done, sandbox, projects) for done in launches.values()):
        return Checked(needs_build=True)
    misconfigured = _work_around(sandbox, launches, own, run)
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
    sandbox: Sandbox,
    launches: dict[str, TscRun],
    projects_without: Callable[[Collection[str]], list[TsProject]],
    run: Run,
) -> dict[str, tuple[Diagnostic, ...]]:
    """Replace, in `launches`, projects that are refused, and return the errors of those.

    Many a tsconfig.json serves only the editor, while the build uses one that extends it.
    """
    refused: dict[str, TscRun] = {}
    while more := {p: done for p, done in launches.items() if done.refused and p not in refused}:
        refused |= more
        stand_ins = [p for p in projects_without(refused) if p.config.path not in launches]
        launches |= _run_all(sandbox, stand_ins, run)
    covered = frozenset().union(*(done.files for done in launches.values() if not done.hiding))
    changed = {change.new for change in changes_between(sandbox.context.base, sandbox.snapshot)}
    replaced = {}
    for path, done in refused.items():
        components = [p for p in done.files if p.endswith(COMPONENTS)]
        sources = {p for p in typescript_sources(done.files) + components if p in sandbox.snapshot}
        if sources & covered and not (sources - covered) & changed:
            del launches[path]
            replaced[path] = done.errors
        elif all(error.code in OUTPUT_ERRORS for error in done.errors):
            project = TsProject(load_tsconfig(path, sandbox.text_or_none), emits=False)
            launches |= _run_all(sandbox, [project], run, lenient=True)
            replaced[path] = done.errors
    return replaced


def _run_all(
    sandbox: Sandbox, projects: list[TsProject], run: Run, *, lenient: bool = False
) -> dict[str, TscRun]:
    def check(project: TsProject) -> tuple[str, TscRun]:
        path = project.config.path
        sandbox.context.progress(f"Type-checking {path} at the {sandbox.side}")
        return path, run(project, lenient)

    emitting = [project for project in projects if project.emits]
    with _output_removed(sandbox, emits=bool(emitting)):
        launches = dict(map(check, emitting))
        start = partial(work_for, threading.current_thread())
        pool = ThreadPoolExecutor(min(_MAX_AT_ONCE, cores()), initializer=start)
        try:
            return launches | dict(pool.map(check, (p for p in projects if not p.emits)))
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
