"""The files that turn the head into the head with the base's tests."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, partial
from typing import NamedTuple

from codegenie import Change
from codegenie_node.impact.bent import harness
from codegenie_node.impact.bent.detection import variables_in
from codegenie_node.impact.bent.edits import Edits, declares_tests
from codegenie_node.impact.bent.migration import MAX_LINES, Migration
from codegenie_node.impact.bent.own_uses import OwnUses
from codegenie_node.impact.bent.version import Version
from codegenie_node.impact.moved import Moved
from codegenie_node.integrity.patch import is_test_code
from codegenie_node.integrity.side import SourceSide
from codegenie_node.source import syntax
from codegenie_node.source.graph import ImportGraph
from codegenie_node.source.usage import Use, uses_in
from codegenie_node.testrun.machinery import runner_changed

Files = dict[str, bytes | None]
_SNAPSHOT_FORM = re.compile(r"\A// \w+ Snapshot v.*|\b(Object|Array) (?=[{\[])|\\+(?=\")")
_MOCKED = re.compile(r"(?:^|/)__mocks__/(.*)")
_EXPORTS = re.compile(r"\bexports?\b")


class Mend(NamedTuple):
    """A new place where the tests get something else than a package's own code."""

    path: str
    line: int | None
    moved: Moved


class OldTests:
    def __init__(self, edits: Edits) -> None:
        self._edits, self._impact = edits, edits.impact
        self._base, self._head = edits.patch.base, edits.patch.head
        self.exact: Files = {}
        """As the base has them."""
        self.migrations: dict[str, Migration] = {}
        self.mends: list[Mend] = []
        for change in edits.tests:
            self._undo(change)
        for change in edits.setup:
            if self._meddles(change.old, change.new):
                self._undo(change, is_setup=True)
        self._undo_settings()

    @cached_property
    def migrated(self) -> Files:
        """With the edits that only follow a package's new API. Empty if that is all of them."""
        texts = {path: migration.text for path, migration in self.migrations.items()}
        files = self.exact | {p: t.encode() for p, t in texts.items() if t != self._base.text(p)}
        return {p: c for p, c in files.items() if p not in texts or texts[p] != self._head.text(p)}

    @cached_property
    def new_tests(self) -> Files:
        """They go, since they may need the head's helpers, and would fail the whole script."""
        scripts = " ".join(s for m in self._head.manifests.values() for s in m.scripts.values())
        added = (change.new for change in self._edits.tests if change.new and not change.old)
        tests = (path for path in added if declares_tests(self._head, path))
        return {path: None for path in tests if posixpath.basename(path) not in scripts}

    def _undo(self, change: Change, *, is_setup: bool = False) -> None:
        old, new = change.old, change.new
        if old and new and self._means_the_same(old, new):
            return
        mends = self._new_mends(old, new) if new else []
        self.mends += mends
        if old and not (new is None and self._lost_its_subject(old)):
            self.exact[old] = self._base.snapshot.read(old)
            if new and self._is_code(self._base, old) and self._is_code(self._head, new):
                self.migrations[old] = self._migration(old, new)
        elif new and (mends or is_setup or self._only_acts_on_a_package(new)):
            self.exact[new] = None if _MOCKED.search(new) else b""

    def _migration(self, old: str, new: str) -> Migration:
        def at_head(specifier: str) -> str | None:
            path = self._base.resolve(old, specifier)
            return path and self._edits.patch.moved(path)

        before = Version(self._own(self._base, old), at_head)
        after = Version(self._own(self._head, new), partial(self._head.resolve, new))
        return Migration(before, after, new_runner=self._new_runner)

    def _means_the_same(self, old: str, new: str) -> bool:
        """A new runner may print the same snapshots in another form."""
        if self._base.snapshot.blob(old) == self._head.snapshot.blob(new):
            return True
        texts = (
            _SNAPSHOT_FORM.sub("", text) for text in (self._base.text(old), self._head.text(new))
        )
        is_snapshot = old.endswith(".snap") or "InlineSnapshot" in self._base.text(old)
        return is_snapshot and self._new_runner and len(set(texts)) == 1

    def _lost_its_subject(self, test: str) -> bool:
        """`integrity` decides whether a test may go with its code."""
        files = self._base.imported_files(test) if self._is_code(self._base, test) else ()
        return any(Change(path, None) in self._edits.source for path in files)

    def _meddles(self, old: str | None, new: str | None) -> bool:
        if harness.newly_eases(self._base.text(old), self._head.text(new), self._new_variables):
            return True
        added = {change.new for change in self._edits.source if not change.old}
        loaded = self._head.imported_files(new) if new and self._is_code(self._head, new) else ()
        return any(map(self._touches_a_package, [new or "", *filter(added.__contains__, loaded)]))

    def _only_acts_on_a_package(self, path: str) -> bool:
        """Where all tests share a process, a new one can configure a package for the others."""
        return self._touches_a_package(path) and not _EXPORTS.search(self._head.text(path))

    def _touches_a_package(self, path: str) -> bool:
        named = self._own(self._head, path).specifiers if self._is_code(self._head, path) else {}
        return any(moved.production for moved in named.values())

    def _new_mends(self, old: str | None, new: str) -> list[Mend]:
        mocked = _MOCKED.search(syntax.without_extension(new))
        if mocked and not old and (moved := self._moved(new, syntax.package_name(mocked[1]) or "")):
            return [Mend(new, None, moved)]
        if not self._is_code(self._head, new):
            return []
        before = self._own(self._base, old).mends if old and self._is_code(self._base, old) else {}
        return self._beyond(before.items(), self._own(self._head, new).mends.items(), old, new)

    def _beyond(
        self,
        before: Iterable[tuple[int, Moved]],
        after: Iterable[tuple[int, Moved]],
        old: str | None,
        new: str,
    ) -> list[Mend]:
        before, after = list(before), list(after)
        more = Counter(moved for _, moved in after) - Counter(moved for _, moved in before)
        known, rows = set(self._base.text(old).split("\n")), self._head.text(new).split("\n")
        return [
            Mend(new, n, moved) for n, moved in after if more[moved] and rows[n - 1] not in known
        ]

    def _undo_settings(self) -> None:
        for old, new in ((c.old, c.new) for c in self._edits.runner_settings if c.new):
            eases = harness.newly_eases(
                self._base.text(old), self._head.text(new), self._new_variables
            )
            if self._redirects(old, new) or eases:
                self.exact[new] = self._base.snapshot.read(old) if old else None
        for before, after in self._edits.patch.manifest_pairs():
            if after and any(before.data.get(k) != after.data.get(k) for k in harness.KEYS):
                redirects = self._redirects(before.path, after.path)
                variables = self._new_variables
                if text := harness.manifest_as_before(
                    before, after, variables, redirects=redirects
                ):
                    self.exact[after.path] = text

    def _redirects(self, old: str | None, new: str) -> bool:
        before, after = (
            harness.redirections(new, text, lambda name: self._moved(new, name))
            for text in (self._base.text(old), self._head.text(new))
        )
        self.mends += (found := self._beyond(before, after, old, new))
        return bool(found)

    def _own(self, side: SourceSide, path: str) -> OwnUses:
        uses = self._uses_at_base if side is self._base else self._uses_at_head
        return OwnUses(path, side.text(path), uses[path], lambda name: self._moved(path, name))

    def _moved(self, path: str, name: str) -> Moved | None:
        return self._impact.moves.imported(path, name)

    def _is_code(self, side: SourceSide, path: str) -> bool:
        return path.endswith(syntax.SOURCE) and side.text(path).count("\n") <= MAX_LINES

    @cached_property
    def _uses_at_base(self) -> dict[str, list[Use]]:
        return self._by_file(ImportGraph(self._base.snapshot))

    @cached_property
    def _uses_at_head(self) -> dict[str, list[Use]]:
        return self._by_file(self._impact.graph)

    def _by_file(self, graph: ImportGraph) -> dict[str, list[Use]]:
        """What the source makes with a package, such as an app, is the tests' subject."""
        left = self._impact.moves.left
        found = defaultdict(list)
        for use in uses_in(graph, lambda path, name: name in left or bool(self._moved(path, name))):
            if use.chain.origin == use.path or is_test_code(use.chain.origin):
                found[use.path].append(use)
        return found

    @cached_property
    def _new_runner(self) -> bool:
        return runner_changed(self._impact.context)

    @cached_property
    def _new_variables(self) -> set[str]:
        old = {name for c in self._edits.source for name in variables_in(self._base.text(c.old))}
        return {n for c in self._edits.source for n in variables_in(self._head.text(c.new))} - old
