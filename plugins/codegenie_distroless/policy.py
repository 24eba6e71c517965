"""What a migrated Dockerfile must hold to, judged from its text alone."""

import posixpath
from collections.abc import Iterator

from codegenie import Finding
from codegenie_distroless.dockerfile import exec_form
from codegenie_distroless.images import NODE_PATHS, is_distroless, node_major
from codegenie_distroless.launch import MANAGERS, Launch, service_launch
from codegenie_distroless.losses import losses
from codegenie_distroless.musl import leave_musl
from codegenie_distroless.sources import service_sources
from codegenie_distroless.stages import Dockerfile, Refusal, Stage


def violations(base: Dockerfile, head: Dockerfile, reference: str | None) -> list[Finding]:
    root = head.final.root
    if not is_distroless(root.image, reference):
        message = f"{root.image} is not a distroless Node image."
        return [Finding("not-distroless", message, head.path, root.start.line)]
    faults = [*_user(head.final), *_shell_use(head.final), *_kept(base, head)]
    try:
        launch = service_launch(base)
    except Refusal:
        launch = Launch(base.final.workdir)
    lost = losses(base, launch, service_sources(base, launch))
    return [*(fault.finding(head.path) for fault in faults), *(_moved(f, base, head) for f in lost)]


def _moved(finding: Finding, base: Dockerfile, head: Dockerfile) -> Finding:
    """A finding in the base's Dockerfile, at the place that its line has in the head's."""
    if finding.path != base.path or not finding.line:
        return finding
    text = base.lines[finding.line - 1]
    line = head.lines.index(text) + 1 if text in head.lines else None
    return Finding(finding.rule, finding.message, head.path, line)


def _user(final: Stage) -> Iterator[Refusal]:
    if step := final.last("USER"):
        name = "".join(step.words).partition(":")[0]
        if name != "nonroot" and not (name.isdecimal() and name.strip("0")):
            message = f"The image must run as nonroot or a number other than 0, not as {name}."
            yield Refusal("user", step.instruction.line, message)
    elif "nonroot" not in final.root.image and not final.root.image.startswith("cgr.dev/"):
        yield Refusal("user", final.start.line, "The image runs as root. Add USER 65532.")


def _shell_use(final: Stage) -> Iterator[Refusal]:
    entry = final.last("ENTRYPOINT")
    steps = [*final.steps("RUN"), entry, final.last("CMD"), final.last("HEALTHCHECK")]
    for instruction in (step.instruction for step in steps if step):
        keyword, text, line = instruction.keyword, instruction.text, instruction.line
        if keyword == "HEALTHCHECK" and text.upper() == "NONE":
            continue
        words = exec_form(text[len("CMD") :].strip() if keyword == "HEALTHCHECK" else text)
        program = words[0] if words else ""
        if words is None:
            yield Refusal("needs-shell", line, f"This form of {keyword} needs a shell.")
        elif keyword != "CMD" and program not in NODE_PATHS.values():
            yield Refusal("needs-shell", line, f"The image has no {program or 'such program'}.")
        elif keyword == "CMD" and posixpath.basename(program) in ("node", "sh", *MANAGERS):
            message = f"The entry point is node, which would take {program} for a script."
            yield Refusal("start-command", line, message)
    if not entry and not final.last("CMD"):
        yield Refusal("start-command", final.start.line, "The image gives node nothing to run.")


def _kept(base: Dockerfile, head: Dockerfile) -> Iterator[Refusal]:
    line = head.final.root.start.line
    before, after = node_major(base.final.root.image), node_major(head.final.root.image)
    if before and after and before != after:
        yield Refusal("node-version", line, f"Node {before} has become Node {after}.")
    for keyword in ("HEALTHCHECK", "EXPOSE", "VOLUME"):
        if base.final.last(keyword) and not head.final.last(keyword):
            yield Refusal("setting-lost", line, f"The image has lost its {keyword}.")
    if names := sorted(_variables(base.final) - _variables(head.final)):
        yield Refusal("setting-lost", line, f"The image has lost ENV {', '.join(names)}.")
    try:
        for instruction in list(leave_musl(head)[0])[:1]:
            yield Refusal("musl", instruction.line, "Native code built here can't load on glibc.")
    except Refusal as refusal:
        yield refusal


def _variables(stage: Stage) -> set[str]:
    return {name for step in stage.steps("ENV") for name in step.instruction.pairs({})}
