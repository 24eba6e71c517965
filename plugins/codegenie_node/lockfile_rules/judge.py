"""Running the rules over a patch."""

import importlib
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from codegenie import Finding, GateContext, TrustSignal
from codegenie.ext import one_line, plural
from codegenie_node.lockfile_rules import ENTRY_RULES, RULES
from codegenie_node.lockfile_rules.comparison import Comparison, LockSide
from codegenie_node.managers.projects import changed_projects
from codegenie_node.managers.protocol import OUT_OF_SYNC, other_lockfiles
from codegenie_node.project.lockfile import LOCKFILES
from codegenie_node.runtime.node import tools_of

_PASSWORD = re.compile(r"(?<=://)(?!git@)[^/@\s]+@")


def judge_dependencies(context: GateContext) -> TrustSignal:
    tools = context.shared(tools_of)
    head = LockSide.read(context.head)
    found = list(_project_findings(Comparison(LockSide.read(context.base), head, tools)))
    errors = [head.error]
    for folder in changed_projects(context):
        old, new = (LockSide.read(side.within(folder)) for side in (context.base, context.head))
        findings = list(_project_findings(Comparison(old, new, tools)))
        found += (replace(f, path=f.path and folder + f.path) for f in findings)
        errors.append(new.error)
    if findings := list(dict.fromkeys(found)):
        return TrustSignal(
            False,
            findings=findings,
            summary=plural(len(findings), "finding"),
            remedy=_remedy(findings, head),
        )
    if error := next(filter(None, errors), None):
        return TrustSignal.degraded("lockfile_unreadable", one_line(error.problem), error.remedy)
    if head.lockfile is None:
        return TrustSignal(True, summary="no new source; there is no lockfile")
    summary = f"no new fault in {head.lockfile.path} or the manifests"
    return TrustSignal(True, {"packages": len(head.lockfile.packages)}, summary=summary)


def _project_findings(change: Comparison) -> Iterator[Finding]:
    yield from _findings(change, RULES)
    base, head = change.base.snapshot, change.head.snapshot
    # The project doesn't install from these, but someone may.
    others = other_lockfiles(head) if change.head.lockfile else {}
    for path, manager in others.items():
        if base.blob(path) not in (None, head.blob(path)) or ("/" in path and path not in base):
            old, new = (LockSide.read(side, manager, path) for side in (base, head))
            yield from _findings(Comparison(old, new, change.tools), ENTRY_RULES)


def _findings(change: Comparison, rules: Iterable[str]) -> Iterator[Finding]:
    for rule in rules:
        module = importlib.import_module(f"{__package__}.{RULES[rule]}")
        for message, path, line in module.check(change):
            yield Finding(rule, one_line(_PASSWORD.sub("", message), 600), path, line)


def _remedy(findings: list[Finding], head: LockSide) -> str:
    files = {posixpath.basename(finding.path or "") for finding in findings}
    named = (name for name, lockfiles in LOCKFILES.items() if files.intersection(lockfiles))
    install = f"`{next(named, head.manager.name if head.manager else 'npm')} install`"
    if all(finding.rule == OUT_OF_SYNC for finding in findings):
        return f"Run {install}, and commit the lockfile."
    return (
        f"Restore the lockfile from the base and run {install}, with dependencies from the "
        "registry. If the change is meant, pass --waive RULE."
    )
