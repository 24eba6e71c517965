"""The commands that were taken out of the test scripts: trying some apart, and naming the rest."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from codegenie import Finding, GateContext, TrustSignal
from codegenie.ext import first_few, one_line
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.scripts import Script
from codegenie_node.runtime.recall import recalled, would_recur
from codegenie_node.runtime.side import Side, Sides
from codegenie_node.runtime.steps import run_scripts
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun.programs import run_once
from codegenie_node.testrun.results import last_words
from codegenie_node.testrun.selection import Selection, Trimmed
from codegenie_node.testrun.trimming import Cut

_REASONS = {"browser": "needs a browser", "upload": "needs the network"}


@dataclass
class Apart:
    passed: list[Cut] = field(default_factory=list)
    left_out: list[Cut] = field(default_factory=list)
    broken: list[tuple[Script, StepFailed]] = field(default_factory=list)
    """Those that fail at the head alone."""


def run_apart(context: GateContext, scripts: Sequence[Trimmed]) -> Apart:
    """The base runs only those that fail at the head. Raises StepFailed."""
    sides, found = context.shared(Sides), Apart()
    at_base = _cuts(context.shared(Selection).at_base)
    for cut in _cuts(scripts):
        if not cut.tried:
            found.left_out.append(cut)
        elif not (failure := failure_of(_script(cut), sides.head)):
            found.passed.append(cut)
        else:
            alike = [old for old in at_base if old.place == cut.place]
            before = next((old for old in alike if _script(old) == _script(cut)), alike[0])
            if failure_at_the_base(_script(before), context):
                found.left_out.append(cut)
            else:
                found.broken.append((_script(cut), failure))
    return found


def failed(broken: Sequence[tuple[Script, StepFailed]]) -> TrustSignal:
    findings = [
        Finding("tests-failed", f"{failure.summary}\n{last_words(failure.output)}".strip())
        for _, failure in broken
    ]
    summary = f"{one_line(broken[0][1].summary, 120)}, unlike the base's"
    details = {"commands": [script.command for script, _ in broken]}
    return TrustSignal(False, details, findings=findings, summary=summary)


def without_scripts(apart: Apart) -> TrustSignal:
    """The signal where nothing was left in the test scripts."""
    if not apart.passed:
        return TrustSignal.skipped("no test can run here")
    summary = f"{first_few([_name(cut) for cut in apart.passed])} succeeded"
    details = {"commands": [_script(cut).command for cut in apart.passed]}
    if any(cut.kind == "browser" for cut in apart.passed):
        return TrustSignal(True, details, summary=summary)
    if any(cut.kind == "browser" for cut in apart.left_out):
        return TrustSignal.skipped(f"no test can run here; {summary}")
    return TrustSignal(True, details, "medium", summary=summary, caveat="the tests only lint")


def with_left_out(signal: TrustSignal, apart: Apart) -> TrustSignal:
    if not apart.left_out:
        return signal
    listed = [
        {
            "command": _script(cut).command,
            "folder": cut.step.folder,
            "script": cut.step.script,
            "kind": cut.kind,
            "reason": _reason(cut),
        }
        for cut in apart.left_out
    ]
    said = first_few([f"{_name(cut)} ({_reason(cut)})" for cut in apart.left_out])
    summary = f"{signal.summary}; left out {said}"
    signal = replace(signal, details={**signal.details, "left_out": listed}, summary=summary)
    lost_tests = any(cut.kind == "browser" for cut in apart.left_out)
    if signal.status == "passed" and lost_tests and signal.confidence == "high":
        return replace(signal, confidence="medium", caveat="the browser tests were left out")
    return signal


def _cuts(scripts: Iterable[Trimmed]) -> list[Cut]:
    cuts = (cut for found in scripts for cut in found.cuts if cut.kind != "preparation")
    return list({_script(cut): cut for cut in cuts}.values())


def _script(cut: Cut) -> Script:
    step = cut.step
    text = f"{step.text} {shlex.join(step.passed)}".strip()
    return Script(
        step.folder, None, run_once(text, step.words, is_call=False) if cut.tried else text
    )


def failure_of(script: Script, side: Side) -> StepFailed | None:
    settings = side.context.settings[TestsSettings]
    return side.attempt(lambda s: run_scripts(s.built.sandbox, [script], "tests", settings))


def failure_at_the_base(script: Script, context: GateContext) -> StepFailed | None:
    base = context.shared(Sides).base
    run = partial(failure_of, script, base)
    return recalled(context, script, run, lambda failure: would_recur(context, failure))


def _reason(cut: Cut) -> str:
    return "fails at the base too" if cut.tried else _REASONS[cut.kind]


def _name(cut: Cut) -> str:
    where = f" of {cut.step.folder}" if cut.step.folder else ""
    return one_line(f"{cut.program} in {cut.step.script}{where}", 80)
