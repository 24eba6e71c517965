"""Runs of the gate with no patch, to find the settings with which it covers the most."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from codegenie import CodegenieError, Snapshot, VerifyResult, ext
from codegenie_node.commands.init_file import as_override, value_in
from codegenie_node.needs.extras import SCRIPTS_OFF, Extra, Extras, Steps
from codegenie_node.needs.infer import NodeNeeds
from codegenie_node.needs.project import Project

_STEPS = ("install", "typecheck", "build", "tests")
_MEASURING = {"typecheck.timeout_s": 1800}


@dataclass(frozen=True)
class Outcome:
    result: VerifyResult
    kept: tuple[Extra, ...] = ()

    @property
    def steps(self) -> Steps:
        signals = {check.kind.partition(".")[0]: check.signal for check in self.result.signals}
        return {step: signals[step] for step in _STEPS if step in signals}

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for extra in self.kept for name, value in extra.settings.items()}

    @property
    def reach(self) -> tuple[int, ...]:
        """How much it covers. Tests that pass count for nothing if they cost the verdict."""
        tests, types = self.steps["tests"], self.steps["typecheck"]
        return (
            self.result.passed,
            sum(signal.passed is True for signal in self.steps.values()),
            tests.details.get("tests_passed", 0),
            # Of a runner whose results can't be read, there is only the number of scripts.
            len(tests.details["commands"])
            if tests.passed and "runners" not in tests.details
            else 0,
            -types.details.get("new_errors_after", 0),
        )


@dataclass
class Trials:
    repository: ext.Repository
    base: Snapshot
    options: ext.GateOptions
    nested: Sequence[str]
    written: Mapping[str, Any]
    """What the project's codegenie.toml holds. None of it is changed."""
    typecheck_s: float | None = None
    """How long the type check took, with nothing to reuse."""
    _tried: list[dict[str, Any]] = field(default_factory=list)

    def best(self) -> Outcome:
        best = with_scripts = self._run(())
        infers = ext.load_settings(self.base, self.options.settings, infer=True).inferred
        inferred = {i.setting: i.value for i in NodeNeeds().infer(self.base) if infers}

        def value(name: str) -> Any:
            own = value_in(self.written, name)
            return (inferred | best.settings).get(name) if own is None else own

        extras = Extras(Project(self.base), lambda: best.steps, value)
        for extra in extras:
            if (outcome := self._try(best, extra)) and outcome.reach > best.reach:
                best = outcome
                with_scripts = with_scripts if SCRIPTS_OFF in best.settings else best
        return best if best.result.passed else with_scripts

    def _try(self, best: Outcome, extra: Extra) -> Outcome | None:
        free = {k: v for k, v in extra.settings.items() if value_in(self.written, k) is None}
        settings = best.settings | free
        if settings in self._tried:
            return None
        self.options.progress(f"Trying {ext.first_few(list(free), 3)}")
        try:
            return self._run((*best.kept, replace(extra, settings=free)))
        except CodegenieError as error:
            self.options.progress(f"That could not be tried: {error.problem}")
            return None

    def _run(self, kept: tuple[Extra, ...]) -> Outcome:
        settings = {name: value for extra in kept for name, value in extra.settings.items()}
        self._tried.append(settings)
        own = {k: v for k, v in _MEASURING.items() if value_in(self.written, k) is None}
        if self.typecheck_s is None:
            own["typecheck.incremental"] = False
        overrides = [*map(as_override, (own | settings).items()), *self.options.settings]
        options = replace(self.options, settings=overrides, keep_going=True)
        started = time.monotonic()
        result = ext.judge_project(self.repository, self.base, self.base, options, self.nested)
        for check in result.signals:
            if check.kind.startswith("typecheck.") and check.signal.passed:
                self.typecheck_s = max(check.duration_s, self.typecheck_s or 0)
        shown = {name: value for name, value in result.settings.items() if name not in own}
        duration_s = round(time.monotonic() - started, 3)
        return Outcome(replace(result, settings=shown, duration_s=duration_s), kept)
