"""The signal that the two sides' type errors earn."""

from dataclasses import replace

from codegenie import Finding, GateContext, Snapshot, TrustSignal
from codegenie.ext import BinaryNotAllowed, plural
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.files import foreign_packages, own_files, typescript_sources
from codegenie_node.project.paths import COMPONENTS
from codegenie_node.runtime.blame import not_checked
from codegenie_node.settings import TypecheckSettings
from codegenie_node.typecheck.checker import Diagnostic, Substituted, describe
from codegenie_node.typecheck.choice import fall_back, without_borrowing
from codegenie_node.typecheck.comparison import TypeComparison
from codegenie_node.typecheck.limits import caveats, without_a_checker
from codegenie_node.typecheck.tampering import looser_presets, rewritten_types

_REMEDIES = {
    "timeout": "Allow more time with --set typecheck.timeout_s=120, or in codegenie.toml.",
    "crashed": "For more memory: --set typecheck.env.NODE_OPTIONS=--max-old-space-size=6144",
}


def judge_types(types: TypeComparison) -> TrustSignal:
    context = types.context
    try:
        checkable = _has_project(types, context.head) and types.head.projects
        signal = _judge(types) if checkable else _without_a_project(types)
        if signal.status == "degraded" and (own := without_borrowing(types, signal.summary)):
            return judge_types(own)
        files = types.head.files if checkable else frozenset()
        if signal.passed is not False and (folder := _other_project(context, files)):
            summary = f"the changed sources belong to {folder}, which has an install of its own"
            return TrustSignal.degraded("other_project", summary, f"Run the gate in {folder}.")
        if signal.passed:
            types.remember_the_head()
        return signal
    except (StepFailed, Substituted) as problem:
        if plain := fall_back(types, problem):
            return judge_types(plain)
        if isinstance(problem, Substituted):
            return _substituted(types, problem)
        return not_checked(problem, _REMEDIES.get(problem.reason, ""))
    except BinaryNotAllowed as error:
        return TrustSignal.degraded("binary_not_allowed", error.problem, error.remedy)


def _judge(types: TypeComparison) -> TrustSignal:
    head, compare = types.head, types.context.settings[TypecheckSettings].compare
    # Where the head has no errors, the base's can't matter.
    needed = head.errors or head.misconfigured or types.origin != "not_needed"
    known = types.baseline if needed else None
    new = types.introduced(known.accepted) if known else []
    accepted = len(types.introduced(())) - len(new) if known and known.accepted else 0
    compilers = types.checker.versions(types.sides.head.downloaded)
    unchecked = [path for path in _changed_sources(types.context) if path not in head.files]
    details: dict[str, object] = {
        "compare": compare,
        "new_errors_before": len(known.errors) + accepted if known else None,
        "new_errors_after": len(head.errors),
        "introduced": len(new),
        "accepted": accepted,
        "baseline": types.origin,
        "compilers": compilers,
        "projects": list(head.projects),
        "misconfigured": list(head.misconfigured),
        "unchecked": unchecked,
    }
    if known and compare == "count" and len(head.errors) <= len(known.errors) + accepted:
        new = [error for error in new if error in head.hiding or error not in head.errors]
    if known and known.hiding and new and all(_line_is_old(e, types.context.base) for e in new):
        return _hidden("base", known.hiding, details)
    if new:
        summary = plural(len(new), "new type error")
        if (old := len(head.errors) - len(new)) > 0:
            summary += f", besides {old} old"
        return TrustSignal(False, details, findings=list(map(_finding, new)), summary=summary)
    if head.hiding:
        return _hidden("head", head.hiding, details)
    findings = list(looser_presets(types.sides, head.projects, types.context.changes))
    findings += rewritten_types(types.sides, head)
    if findings:
        remedy = "Undo that. If a person has reviewed it, pass --waive RULE."
        summary = "the patch weakens the type check"
        return TrustSignal(False, details, findings=findings, summary=summary, remedy=remedy)
    summary = f"{_passing(len(head.errors), accepted, compare)} with {describe(compilers)}"
    if types.needs_node_modules:
        summary += "; checked in node_modules, since it can't read Plug'n'Play"
    if head.misconfigured:
        summary += f"; worked around old errors in {', '.join(head.misconfigured)}"
    if limits := list(caveats(types, unchecked)):
        summary = "; ".join([summary, *limits])
        return TrustSignal(True, details, "medium", summary=summary, caveat=limits[0])
    return TrustSignal(True, details, summary=summary)


