"""The type check of one side of the patch, over all its projects."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from codegenie.ext import changes_between
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.files import own_files, typescript_sources
from codegenie_node.project.manifest import manifests
from codegenie_node.project.tsconfig import load_tsconfig
from codegenie_node.project.tsconfig.choose import Project, choose_projects
from codegenie_node.runtime.tree import Tree
from codegenie_node.settings import TypecheckSettings
from codegenie_node.typecheck.compiler import Compiler, pin_compilers
from codegenie_node.typecheck.launch import OUTPUT_ERRORS, STATE_FOLDER, Launch, launch
from codegenie_node.typecheck.output import Diagnostic

_MISSING_MODULE = re.compile(r"(?:Cannot find|declaration file for) module '([^']+)'")
_MISSING_FILE = ("TS5083", "TS6053")
_MAX_AT_ONCE = 4


Pair = tuple[Project, Compiler]


@dataclass(frozen=True)
class Checked:
    projects: tuple[str, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    hiding: tuple[Diagnostic, ...] = ()
    misconfigured: Mapping[str, tuple[Diagnostic, ...]] = field(default_factory=dict)
    """Projects that tsc refuses, with its errors. Their sources were checked another way."""
    files: frozenset[str] = frozenset()
    states: Mapping[str, bytes] = field(default_factory=dict)
    """The compiler's incremental state, by project."""
    needs_build: bool = False


def compilers_of(tree: Tree) -> dict[str, Compiler]:
    return pin_compilers(tree.pristine, tree.tools.node.major)


def check(tree: Tree, states: Mapping[str, bytes], *, needs_build: bool = False) -> Checked:
    """No projects in the result means no tsconfig or no tsc. Raises StepFailed or Substituted."""
    if not compilers_of(tree):
        return Checked()
    _prepare(tree)
    launches: dict[str, Launch] = {}
    if not needs_build:
        projects = _projects(tree)
        launches = _launch_all(tree, projects, states)
        waiting = any(_lacks_output(done, tree, projects) for done in launches.values())
        needs_build = waiting and bool(tree.build_scripts)
    if needs_build:
        # Until a module exists, all that comes from it is `any` and so goes unchecked.
        with suppress(StepFailed):
            tree.build()
        launches = _launch_all(tree, _projects(tree), {} if launches else states)
    misconfigured = _work_around(tree, launches, states)
    done = launches.values()
    return Checked(
        projects=tuple(launches),
        # An error in a file that two projects share is one error.
        errors=tuple(dict.fromkeys(error for one in done for error in one.errors)),
        hiding=tuple(dict.fromkeys(error for one in done for error in one.hiding)),
        misconfigured=misconfigured,
        files=frozenset().union(*(one.files for one in done)),
        states={path: one.state for path, one in launches.items() if one.state},
        needs_build=needs_build,
    )


def _work_around(
    tree: Tree, launches: dict[str, Launch], states: Mapping[str, bytes]
) -> dict[str, tuple[Diagnostic, ...]]:
    """Replace, in `launches`, projects that tsc refuses, and return the errors of those.

    Many a tsconfig.json serves only the editor, while the build uses one that extends it.
    """
    refused: dict[str, Launch] = {}
    while more := {p: one for p, one in launches.items() if one.refused and p not in refused}:
        refused |= more
        stand_ins = [pair for pair in _projects(tree, refused) if _path(pair) not in launches]
        launches |= _launch_all(tree, stand_ins, states)
    covered = frozenset().union(*(one.files for one in launches.values() if not one.hiding))
    changed = {change.new for change in changes_between(tree.context.base, tree.snapshot)}
    replaced = {}
    for path, one in refused.items():
        sources = {p for p in typescript_sources(one.files) if p in tree.snapshot}
        if sources & covered and not (sources - covered) & changed:
            del launches[path]
            replaced[path] = one.errors
        elif all(error.code in OUTPUT_ERRORS for error in one.errors):
            pair = _pair(
                tree, Project(load_tsconfig(path, tree.checkout.text_or_none), emits=False)
            )
            launches |= _launch_all(tree, [pair], {}, lenient=True)
            replaced[path] = one.errors
    return replaced


def _prepare(tree: Tree) -> None:
    try:
        tree.install()
    except StepFailed as failure:
        if not failure.is_type_error:
            raise
    tree.prepare_types()


def _projects(tree: Tree, unusable: Collection[str] = ()) -> list[Pair]:
    chosen = tree.context.settings[TypecheckSettings].projects
    found = choose_projects(own_files(tree.snapshot), tree.checkout.text_or_none, chosen, unusable)
    return [_pair(tree, project) for project in found]


def _pair(tree: Tree, project: Project) -> Pair:
    compilers = compilers_of(tree)
    folder = posixpath.dirname(project.config.path)
    while folder and folder not in compilers:
        folder = posixpath.dirname(folder)
    # A package without a compiler of its own is checked with a sibling's.
    return project, compilers.get(folder) or next(iter(compilers.values()))


def _path(pair: Pair) -> str:
    return pair[0].config.path


def _launch_all(
    tree: Tree, projects: Sequence[Pair], states: Mapping[str, bytes], *, lenient: bool = False
) -> dict[str, Launch]:
    def run(pair: Pair) -> tuple[str, Launch]:
        tree.context.progress(f"Type-checking {_path(pair)} at the {tree.side}")
        return _path(pair), launch(tree, *pair, states.get(_path(pair)), lenient=lenient)

    emitting = [pair for pair in projects if pair[0].emits]
    with _output_removed(tree, emits=bool(emitting)):
        launches = dict(map(run, emitting))
        pool = ThreadPoolExecutor(min(_MAX_AT_ONCE, os.cpu_count() or 1))
        try:
            return launches | dict(pool.map(run, (p for p in projects if not p[0].emits)))
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _output_removed(tree: Tree, *, emits: bool) -> Iterator[None]:
    """Keep what tsc writes from the build and the tests."""
    checkout = tree.checkout
    checkout.clear(STATE_FOLDER).mkdir()
    existing = set(checkout.written_since(0, dependencies=False)) if emits else set()
    mark = checkout.mark() if emits else 0
    try:
        yield
    finally:
        checkout.clear(STATE_FOLDER)
        if emits:
            written = set(checkout.written_since(mark, dependencies=False))
            for path in written - existing:
                folder = checkout.clear(path).parent
                with suppress(OSError):
                    os.removedirs(folder)
            checkout.restore(written.__contains__)


def _lacks_output(done: Launch, tree: Tree, projects: Sequence[Pair]) -> bool:
    """Whether an error is about something of the project's own that a build may generate."""
    own = [f"{manifest.name}/" for manifest in manifests(tree.snapshot)]
    aliases = [alias for pair in projects for alias in pair[0].config.options.get("paths", ())]
    local = (".", "#", *own, *(alias.partition("*")[0] for alias in aliases))
    for error in done.errors:
        missing = _MISSING_MODULE.search(error.message)
        lacking = error.code in _MISSING_FILE or (missing and f"{missing[1]}/".startswith(local))
        if lacking and "node_modules/" not in (error.path or ""):
            return True
    return False
