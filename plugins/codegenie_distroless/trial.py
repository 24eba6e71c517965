"""Build the migrated image and start it. On a failure, see whether the base does any better."""

import json
import re
from dataclasses import dataclass

from codegenie import Completed, Finding, GateContext, TrustSignal
from codegenie.ext import one_line, tail
from codegenie_distroless.engine import Engine, EngineFailed, find_engine
from codegenie_distroless.images import node_major
from codegenie_distroless.settings import DistrolessSettings
from codegenie_distroless.stages import Dockerfile

_PROBE = (
    "JSON.stringify([parseInt(process.versions.node), process.getuid(),"
    " Object.values(require('os').networkInterfaces()).flat().some(a => !a.internal)])"
)
_PROBE_S = 60
_CANNOT_LOAD = re.compile(
    r"MODULE_NOT_FOUND|Cannot find (module|package)|ERR_DLOPEN_FAILED|node: bad option"
    r"|error while loading shared libraries"
)
_MAY_BE_NEW = re.compile(r"\b(EACCES|EPERM|EROFS)\b|\bspawn\w* \S+ ENOENT|" + _CANNOT_LOAD.pattern)
_CAUSE = re.compile(r"\b(?:E(?!RR(?:OR)?\b|LIFECYCLE)[A-Z_]{4,}|[A-Z]\w*Error)\b|\bError: .*")
_MANAGER_NOISE = re.compile(r"(?m)^(npm |> |\$ |yarn run |info Visit|error Command| ?ELIFE).*")


def try_image(context: GateContext, base: Dockerfile, head: Dockerfile) -> TrustSignal:
    settings = context.settings[DistrolessSettings]
    log = context.logs / "image_build.log"
    try:
        engine = find_engine(settings.engine, log, settings.timeout_s, context.cleanup)
    except EngineFailed as error:
        remedy = f"Install docker, podman or buildah, and run this again.\n{error}"
        return TrustSignal.degraded("no_engine", "there is no container engine that works", remedy)
    for image in dict.fromkeys(stage.root.image for stage in head.needed()[::-1]):
        context.progress(f"Looking for {image}")
        try:
            if image != "scratch":
                engine.obtain(image)
        except EngineFailed as error:
            remedy = f"Pull it with {engine.name}, and run this again.\n{error}"
            return TrustSignal.degraded("pull_failed", f"{image} can't be pulled", remedy)
    try:
        return _Trial(context, settings, engine, base, head).judge()
    except EngineFailed as error:
        summary = f"{engine.name} could not start a container with no network"
        return TrustSignal.degraded("engine_failed", summary, str(error))


@dataclass(frozen=True)
class _Trial:
    context: GateContext
    settings: DistrolessSettings
    engine: Engine
    base: Dockerfile
    head: Dockerfile

    def judge(self) -> TrustSignal:
        image, built = self._build(self.head, "head")
        if built.timed_out:
            remedy = "Allow more with --set distroless.timeout_s=SECONDS."
            return TrustSignal.degraded("timeout", "the build ran out of time", remedy)
        if not built.ok:
            if self._build(self.base, "base")[1].ok:
                return self._failed("build-failed", "the image no longer builds", built)
            summary = "the image does not build here, at the base either"
            return TrustSignal.degraded("base_fails_too", summary, tail(built.output, 8))
        command = self.engine.command(image)
        self.context.progress("Starting the new image")
        probe = self.engine.start(image, [command[0], "-p", _PROBE], {"NODE_OPTIONS": ""}, _PROBE_S)
        if not probe.ok:
            raise EngineFailed(tail(probe.output, 5))
        major, user, online = json.loads(probe.stdout)
        if online:
            raise EngineFailed("The container had a network, so the service was not started.")
        if (wanted := node_major(self.base.final.root.image)) and wanted != major:
            return self._failed("node-version", f"the image has Node {major}, not {wanted}")
        if user == 0:
            return self._failed("user", "the image runs as root")
        # The time that the engine takes to start node must not count as time that it stayed up.
        seconds = self.settings.start_s + probe.duration_s
        ran = self.engine.start(image, command, self.settings.env, seconds)
        details = {"engine": self.engine.name, "node": major, "user": user}
        if ran.timed_out and not _MAY_BE_NEW.search(ran.output):
            summary = f"built, and stayed up for {self.settings.start_s:g} s as user {user}"
            return TrustSignal(True, details, summary=summary)
        if not ran.timed_out and ran.exit_code and _CANNOT_LOAD.search(ran.output):
            return self._failed("start-failed", "the service can't load its code", ran)
        return self._compare(ran, seconds, details)

    def _compare(self, ran: Completed, seconds: float, details: dict[str, object]) -> TrustSignal:
        ending = "reports errors" if ran.timed_out else f"exits with {ran.exit_code}"
        image, built = self._build(self.base, "base")
        if not built.ok:
            summary = f"the service {ending}, and the base does not build for comparison"
            return TrustSignal.degraded("base_fails_too", summary, tail(ran.output, 12))
        self.context.progress("Starting the old image")
        # The base may start through a package manager, which takes longer to reach the same end.
        allowed = seconds if ran.timed_out else seconds + self.settings.start_s
        before = self.engine.start(image, self.engine.command(image), self.settings.env, allowed)
        if not same_ending(before, ran):
            return self._failed("start-failed", f"the service {ending}, unlike the base's", ran)
        if ran.timed_out or ran.ok:
            summary = f"built, and {'stays up' if ran.timed_out else ending}, like the base's"
            return TrustSignal(True, details, "medium", summary=summary)
        return TrustSignal.degraded(
            "base_exits_too",
            f"built, but the service {ending} here, just as the base's does",
            "It has no network here. If it lacks a variable, pass "
            f"--set distroless.env.NAME=VALUE.\n{tail(ran.output, 12)}",
        )

    def _build(self, dockerfile: Dockerfile, side: str) -> tuple[str, Completed]:
        self.context.progress(f"Building the {side}'s image with {self.engine.name}")
        folder = dockerfile.snapshot.checkout(self.context.scratch / f"image-{side}")
        return self.engine.build(folder, dockerfile.path, self.settings.build_args)

    def _failed(self, rule: str, summary: str, done: Completed | None = None) -> TrustSignal:
        message = f"{summary}\n{tail(done.output, 20)}".strip() if done else summary
        finding = Finding(rule, message, self.head.path, self.head.final.start.line)
        return TrustSignal(False, {"engine": self.engine.name}, findings=[finding], summary=summary)


def same_ending(base: Completed, head: Completed) -> bool:
    """Whether both stay up with no new fault, or both exit alike and for the same cause."""
    if base.timed_out or head.timed_out:
        faults = [{m[0] for m in _MAY_BE_NEW.finditer(done.output)} for done in (base, head)]
        return base.timed_out and head.timed_out and faults[1] <= faults[0]
    return base.exit_code == head.exit_code and _causes(base) == _causes(head)


def _causes(done: Completed) -> set[str]:
    """The errors that it names, or else its last line, without times, ports or ids."""
    output = _MANAGER_NOISE.sub("", done.output)
    causes = _CAUSE.findall(output) or [tail(output, 1)]
    return {re.sub(r"\d+", "0", one_line(cause)) for cause in causes}
