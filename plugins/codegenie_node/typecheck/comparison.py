"""Both sides' errors, with as little work as gives the same answer."""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

from codegenie import GateContext
from codegenie.ext import cache_key
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.runtime.recall import has_the_bases_files
from codegenie_node.runtime.side import Side, Sides, plain_sides
from codegenie_node.runtime.steps import build_scripts
from codegenie_node.runtime.writes import changes_trusted_settings
from codegenie_node.settings import BuildSettings, InstallSettings, TypecheckSettings
from codegenie_node.typecheck import seed as seeds
from codegenie_node.typecheck.baseline import Baseline, baseline_path, load_baseline, save_baseline
from codegenie_node.typecheck.checker import Checked, Checker, Diagnostic, Substituted
from codegenie_node.typecheck.compiler import reads_the_map
from codegenie_node.typecheck.generators import generate_types, generators_of
from codegenie_node.typecheck.identity import new_errors
from codegenie_node.typecheck.passed import PassedCheck, load_passed, store_passed
from codegenie_node.typecheck.scope import Scope


class TypeComparison:
    """Each property raises StepFailed or Substituted if its side can't be checked."""

    def __init__(self, context: GateContext, checker: Checker, scope: Scope | None = None) -> None:
        self.context = context
        self.checker = checker
        self.scope = scope or Scope()
        self.origin = "not_needed"
        """Where the baseline came from: `cached`, `computed`, or `not_needed`."""
        self.set_aside = ""
        """Why tsc stands in for the project's own checkers, if it does."""
        self._base_failure: Exception | None = None
        self._cold: dict[Side, Checked] = {}
        """The checks that started from no state."""

    @cached_property
    def sides(self) -> Sides:
        return self.context.shared(plain_sides if self.needs_node_modules else Sides)

    @cached_property
    def needs_node_modules(self) -> bool:
        """Whether the project uses Plug'n'Play, with a checker that finds no package there."""
        sides = self.context.shared(Sides)
        with suppress(StepFailed):  # whoever asks for that side next reports it
            if sides.head.downloaded.loaders:
                frameworks = self.scope.frameworks(self.context.head)
                return bool(frameworks) or not reads_the_map(sides.head.downloaded)
        return False

    @cached_property
    def head(self) -> Checked:
        context, side = self.context, self.sides.head
        if (
            seeds.changed_modules(context.base, context.head) is None
            or not self._shares_compiler_state()
        ):
            return self._check_cold(side)
        try:
            # Checking the base also leaves the state that makes the head's check quick.
            needs_build = self.baseline.needs_build
            if self._seed is None:  # the baseline has outlived the cache
                self._check_base()
        except (StepFailed, Substituted):
            return self._check_cold(side)
        if side in self._cold:  # it has the base's files, and stood in for it
            return self._cold[side]
        seeded = self._check_from_seed(side, needs_build=needs_build)
        return seeded or self._check_cold(side, needs_build=needs_build)

    @cached_property
    def baseline(self) -> Baseline:
        if self._base_failure:
            raise self._base_failure
        try:
            return self._baseline()
        except (StepFailed, Substituted) as failure:
            self._base_failure = failure
            raise

    @property
    def baseline_file(self) -> Path:
        return baseline_path(self.context.project, self.context.base.commit, self.checker.name)

    def introduced(self, accepted: tuple[Diagnostic, ...]) -> list[Diagnostic]:
        """The head's errors that are neither the base's nor among `accepted`."""
        changes = self.context.changes
        versions = set(self.checker.versions(self.sides.head.downloaded).values())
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

    def remember_the_head(self) -> None:
        """Call it if the head has passed: a later base may have the same files."""
        context, side, head = self.context, self.sides.head, self.head
        # In these cases the base has had a say in how the head was checked.
        led = head.needs_build or head.misconfigured or self.scope.frameworks(context.head)
        if led or changes_trusted_settings(context.changes):
            return
        if context.changes and not (context.faults or self.set_aside):
            seed = seeds.seed_of(head, side.installed.sandbox) if side in self._cold else None
            check = PassedCheck(head.projects, head.errors, seed)
            store_passed(side.snapshot, self._conditions(side), check)

    def _passed_before(self) -> Checked | None:
        """The base's check, if it has passed as a head."""
        base = self.sides.base
        if self.scope.frameworks(base.snapshot):
            return None
        if (passed := load_passed(base.snapshot, self._conditions(base))) is None:
            return None
        if passed.seed:
            self._seed = seeds.store_seed(self._seed_inputs, passed.seed, base.snapshot)
        return Checked(passed.projects, passed.errors)

    def _conditions(self, side: Side) -> object:
        checker = [self.checker.name, self.checker.versions(side.downloaded)]
        return [str(self.context.project), checker, self._inputs_of(side)]

    def _baseline(self) -> Baseline:
        base = self.sides.base
        is_node = MANIFEST in base.snapshot
        compilers = self.checker.versions(base.downloaded) if is_node else {}
        inputs = self._inputs_of(base) if is_node else ""
        stored = load_baseline(self.baseline_file)
        if stored and (stored.compilers, stored.inputs) == (compilers, inputs):
            self.origin = "cached"
            return stored
        passed = self._passed_before() if compilers else None
        checked = passed or (self._check_base() if compilers else Checked())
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
        save_baseline(self.baseline_file, baseline)
        self.origin = "cached" if passed else "computed"
        return baseline

    def _inputs_of(self, side: Side) -> str:
        settings = self.context.settings
        tables = [asdict(settings[table]) for table in (InstallSettings, BuildSettings)]
        del tables[0]["overlay"]  # it changes how the dependencies arrive, not what they are
        own = settings[TypecheckSettings]
        cold = () if own.incremental else ("cold",)
        dependencies = side.downloaded.key
        generators = [generator.command for _, generator in generators_of(side.snapshot)]
        more = (*cold, *generators, *own.hosts)
        return cache_key(dependencies, tables, own.projects, own.prepare, own.env, *more)

    @cached_property
    def _seed_inputs(self) -> str:
        return self.checker.name + self._inputs_of(self.sides.base)

    @cached_property
    def _seed(self) -> seeds.Seed | None:
        return seeds.find_seed(self._seed_inputs, self.context.base)

    def _check_cold(self, side: Side, *, needs_build: bool = False) -> Checked:
        if side not in self._cold:
            self._cold[side] = self._check(side, None, needs_build=needs_build)
        return self._cold[side]

    def _check(self, side: Side, seed: seeds.Seed | None, *, needs_build: bool) -> Checked:
        """Installs, generates and builds what the checker needs."""
        if not self.checker.versions(side.downloaded):
            return Checked()
        side.once(generate_types)
        states = seed.states if seed else {}
        if not needs_build:
            can_build = bool(build_scripts(side.context, side.snapshot))
            checked = self.checker.check(side.installed.sandbox, states, can_build=can_build)
            if not checked.needs_build:
                return checked
            states = {}
        # Until a module exists, all that comes from it is `any` and so goes unchecked.
        with suppress(StepFailed):
            side.built.require()
        checked = self.checker.check(side.installed.sandbox, states, can_build=False)
        return replace(checked, needs_build=True)

    def _check_base(self) -> Checked:
        # `fix` judges the base against itself, for which one side will do.
        same = has_the_bases_files(self.context, self.context.head)
        side = self.sides.head if same else self.sides.base
        checked = self._check_from_seed(side)
        if checked is None:
            checked = self._check_cold(side)
            seed = seeds.seed_of(checked, side.installed.sandbox)
            self._seed = seeds.store_seed(self._seed_inputs, seed, self.context.base)
        return checked

    def _check_from_seed(self, side: Side, *, needs_build: bool = False) -> Checked | None:
        """None where the result could differ from that of a cold run."""
        seed = self._seed
        if seed is None or (modules := seeds.modules_since(seed, side.snapshot)) is None:
            return None
        checked = self._check(side, seed, needs_build=needs_build)
        return checked if seeds.is_sound(seed, modules, checked, side.installed.sandbox) else None

    def _shares_compiler_state(self) -> bool:
        head, settings = self.sides.head.downloaded, self.context.settings[TypecheckSettings]
        keeps_state = self.checker.keeps_state(head) and settings.incremental
        return keeps_state and self.sides.base.downloaded.key == head.key
