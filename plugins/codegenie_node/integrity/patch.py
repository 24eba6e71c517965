"""The two sides of a patch, what the rules ask about its files, and what they report."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from codegenie import Change, Snapshot
from codegenie_node.integrity.side import SourceSide, is_installed
from codegenie_node.project.bundled import is_bundle
from codegenie_node.project.manifest import Manifest
from codegenie_node.project.paths import (
    COMPONENTS,
    JAVASCRIPT,
    TYPESCRIPT,
    is_declaration,
    is_test_path,
    is_within,
    join,
)
from codegenie_node.project.walk import reach
from codegenie_node.source import syntax

T = TypeVar("T")

_BUNDLE = re.compile(r"(^|/)(dist|vendor)/.*js$|\.min\.js$")
_TOOL_CONFIG = re.compile(r"(^|/)(\.[^/]*rc|[^/]*\.(config|conf|setup))\.[^/]*$")
_TEST_SUPPORT = re.compile(r"(^|/)(_*(tests?|testing)[-_]?(utils?|helpers?)?_*|fixtures|mocks)[/.]")
_ROUTE = re.compile(r"(^|/)(src/(routes|pages)|app/pages)/|^pages/")
_SUSPECT = re.compile(r"@ts-|[:<,=]\s*any\b|\bas (any|never|unknown)\b")
_DECLARES_TESTS = re.compile(r"^\s*(describe|it|test)\b[.\w]*\(", re.MULTILINE)


class Fault(NamedTuple):
    message: str
    path: str
    line: int | None = None


Faults = Iterator[Fault]


def listing(names: list[str], limit: int = 3) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def is_test_code(path: str) -> bool:
    """Whether the path names a test, or a helper, mock or fixture for tests."""
    return is_test_path(path) or _TEST_SUPPORT.search(path) is not None


class Patch:
    def __init__(
        self, base: Snapshot, head: Snapshot, changes: Iterable[Change], chosen: Sequence[str] = ()
    ) -> None:
        self.base, self.head = SourceSide(base, chosen), SourceSide(head, chosen)
        self.all_changes = tuple(changes)
        """Those outside the project's folder too."""
        self.changes = _paired([c for c in self.all_changes if not _is_outside(c)])
        self._moves = {change.old: change.new for change in self.changes if change.old}
        self._results: dict[object, Any] = {}

    def once(self, analyse: Callable[["Patch"], T]) -> T:
        """`analyse(self)`, worked out once for all the rules that ask."""
        if analyse not in self._results:
            self._results[analyse] = analyse(self)
        return self._results[analyse]  # type: ignore[no-any-return]

    def moved(self, path: str) -> str | None:
        """Where a file of the base is at the head. None if it was deleted."""
        return self._moves.get(path, path)

    def touches(self, *endings: str) -> bool:
        """Whether a changed path has one of these endings."""
        paths = (path for change in self.all_changes for path in (change.old, change.new))
        return any(path and path.endswith(endings) for path in paths)

    @cached_property
    def moves_files(self) -> bool:
        return any(change.old and change.old != change.new for change in self.changes)

    @cached_property
    def code(self) -> tuple[Change, ...]:
        """Changes to code that people write. A side that is no such code is None."""
        found = [
            Change(_if_written(self.base, change.old), _if_written(self.head, change.new))
            for change in self.changes
            if not self._is_of_a_bundle(change)
        ]
        self.base.snapshot.preload(change.old for change in found if change.old)
        self.head.snapshot.preload(change.new for change in found if change.new)
        return tuple(change for change in found if change.old or change.new)

    def _is_of_a_bundle(self, change: Change) -> bool:
        """By the base, so that a patch can't pass its source off as one. A test may quote one."""
        if change.old is None or change.new not in (None, change.old):
            return False
        return not is_test_code(change.old) and is_bundle(self.base.snapshot, change.old)

    @cached_property
    def production(self) -> tuple[Change, ...]:
        """Changes to code that is not for tests, whatever its name suggests."""
        paths = {path for change in self.code for path in (change.old, change.new) if path}
        used = {path for path in paths if not is_test_code(path)}
        suspects = {change.new for change in self.code if change.new} - used
        used |= set(filter(self._is_shipped, suspects))

        def loaded_suspects(path: str) -> set[str]:
            counts = suspects and path in self.head and not _TOOL_CONFIG.search(path)
            return suspects.intersection(self.head.imported_files(path) if counts else ())

        used = reach(used, loaded_suspects)
        return tuple(
            Change(c.old if c.old in used else None, c.new if c.new in used else None)
            for c in self.code
            if c.old in used or c.new in used
        )

    @cached_property
    def components(self) -> tuple[Change, ...]:
        """Changes to Vue, Svelte and Astro components, apart from those of tests."""

        def own(path: str | None) -> str | None:
            is_component = path and path.endswith(COMPONENTS) and not is_installed(path)
            # A route may well be called `test`.
            is_for_tests = path and is_test_code(path) and not _ROUTE.search(path)
            return path if is_component and not is_for_tests else None

        found = (Change(own(change.old), own(change.new)) for change in self.changes)
        return tuple(change for change in found if change.old or change.new)

    @property
    def shipped(self) -> tuple[Change, ...]:
        """All that the type check is to cover."""
        return self.production + self.components

    def _is_shipped(self, path: str) -> bool:
        """Whether a file with a test's name is an entry point, or imported by unchanged source."""
        head, text = self.head, self.head.text(path)
        # The search reads every source, so it is kept for files that could break a rule.
        if _DECLARES_TESTS.search(text) or not _SUSPECT.search(text):
            return False
        for manifest in head.manifests.values():
            main = manifest.data.get("main")
            if isinstance(main, str) and head.source_of(join(manifest.folder, main)) == path:
                return not is_test_code(manifest.path)
        others = (p for p in head.sources if not is_test_code(p) and not _TOOL_CONFIG.search(p))
        return path in self.base and any(head.importers(path, others))

    def manifest_pairs(self) -> Iterator[tuple[Manifest, Manifest | None]]:
        """Each package of the base, with what it is at the head."""
        for path, old in self.base.manifests.items():
            new = self.head.manifests.get(path) or self.head.manifests.get(self.moved(path) or "")
            yield old, new or self.head.workspaces.get(old.name or "")


