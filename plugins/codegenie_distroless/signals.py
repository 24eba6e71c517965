"""The two signals of a migration. Each imports its work late, as every command loads this."""

from typing import TYPE_CHECKING

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie.ext import plural
from codegenie_distroless.settings import DistrolessSettings

if TYPE_CHECKING:
    from codegenie_distroless.stages import Dockerfile

WAIVABLE = ("child-process", "npm-variable", "os-package", "system-change")


def _sides(context: GateContext) -> tuple["Dockerfile", "Dockerfile"]:
    from codegenie_distroless.stages import Dockerfile

    settings = context.settings[DistrolessSettings]
    path, arguments = settings.dockerfile, settings.build_args
    return Dockerfile(context.base, path, arguments), Dockerfile(context.head, path, arguments)


@register_signal_kind("dockerfile_policy", order=10, waivable=WAIVABLE)
def dockerfile_policy(context: GateContext) -> TrustSignal:
    from codegenie_distroless.policy import violations

    base, head = context.shared(_sides)
    findings = violations(base, head, context.settings[DistrolessSettings].reference)
    summary = plural(len(findings), "finding") if findings else "distroless, not root, no shell"
    details = {"image": head.final.root.image}
    return TrustSignal(not findings, details, findings=findings, summary=summary)


@register_signal_kind("image_build", order=20, proof=True)
def image_build(context: GateContext) -> TrustSignal:
    from codegenie_distroless.trial import try_image

    return try_image(context, *context.shared(_sides))
