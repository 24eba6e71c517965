"""`install`: a frozen install succeeds."""

import re

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.blame import blame, not_checked, turned_off
from codegenie_node.runtime.tree import trees
from codegenie_node.settings import InstallSettings

_NEEDS_NETWORK = re.compile(r"ENOTFOUND|EAI_AGAIN|ENETUNREACH|ENOTCACHED|[Cc]ould not resolve host")
_SCRIPTS = (
    "Install scripts run without the network. Leave them out with --set install.scripts=false, "
    "or change them with install.command or install.env.NAME."
)


@register_signal_kind("install", order=40, needs=["lockfile_policy"])
def install(context: GateContext) -> TrustSignal:
    if not context.settings[InstallSettings].enabled:
        return turned_off("install")
    sides = context.shared(trees)
    head = sides.head
    try:
        head.install()
    except StepFailed as failure:
        if failure.reason != "install_failed":
            remedy = "Mend the lockfile or the manifests, until a frozen install works."
            return blame(failure, lambda: sides.base.pristine, remedy)
        if failure.is_type_error:  # not failed, so that the type check runs and tells old from new
            return not_checked(failure, "")
        if _NEEDS_NETWORK.search(failure.output):
            return not_checked(failure, _SCRIPTS)
        return blame(failure, sides.base.install, _SCRIPTS)
    tool = f"{head.manager.name} {head.toolchain.manager_version}"
    frozen = head.manager.lockfile_path(head.snapshot) is not None
    return TrustSignal(
        True,
        {"manager": tool, "node": head.tools.node.version, "frozen": frozen},
        "high" if frozen else "medium",
        summary=f"{'frozen install' if frozen else 'installed without a lockfile,'} with {tool}",
    )
