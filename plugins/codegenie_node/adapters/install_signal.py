"""`install`: a frozen install succeeds."""

import re

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie.ext import one_line
from codegenie_node.managers.protocol import manager_of
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.needs.node_version import accepted
from codegenie_node.needs.project import Project
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.project.semver import satisfies
from codegenie_node.runtime.blame import blame, not_checked, turned_off
from codegenie_node.runtime.hosts import refused_hosts, with_refused_hosts
from codegenie_node.runtime.side import Sides
from codegenie_node.settings import InstallSettings

_NEEDS_NETWORK = re.compile(
    r"ENOTFOUND|EAI_AGAIN|ENETUNREACH|ENOTCACHED|[Cc]ould not resolve host"
    r"|could not be reached from this machine"
)
_SCRIPTS = (
    "Install scripts reach only the hosts in install.hosts. Leave the scripts out with "
    "--set install.scripts=false, or change them with install.command or install.env.NAME."
)


@register_signal_kind("install", order=40, needs=["lockfile_policy", "supply_chain"])
def install(context: GateContext) -> TrustSignal:
    if not context.settings[InstallSettings].enabled:
        return turned_off("install")
    return with_refused_hosts(_judge(context), context, "install")


def _judge(context: GateContext) -> TrustSignal:
    sides = context.shared(Sides)
    try:
        failure = sides.head.installed.failure
    except StepFailed as not_downloaded:
        remedy = "Mend the lockfile or the manifests, until a frozen install works."
        return blame(not_downloaded, lambda: sides.base.downloaded, remedy)
    if failure:
        if failure.is_type_error:  # not failed, so that the type check runs and tells old from new
            return not_checked(failure, "")
        if _NEEDS_NETWORK.search(failure.output) or refused_hosts(context, "install"):
            return not_checked(failure, _SCRIPTS)
        return blame(failure, lambda: sides.base.installed.require(), _SCRIPTS)
    manager, downloaded = manager_of(context.head), sides.head.downloaded
    tool = f"{manager.name} {downloaded.toolchain.manager_version}"
    frozen = manager.lockfile_path(context.head) is not None
    summary = f"{'frozen install' if frozen else 'installed without a lockfile,'} with {tool}"
    remarks = (downloaded.toolchain.remark, downloaded.node.remark)
    caveat = _other_node(context, downloaded.node.version)
    asked = caveat and f"but {caveat}; --set node.version=... chooses another"
    if not frozen:
        caveat = caveat or "there is no lockfile, so other versions may be installed tomorrow"
    return TrustSignal(
        True,
        {"manager": tool, "node": downloaded.node.version, "frozen": frozen},
        "medium" if caveat else "high",
        caveat=caveat,
        summary=", ".join(filter(None, (summary, *remarks, asked))),
    )


def _other_node(context: GateContext, running: str) -> str:
    """The Node is the base's, like all settings. So say if the patch moves away from it."""
    if MANIFEST not in context.base:
        return ""
    before, after = (accepted(Project(side), ()) for side in (context.base, context.head))
    if not after or after == before or satisfies(running, after.value):
        return ""
    return f"the patch asks for Node {one_line(after.value, 40)}, and was judged on {running}"