def _passing(errors: int, accepted: int, compare: str) -> str:
    if not errors:
        return "no type errors"
    if compare == "count":
        return f"no more type errors than the base ({errors}, compared by count)"
    also = f", {accepted} accepted by `baseline update`" if accepted else ""
    return f"no new type errors ({errors - accepted} old{also})"


def _hidden(side: str, hiding: tuple[Diagnostic, ...], details: dict[str, object]) -> TrustSignal:
    remedies = {
        "head": "Mend these first, or choose other projects with the setting typecheck.projects.",
        "base": "So old errors can't be told from new ones. Review the head's errors with "
        "`codegenie baseline update`, which lists and accepts them.",
    }
    summary = f"a syntax or configuration error keeps tsc from checking types at the {side}"
    signal = TrustSignal.degraded("errors_hidden", summary, remedies[side], **details)
    return replace(signal, findings=list(map(_finding, hiding[:10]))) if side == "head" else signal


def _without_a_project(types: TypeComparison) -> TrustSignal:
    base, head = types.sides.base, types.sides.head
    sources = any(typescript_sources(own_files(side.snapshot)) for side in (head, base))
    had_project = not sources and _has_project(types, base.snapshot)
    if not (sources or (had_project and types.checker.versions(base.downloaded))):
        if caveat := next(without_a_checker(types), ""):
            return TrustSignal(None, confidence="medium", summary=caveat, caveat=caveat)
        return TrustSignal.not_applicable("there is no TypeScript")
    return TrustSignal.degraded(
        "no_tsconfig_or_tsc",
        "there is TypeScript, but no tsconfig or no tsc to check it with",
        "Commit a tsconfig.json, and add typescript to devDependencies.",
    )


def _substituted(types: TypeComparison, problem: Substituted) -> TrustSignal:
    try:
        types.checker.verify(types.sides.base.installed.require().sandbox)
    except StepFailed as failure:
        return not_checked(failure, f"At the head, {problem}.")
    except Substituted:
        remedy = "If an install script patches it, pass --set install.scripts=false."
        return TrustSignal.degraded("compiler_substituted", f"{problem}, at the base too", remedy)
    finding = Finding("compiler-substituted", f"It was not run: {problem}.", "package.json")
    return TrustSignal(False, findings=[finding], summary="the patch substitutes the compiler")


def _changed_sources(context: GateContext) -> list[str]:
    paths = [c.new for c in context.changes if c.new and not c.new.startswith("../")]
    return typescript_sources(paths) + [path for path in paths if path.endswith(COMPONENTS)]


def _other_project(context: GateContext, checked: frozenset[str]) -> str | None:
    """A nested TypeScript project, if no changed source lies outside such projects."""
    changed = _changed_sources(context)
    if not changed or not checked.isdisjoint(changed):
        return None
    nested = [f for f in foreign_packages(context.head) if f"{f}tsconfig.json" in context.head]
    owners = [next((f for f in nested if path.startswith(f)), None) for path in changed]
    unjudged = [f for f in owners if f and not f.startswith(context.nested)]
    return context.head.repository_path(unjudged[0]) if unjudged and all(owners) else None


def _has_project(types: TypeComparison, snapshot: Snapshot) -> bool:
    chosen = types.context.settings[TypecheckSettings].projects
    return bool(types.scope.choose(snapshot, snapshot.text_or_none, chosen))


def _line_is_old(error: Diagnostic, base: Snapshot) -> bool:
    if not error.source or error.path is None or error.path not in base:
        return False
    lines = base.text(error.path).split("\n")
    return any("".join(line.split()).startswith(error.source) for line in lines)


def _finding(error: Diagnostic) -> Finding:
    return Finding(error.code, error.message, error.path, error.line, column=error.column)
