"""Deciding how a Dockerfile moves, or why it can't. Nothing here writes or builds."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from codegenie import Finding
from codegenie_distroless.health import health_check
from codegenie_distroless.images import choose_runtime
from codegenie_distroless.launch import Launch, service_launch
from codegenie_distroless.losses import installed_packages, losses
from codegenie_distroless.musl import leave_musl
from codegenie_distroless.payload import clearing, copied_paths, pruning
from codegenie_distroless.rewrite import NewImage, rewrite
from codegenie_distroless.sources import service_sources
from codegenie_distroless.stages import Dockerfile, Refusal


@dataclass
class MigrationPlan:
    content: bytes | None = None
    """The new Dockerfile; None if there are refusals."""
    notes: list[str] = field(default_factory=list)
    refusals: list[Finding] = field(default_factory=list)


def make_plan(
    dockerfile: Dockerfile, vendor: str, reference: str | None = None, waive: Collection[str] = ()
) -> MigrationPlan:
    plan, final = MigrationPlan(), dockerfile.final

    @contextmanager
    def noting_refusal() -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            plan.refusals.append(refusal.finding(dockerfile.path))

    runtime = launch = paths = health = None
    with noting_refusal():
        _refuse_other_purposes(dockerfile)
        runtime = choose_runtime(dockerfile, vendor, reference)
    if plan.refusals and (plan.refusals[0].rule != "node-version" or "$" in final.root.image):
        return plan  # it may not be a Node service's stage, so further reasons could mislead
    with noting_refusal():
        edits, musl_notes = leave_musl(dockerfile)
    with noting_refusal():
        launch = service_launch(dockerfile)
    assumed = launch or Launch(final.workdir)
    sources = service_sources(dockerfile, assumed)
    lost = losses(dockerfile, assumed, sources)
    plan.refusals += [loss for loss in lost if loss.rule not in waive]
    with noting_refusal():
        if runtime and (check := final.last("HEALTHCHECK")):
            health = health_check(dockerfile, check.instruction, runtime, assumed)
    with noting_refusal():
        paths = None if _only_copies(dockerfile) else copied_paths(dockerfile, assumed)
    if plan.refusals or not runtime or not launch:
        return plan
    sources[dockerfile.path] = health or ""  # what the health check names must stay, too
    prune, prune_notes = pruning(dockerfile, launch, sources)
    tidying = [*prune, *clearing(dockerfile, launch, sources)]
    image = NewImage(runtime, launch, health, edits, tidying, paths)
    with noting_refusal():
        plan.content = rewrite(dockerfile, image)
        plan.notes = [*runtime.notes, *musl_notes, *prune_notes, *_notes(dockerfile, launch)]
    return plan


def _refuse_other_purposes(dockerfile: Dockerfile) -> None:
    final = dockerfile.final
    if re.search(r"(?i)(^|[-_])(dev|development|debug|test|tests|lint)($|[-_])", final.name or ""):
        raise Refusal(
            "last-stage",
            final.start.line,
            f"The last stage, {final.name}, is for development, by its name. "
            "Put the stage that you ship last.",
        )
    if trigger := final.last("ONBUILD"):
        message = "ONBUILD makes this a base for other builds, and those may need a shell."
        raise Refusal("last-stage", trigger.instruction.line, message)


def _only_copies(dockerfile: Dockerfile) -> bool:
    """Whether the last stage of a multi-stage build would work as it is on the new image."""
    final = dockerfile.final
    placing = final.steps("COPY", "ADD")
    # The new image starts in another folder than /.
    relative = any(s.workdir == "/" and not "".join(s.words[-1:]).startswith("/") for s in placing)
    return (
        len(dockerfile.stages) > 1
        and not final.parent
        and not final.steps("RUN", "VOLUME", "SHELL")
        and not relative
        and "".join(final.steps("WORKDIR")[0].words if final.last("WORKDIR") else "")[:1] == "/"
    )


def _notes(dockerfile: Dockerfile, launch: Launch) -> Iterator[str]:
    final = dockerfile.final
    if launch.through:
        yield (
            f"node now starts as process 1, without {', '.join(dict.fromkeys(launch.through))}. "
            "Handle SIGTERM in the service, or run it with --init."
        )
    if packages := installed_packages(final):
        yield f"These OS packages stay in the build: {', '.join(packages)}."
    ports = [word.partition("/")[0] for step in final.steps("EXPOSE") for word in step.words]
    if low := [port for port in ports if re.fullmatch(r"[0-9]{1,4}", port) and int(port) < 1024]:
        yield f"Not every container runtime lets a user other than root listen on port {low[0]}."
    if final.steps("VOLUME"):
        yield "Volumes that exist already must be made writable for user 65532."