def _is_outside(change: Change) -> bool:
    return all(path is None or path.startswith("../") for path in (change.old, change.new))


def _if_written(side: SourceSide, path: str | None) -> str | None:
    if not path or not path.endswith(syntax.SOURCE) or is_installed(path) or _BUNDLE.search(path):
        return None
    built = path.endswith(JAVASCRIPT) or is_declaration(path)
    if built and any(is_within(path, output) for output, _ in side.outputs):
        return None
    return path


def _paired(changes: list[Change]) -> tuple[Change, ...]:
    """Git misses a rename where much changed. A file that keeps its name is the same file."""

    def name(path: str) -> str:
        return posixpath.basename(syntax.without_extension(path))

    added: dict[str, list[str]] = {}
    for change in changes:
        path = change.new
        if path and not change.old and path.endswith(syntax.SOURCE) and not is_declaration(path):
            added.setdefault(name(path), []).append(path)
    moves: dict[str, str] = {}
    for old in (c.old for c in changes if c.old and not c.new):
        if not old.endswith(syntax.SOURCE) or is_declaration(old):
            continue
        rivals = added.get(name(old), [])
        beside = [p for p in rivals if posixpath.dirname(p) == posixpath.dirname(old)]
        alike = [p for p in rivals if p.endswith(TYPESCRIPT) == old.endswith(TYPESCRIPT)]
        if len(fitting := beside or (alike if name(old) != "index" else [])) == 1:
            moves[old] = fitting[0]
            rivals.remove(fitting[0])
    taken = set(moves.values())
    return tuple(
        Change(change.old, moves.get(change.old or "", change.new))
        for change in changes
        if change.old or change.new not in taken
    )
