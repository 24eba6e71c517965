"""Both sides' errors, with as little work as gives the same answer."""

from dataclasses import asdict
from functools import cached_property

import msgspec

from codegenie import GateContext
from codegenie.cache import cache_key, load_bytes, store_bytes
from codegenie_node.manifest import MANIFEST
from codegenie_node.settings import BuildSettings, InstallSettings, TypecheckSettings
from codegenie_node.toolchain import StepFailed
from codegenie_node.tree import trees
from codegenie_node.typecheck.baseline import Baseline, load_baseline, save_baseline
from codegenie_node.typecheck.check import Checked, check, compilers_of
from codegenie_node.typecheck.compiler import Substituted
from codegenie_node.typecheck.identity import new_errors
from codegenie_node.typecheck.launch import is_incremental
from codegenie_node.typecheck.output import Diagnostic

_STATES = "typecheck"


class Sides:
    """Each property raises StepFailed or Substituted if its side can't be checked."""

    def __init__(self, context: GateContext) -> None:
        self.context = context
        self.trees = context.shared(trees)
        self.origin = "not_needed"
        """Where the baseline came from: `cached`, `computed`, or `not_needed`."""
        self._base_failure: Exception | None = None

    @cached_property
    def head(self) -> Checked:
        if not self._can_start_from_base():
            return check(self.trees.head, {})
        try:
            # Checking the base also leaves the state that makes the head's check quick.
            needs_build = self.baseline.needs_build
        except (StepFailed, Substituted):
            return check(self.trees.head, {})
        return check(self.trees.head, self._states(), needs_build=needs_build)

    @cached_property
    def baseline(self) -> Baseline:
        if self._base_failure:
            raise self._base_failure
        try:
            return self._baseline()
        except (StepFailed, Substituted) as failure:
            self._base_failure = failure
            raise

    def introduced(self, accepted: tuple[Diagnostic, ...]) -> list[Diagnostic]:
        """The head's errors that are neither the base's nor among `accepted`."""
        changes = self.context.changes
        versions = {compiler.version for compiler in compilers_of(self.trees.head).values()}
        unknown = new_errors(
            self.baseline.errors,
            self.head.errors,
            renamed={c.old: c.new for c in changes if c.old and c.new and c.old != c.new},
            added_or_deleted=frozenset(
                c.old or c.new or "" for c in changes if not (c.old and c.new)
            ),
            reworded=versions != set(self.baseline.compilers.values()),
        )
        for project, errors in self.head.misconfigured.items():
            # If the base's errors hid the rest too, no way round was found there.
            if project not in self.baseline.misconfigured:
                unknown += new_errors(self.baseline.hiding, errors)
        return new_errors(accepted, unknown)

    def _baseline(self) -> Baseline:
        base, project = self.trees.base, self.context.project
        is_node = MANIFEST in base.snapshot
        compilers = {c.digest: c.version for c in compilers_of(base).values()} if is_node else {}
        inputs = self._inputs if is_node else ""
        stored = load_baseline(project, base.snapshot.commit)
        if stored and (stored.compilers, stored.inputs) == (compilers, inputs):
            self.origin = "cached"
            return stored
        checked = check(base, self._states()) if compilers else Checked()
        if checked.states:
            store_bytes(_STATES, inputs, msgspec.msgpack.encode(checked.states))
        baseline = Baseline(
            commit=base.snapshot.commit,
            compilers=compilers,
            inputs=inputs,
            projects=checked.projects,
            errors=checked.errors,
            hiding=checked.hiding,
            misconfigured=tuple(checked.misconfigured),
            needs_build=checked.needs_build,
            accepted=stored.accepted if stored else (),
        )
        save_baseline(project, baseline)
        self.origin = "computed"
        return baseline

    @cached_property
    def _inputs(self) -> str:
        settings = self.context.settings
        tables = [asdict(settings[table]) for table in (InstallSettings, BuildSettings)]
        own = settings[TypecheckSettings]
        return cache_key(self.trees.base.pristine.key, tables, own.projects, own.prepare, own.env)

    def _states(self) -> dict[str, bytes]:
        """Only ever from a base's tree: nothing that a patch could have written is kept."""
        try:
            stored = load_bytes(_STATES, self._inputs)
            return msgspec.msgpack.decode(stored, type=dict[str, bytes])
        except msgspec.MsgspecError:
            return {}

    def _can_start_from_base(self) -> bool:
        """tsc's state follows the content of sources, but not how modules resolve."""
        paths = [
            path for change in self.context.changes for path in (change.old, change.new) if path
        ]
        if any(path.endswith((".json", ".yaml", ".lock", ".npmrc")) for path in paths):
            return False
        compilers = compilers_of(self.trees.head).values()
        if not compilers or not all(map(is_incremental, compilers)):
            return False
        return self.trees.base.pristine.key == self.trees.head.pristine.key
