"""Both sides' errors, with as little work as gives the same answer."""

from dataclasses import asdict
from functools import cached_property

from codegenie import GateContext
from codegenie.ext import cache_key
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.runtime.tree import trees
from codegenie_node.settings import BuildSettings, InstallSettings, TypecheckSettings
from codegenie_node.typecheck.baseline import Baseline, load_baseline, save_baseline
from codegenie_node.typecheck.check import Checked, check, compilers_of
from codegenie_node.typecheck.compiler import Substituted
from codegenie_node.typecheck.identity import new_errors
from codegenie_node.typecheck.launch import is_incremental
from codegenie_node.typecheck.output import Diagnostic
from codegenie_node.typecheck.seed import Seed, changed_modules, check_from, find_seed, store_seed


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
        context, tree = self.context, self.trees.head
        if changed_modules(context.base, context.head) is None or not self._shares_compiler_state():
            return check(tree, {})
        try:
            # Checking the base also leaves the state that makes the head's check quick.
            needs_build = self.baseline.needs_build
            if self._seed is None:  # the baseline has outlived the cache
                self._check_base()
        except (StepFailed, Substituted):
            return check(tree, {})
        seeded = check_from(self._seed, tree, needs_build=needs_build) if self._seed else None
        return seeded or check(tree, {}, needs_build=needs_build)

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
            added=frozenset(c.new for c in changes if c.new and not c.old),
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
        checked = self._check_base() if compilers else Checked()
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
        del tables[0]["overlay"]  # it changes how the dependencies arrive, not what they are
        own = settings[TypecheckSettings]
        cold = () if own.incremental else ("cold",)
        dependencies = self.trees.base.pristine.key
        return cache_key(dependencies, tables, own.projects, own.prepare, own.env, *cold)

    @cached_property
    def _seed(self) -> Seed | None:
        return find_seed(self._inputs, self.context.base)

    def _check_base(self) -> Checked:
        base = self.trees.base
        checked = check_from(self._seed, base) if self._seed else None
        if checked is None:
            checked = check(base, {})
            self._seed = store_seed(self._inputs, checked, base)
        return checked

    def _shares_compiler_state(self) -> bool:
        compilers = compilers_of(self.trees.head).values()
        if not compilers or not all(is_incremental(self.trees.head, one) for one in compilers):
            return False
        return self.trees.base.pristine.key == self.trees.head.pristine.key
