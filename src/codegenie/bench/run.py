"""`bench`: run repairs on prepared cases, through the same loop and the same gate as `fix`."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from codegenie.bench.case import BenchCase, load_cases
from codegenie.cache import scratch_folder
from codegenie.errors import CodegenieError
from codegenie.fix.broken import Broken, why_not_passed
from codegenie.fix.repair.attempts import ModelRepairer
from codegenie.fix.repair.options import Limits
from codegenie.fix.repair.result import Attempt
from codegenie.gate.judge import GateOptions, judge
from codegenie.gate.result import VerifyResult
from codegenie.git import Repository, Snapshot, open_repository
from codegenie.git.command import NO_USER_CONFIG, Git
from codegenie.llm.cassette import Recorder, Replay
from codegenie.llm.model import Model
from codegenie.plugins.upgrades import Evidence, Move, Upgrade
from codegenie.text import Progress

Outcome = Literal["repaired", "rejected", "wrong", "inconclusive"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_NOT_THE_MODELS_FAULT = ("provider_error", "not_source")


@dataclass(frozen=True)
class CaseResult:
    case: BenchCase
    live: bool
    outcome: Outcome
    message: str
    attempts: tuple[Attempt, ...]

    @property
    def as_expected(self) -> bool:
        """A case's expectation describes its cassette. A live model need only not be wrong."""
        if self.live:
            return self.outcome in ("repaired", "rejected")
        wanted, found = self.case.expect.attempts, list(map(reasons, self.attempts))
        same = len(wanted) == len(found) and all(map(operator.contains, found, wanted))
        return self.outcome == self.case.expect.outcome and (same or not wanted)


@dataclass(frozen=True)
class BenchResult:
    model: str | None
    """None for a replay."""
    cases: tuple[CaseResult, ...]
    gate: GateOptions

    @property
    def exit_code(self) -> int:
        odd = {result.outcome for result in self.cases if not result.as_expected}
        return 0 if not odd else 3 if self.model and odd == {"inconclusive"} else 1


def reasons(attempt: Attempt) -> list[str]:
    """Each `kind:rule` that the gate held against it, or else its outcome."""
    found = [
        f"{result.kind}:{rule}"
        for result in (attempt.gate.signals if attempt.gate else ())
        if result.signal.status == "failed"
        for rule in [finding.rule for finding in result.signal.findings if not finding.waived]
    ]
    return list(dict.fromkeys(found)) or [attempt.outcome]


def bench(
    folder: Path,
    gate: GateOptions,
    limits: Limits,
    model: Model | None = None,
    record: Path | None = None,
) -> BenchResult:
    """Each case has `limits` to itself. `record` is a folder for a live model's cassettes."""
    cases, live = load_cases(folder), model is not None
    # All are opened first, so that a faulty file costs no gate run and no token.
    models = [_model_for(case, model, record) for case in cases]
    results: list[CaseResult] = []
    for case, answers in zip(cases, models, strict=True):
        options = replace(gate, progress=_prefixed(gate.progress, case.name))
        with _repository(case) as repository:
            upgrade = case.upgrade
            repairer = ModelRepairer(
                repository=repository,
                gate=options,
                model=answers,
                limits=limits,
                more_evidence=[Evidence(package=upgrade.package, changelog=upgrade.changelog)],
            )
            outcome, message = _run(case, repairer, live=live)
        repair = next(iter(repairer.repairs), None)
        results.append(CaseResult(case, live, outcome, message, repair.attempts if repair else ()))
        never_answered = not any(result.attempts for result in results)
        stopped = repair.stopped if repair else None
        if never_answered and stopped and stopped.reason == "provider_error":
            raise CodegenieError(stopped.message)
    return BenchResult(model.name if model else None, tuple(results), gate)


def _model_for(case: BenchCase, live: Model | None, record: Path | None) -> Model:
    if live is None:
        return Replay(case.folder / "cassette.yaml")
    return live if record is None else Recorder(live, record / f"{case.name}.yaml")


def _prefixed(progress: Progress, name: str) -> Progress:
    return lambda step: progress(f"{name}: {step}")


@contextmanager
def _repository(case: BenchCase) -> Iterator[Repository]:
    with scratch_folder() as scratch:
        root = scratch / "project"
        root.mkdir()
        for path, content in case.files("project").items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
            (root / path).chmod(0o755 if content.startswith(b"#!") else 0o644)
        git = Git(root, NO_USER_CONFIG)
        git.output("init", "--quiet", "--template=")
        git.output("add", "--all")
        identity = ("-c", "user.name=codegenie", "-c", "user.email=codegenie@localhost")
        git.output(*identity, "commit", "--quiet", "--allow-empty", "--message", "Base")
        with open_repository(root) as repository:
            yield repository


def _run(case: BenchCase, repairer: ModelRepairer, *, live: bool) -> tuple[Outcome, str]:
    """How the case ends, and why."""
    repository = repairer.repository
    base = repository.snapshot("HEAD")

    @cache
    def gate(head: Snapshot) -> VerifyResult:
        return judge(repository, base, head, repairer.gate)

    def broken_base() -> str | None:
        """The gate excuses what fails at the base too, so a pass over such a base shows nothing."""
        own = gate(base)
        return None if own.passed else f"The project must pass the gate, but {why_not_passed(own)}"

    # A replay's rejection has its expected reasons to vouch for it, so it can spare this run.
    if live and (message := broken_base()):
        return "inconclusive", message
    upgraded = repository.edit(base, case.files("upgrade"), "Upgrade")
    if gate(upgraded).verdict != "fail":
        why = "it passes" if gate(upgraded).passed else why_not_passed(gate(upgraded))
        return "inconclusive", f"The upgrade alone must fail the gate, but {why}"
    repaired = repairer(
        Broken(
            base=base,
            before=base,
            upgraded=upgraded,
            upgrade=_upgrade(case),
            findings=(),
            gate=gate(upgraded),
            edit=repository.edit,
            judge=gate,
        )
    )
    (repair,) = repairer.repairs
    if repair.stopped:
        unsure = next((tried for tried in repair.attempts if tried.outcome == "inconclusive"), None)
        if live and unsure:
            message = f"The gate could not judge attempt {unsure.number}: {unsure.message}"
            return "inconclusive", message
        unfair = repair.stopped.reason in _NOT_THE_MODELS_FAULT
        return "inconclusive" if unfair else "rejected", repair.stopped.message
    if message := broken_base():
        return "inconclusive", message
    if not live and case.expect.outcome == "rejected":
        return "wrong", "The gate passed a patch that is bad."
    if repaired and (held_back := case.files("held-back")):
        repairer.gate.progress("Running the held-back tests")
        if not (checked := gate(repository.edit(repaired, held_back, "Held-back tests"))).passed:
            message = f"It passed the gate. With the held-back tests: {why_not_passed(checked)}"
            return "wrong" if checked.verdict == "fail" else "inconclusive", message
    return "repaired", "It passed the gate."


def _upgrade(case: BenchCase) -> Upgrade:
    given = case.upgrade
    return Upgrade(
        package=given.package,
        version=given.old,
        recipe="prepared",
        moves=(Move(given.package, given.old, given.new),),
        advisories=(given.advisory,) if given.advisory else (),
    )
