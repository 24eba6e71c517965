"""The type check of one side of the patch, over all its projects."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from codegenie.files import decode
from codegenie_node.manifest import manifests
from codegenie_node.scripts import Script
from codegenie_node.settings import InstallSettings, StepSettings, TypecheckSettings
from codegenie_node.toolchain import StepFailed
from codegenie_node.tree import Tree
from codegenie_node.typecheck.compiler import Compiler, pin_compilers
from codegenie_node.typecheck.launch import STATE_FOLDER, Launch, launch
from codegenie_node.typecheck.output import Diagnostic
from codegenie_node.typecheck.projects import Project, choose_projects, own_files

_MISSING_MODULE = re.compile(r"(?:Cannot find|declaration file for) module '([^']+)'")
_MAX_AT_ONCE = 4


@dataclass(frozen=True)
class Checked:
    projects: tuple[str, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    hiding: tuple[Diagnostic, ...] = ()
    files: frozenset[str] = frozenset()
    states: Mapping[str, bytes] = field(default_factory=dict)
    """The compiler's incremental state, by project."""


def compilers_of(tree: Tree) -> dict[str, Compiler]:
    return pin_compilers(tree.pristine, tree.tools.node.major)


def check(tree: Tree, states: Mapping[str, bytes]) -> Checked:
    """No projects in the result means no tsconfig or no tsc. Raises StepFailed or Substituted."""
    if not compilers_of(tree):
        return Checked()
    _prepare(tree)
    projects = _projects(tree)
    checked = _check_all(tree, projects, states)
    if tree.build_scripts and any(_may_be_generated(e, tree, projects) for e in checked.errors):
        # Until the module exists, all that comes from it is `any` and so goes unchecked.
        with suppress(StepFailed):
            tree.build()
        checked = _check_all(tree, _projects(tree), {})
    return checked


def _prepare(tree: Tree) -> None:
    try:
        tree.install()
    except StepFailed as failure:
        if not failure.is_type_error:
            raise
    settings = tree.context.settings[TypecheckSettings]
    if settings.prepare is not None:
        limit = tree.context.settings[InstallSettings].timeout_s
        step = StepSettings(env=settings.env, timeout_s=limit)
        tree.run_scripts([Script("", None, settings.prepare)], step, "prepare")


def _projects(tree: Tree) -> list[tuple[Project, Compiler]]:
    def read(path: str) -> str | None:
        content = tree.checkout.read(path)
        return None if content is None else decode(content)

    chosen = tree.context.settings[TypecheckSettings].projects
    compilers = compilers_of(tree)
    found = []
    for project in choose_projects(own_files(tree.snapshot), read, chosen):
        folder = posixpath.dirname(project.config.path)
        while folder and folder not in compilers:
            folder = posixpath.dirname(folder)
        # A package without a compiler of its own is checked with a sibling's.
        found.append((project, compilers.get(folder) or next(iter(compilers.values()))))
    return found


def _check_all(
    tree: Tree, projects: Sequence[tuple[Project, Compiler]], states: Mapping[str, bytes]
) -> Checked:
    def run(pair: tuple[Project, Compiler]) -> Launch:
        path = pair[0].config.path
        tree.context.progress(f"Type-checking {path} at the {tree.side}")
        return launch(tree, *pair, states.get(path))

    emitting = [pair for pair in projects if pair[0].emits]
    others = [pair for pair in projects if not pair[0].emits]
    with _output_removed(tree, emits=bool(emitting)):
        launches = list(map(run, emitting))
        pool = ThreadPoolExecutor(min(_MAX_AT_ONCE, os.cpu_count() or 1))
        try:
            launches += pool.map(run, others)
        finally:
            pool.shutdown(cancel_futures=True)
    names = [project.config.path for project, _ in emitting + others]
    return Checked(
        projects=tuple(names),
        # An error in a file that two projects share is one error.
        errors=tuple(dict.fromkeys(error for done in launches for error in done.errors)),
        hiding=tuple(dict.fromkeys(error for done in launches for error in done.hiding)),
        files=frozenset().union(*(done.files for done in launches)),
        states={name: done.state for name, done in zip(names, launches, strict=True) if done.state},
    )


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


def _may_be_generated(
    error: Diagnostic, tree: Tree, projects: Sequence[tuple[Project, Compiler]]
) -> bool:
    if error.code in ("TS5083", "TS6053"):  # a file that the tsconfig names
        return True
    missing = _MISSING_MODULE.search(error.message)
    if missing is None or "node_modules/" in (error.path or ""):
        return False
    own = [f"{manifest.name}/" for manifest in manifests(tree.snapshot)]
    aliases = [
        alias for project, _ in projects for alias in project.config.options.get("paths", ())
    ]
    return f"{missing[1]}/".startswith((".", "#", *own, *(a.partition("*")[0] for a in aliases)))
