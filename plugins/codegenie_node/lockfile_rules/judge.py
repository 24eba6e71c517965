"""Running the rules over a patch."""

import importlib
import re
from collections.abc import Iterable, Iterator

from codegenie import Finding, GateContext, TrustSignal
from codegenie.ext import one_line, plural, providers
from codegenie_node.lockfile_rules import ENTRY_RULES, RULES
from codegenie_node.lockfile_rules.comparison import Comparison, LockSide
from codegenie_node.managers.protocol import OUT_OF_SYNC, PackageManager
from codegenie_node.runtime.node import tools_of

_PASSWORD = re.compile(r"(?<=://)(?!git@)[^/@\s]+@")


def judge_dependencies(context: GateContext) -> TrustSignal:
    base, head = LockSide.read(context.base), LockSide.read(context.head)
    found = list(_findings(Comparison(base, head, context.shared(tools_of)), RULES))
    for idle in _idle_lockfiles(context, head):
        found += _findings(idle, ENTRY_RULES)
    if findings := list(dict.fromkeys(found)):
        return TrustSignal(
            False,
            findings=findings,
            summary=plural(len(findings), "finding"),
            remedy=_remedy(findings, head),
        )
    if head.error:
        summary = one_line(head.error.problem)
        return TrustSignal.degraded("lockfile_unreadable", summary, head.error.remedy)
    if head.lockfile is None:
        return TrustSignal(True, summary="no new source; there is no lockfile")
    summary = f"no new fault in {head.lockfile.path} or the manifests"
    return TrustSignal(True, {"packages": len(head.lockfile.packages)}, summary=summary)


def _findings(change: Comparison, rules: Iterable[str]) -> Iterator[Finding]:
    for rule in rules:
        module = importlib.import_module(f"{__package__}.{RULES[rule]}")
        for message, path, line in module.check(change):
            yield Finding(rule, one_line(_PASSWORD.sub("", message), 600), path, line)


def _idle_lockfiles(context: GateContext, head: LockSide) -> Iterator[Comparison]:
    """Another manager's lockfile that the patch edits. Someone may install from it."""
    for provided in providers(PackageManager):
        if head.manager not in (provided, None):
            path = provided.lockfile_path(context.head)
            if path and context.base.blob(path) not in (None, context.head.blob(path)):
                sides = LockSide.read(context.base, provided), LockSide.read(context.head, provided)
                yield Comparison(*sides, context.shared(tools_of))


def _remedy(findings: list[Finding], head: LockSide) -> str:
    install = f"`{head.manager.name if head.manager else 'npm'} install`"
    if all(finding.rule == OUT_OF_SYNC for finding in findings):
        return f"Run {install}, and commit the lockfile."
    return (
        f"Restore the lockfile from the base and run {install}, with dependencies from the "
        "registry. If the change is meant, pass --waive RULE."
    )
