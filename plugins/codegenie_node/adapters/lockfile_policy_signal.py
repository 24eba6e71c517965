"""The lockfile matches the manifests, and the patch adds no untrusted source."""

import posixpath

from codegenie import GateContext, Snapshot, TrustSignal, register_signal_kind
from codegenie_node.lockfile_rules import RULES
from codegenie_node.managers.protocol import SETTINGS_FILES
from codegenie_node.project.lockfile import LOCKFILE_NAMES
from codegenie_node.project.manifest import MANIFEST

_WATCHED = {*LOCKFILE_NAMES, *SETTINGS_FILES, MANIFEST}


@register_signal_kind("lockfile_policy", order=10, waivable=RULES)
def check(context: GateContext) -> TrustSignal:
    if context.shared(touches_dependencies):
        from codegenie_node.lockfile_rules.judge import judge_dependencies

        return judge_dependencies(context)
    if any(name in context.head for name in LOCKFILE_NAMES):
        return TrustSignal(True, summary="the manifests and the lockfile are unchanged")
    return TrustSignal.not_applicable("there is no lockfile, and the manifests are unchanged")


def touches_dependencies(context: GateContext) -> bool:
    return _watched(context.base) != _watched(context.head)


def _watched(snapshot: Snapshot) -> dict[str, str | None]:
    """By content, because a file may be a link to one of another name."""
    return {p: snapshot.blob(p) for p in snapshot.paths if posixpath.basename(p) in _WATCHED}
