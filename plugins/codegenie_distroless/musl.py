"""Native modules that are built on Alpine's musl can't load on a distroless image's glibc."""

import re
from collections.abc import Iterator

from codegenie_distroless.dockerfile import Instruction
from codegenie_distroless.images import official_tag
from codegenie_distroless.launch import MANAGERS
from codegenie_distroless.losses import os_packages
from codegenie_distroless.package import lockfile_of, npm_entries
from codegenie_distroless.stages import BuildStep, Dockerfile, Refusal, Stage, resolve
from codegenie_node.ext import Manifest, read_manifest

_NATIVE = re.compile(
    r"bcrypt|argon2|sharp|canvas|(better-)?sqlite3|re2|grpc|pprof|bufferutil|@prisma/client"
    r"|nan|bindings|node-addon-api|node-gyp-build.*|prebuild-install|(@mapbox/)?node-pre-gyp"
    r"|.*(-|linux)musl\b.*"
)
_DEBIAN_NAMES = {
    **{name: name for name in ("python3", "make", "g++", "gcc", "git", "bash", "curl", "wget")},
    **{name: name for name in ("openssl", "ca-certificates", "tzdata", "tini", "dumb-init")},
    "build-base": "build-essential",
    "python": "python3",
    "libc6-compat": "",
    "gcompat": "",
}
_ALPINE_ONLY = ("apk", "adduser", "addgroup")


def leave_musl(dockerfile: Dockerfile) -> tuple[dict[Instruction, str], list[str]]:
    """Edits that move the stages that run Node to Debian, if that is called for; and notes."""
    stages = [s for s in dockerfile.needed() if "alpine" in s.root.image and _runs_node(s)]
    manifests = list(_manifests(dockerfile, stages))
    native = next((name for m in manifests for name in _native(dockerfile, m)), None)
    if not native:
        if any(m.dependencies and not lockfile_of(dockerfile.snapshot, m) for m in manifests):
            return {}, ["With no lockfile, a native module that Alpine builds could go unseen."]
        return {}, []
    edits: dict[Instruction, str] = {}
    for stage in stages:
        edits |= _debian_from(dockerfile, stage.root, stages, native)
        for step in stage.steps("RUN"):
            if any(command.program in _ALPINE_ONLY for command in step.commands):
                edits[step.instruction] = _debian_run(step, native)
    note = f"The build moves from Alpine to Debian, as {native} is native code that needs glibc."
    pinned = any("@" in stage.root.image for stage in stages)
    return edits, [note + (" Pin its digest again." if pinned else "")]


def _runs_node(stage: Stage) -> bool:
    return any(command.program in (*MANAGERS, "npx", "node") for _, command in stage.commands())


def _manifests(dockerfile: Dockerfile, stages: list[Stage]) -> Iterator[Manifest]:
    paths = {
        dockerfile.source_of(resolve(step.workdir, "package.json"), stage) or "package.json"
        for stage in stages
        for step, command in stage.commands()
        if command.program in MANAGERS
    }
    snapshot = dockerfile.snapshot
    return (read_manifest(snapshot, path) for path in sorted(paths) if path in snapshot)


def _native(dockerfile: Dockerfile, manifest: Manifest) -> Iterator[str]:
    yield from filter(_NATIVE.fullmatch, manifest.strings("dependencies"))
    lockfile = lockfile_of(dockerfile.snapshot, manifest)
    if entries := npm_entries(dockerfile.snapshot, lockfile):
        for path, entry in entries.items():
            name = path.rpartition("node_modules/")[2]
            if not entry.get("dev") and (_NATIVE.fullmatch(name) or entry.get("libc")):
                yield name
    elif lockfile:
        keys = re.findall(r"""(?m)^ *["'/]*(@?[\w./-]+)[@"]""", dockerfile.snapshot.text(lockfile))
        yield from filter(_NATIVE.fullmatch, keys)


def _debian_from(
    dockerfile: Dockerfile, root: Stage, moving: list[Stage], native: str
) -> dict[Instruction, str]:
    if official_tag(root.image) is None:
        raise _refusal(root.start.line, native, f"{root.image} has no Debian twin that is known")
    written = root.start.text.split()[0]
    staying = {s.root for s in dockerfile.stages} - {s.root for s in moving}
    for argument in dockerfile.preamble:
        for name, value in argument.pairs({}).items():
            reads = re.compile(rf"\$\{{?{re.escape(name)}\b").search
            shared = any(reads(other.start.text) for other in staying)
            if value and "alpine" in value and reads(written) and "@" not in written and not shared:
                return {argument: dockerfile.written(argument).replace(value, _slim(value))}
    image = written if "alpine" in written else root.image
    return {root.start: dockerfile.written(root.start).replace(written, _slim(image), 1)}


def _slim(image: str) -> str:
    return re.sub(r"alpine([\d.]|\$\{\w+\}|\$\w+)*", "slim", image.partition("@")[0])


def _debian_run(step: BuildStep, native: str) -> str:
    names = []
    for command in step.commands:
        packages = os_packages(command)
        if command.program == "apk" and command.operands in (["update"], ["upgrade"]):
            continue
        if not packages or set(packages) - _DEBIAN_NAMES.keys():
            raise _refusal(step.instruction.line, native, "this line works only on Alpine")
        names += [_DEBIAN_NAMES[name] for name in packages if _DEBIAN_NAMES[name]]
    install = "RUN apt-get update && apt-get install -y --no-install-recommends "
    return install + " ".join(dict.fromkeys(names)) if names else ""


def _refusal(line: int, native: str, obstacle: str) -> Refusal:
    return Refusal(
        "musl",
        line,
        f"{native} is native code. Installed on Alpine (musl), it can't load in the new image "
        f"(glibc), and {obstacle}. Move the build to node:MAJOR-slim first.",
    )
