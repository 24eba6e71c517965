"""The images that a service moves from, and those that it moves to."""

import re
from functools import partial
from typing import NamedTuple

from codegenie_distroless.dockerfile import VARIABLE
from codegenie_distroless.stages import Dockerfile, Refusal, Stage, written_by

IMAGE_ENTRY = "/usr/local/bin/docker-entrypoint.sh"
OWNER = "65532:65532"
NODE_PATHS = {"google": "/nodejs/bin/node", "chainguard": "/usr/bin/node"}
_MAINTAINED = {22: "debian13", 24: "debian13", 26: "debian13"}
_FROZEN = {18: "debian12", 20: "debian13"}
_CODE_NAMES = {"fermium": 14, "gallium": 16, "hydrogen": 18, "iron": 20, "jod": 22, "krypton": 24}
_OFFICIAL = re.compile(
    r"(?:(?:.+/)?library/|docker\.io/|mirror\.gcr\.io/)?node(?::([^@]+))?(?:@.+)?"
)
_DISTROLESS = re.compile(r"(?:.+/)?distroless/nodejs(\d*)[^/]*|cgr\.dev/[^/]+/node(?:[:@].+)?")


class RuntimeImage(NamedTuple):
    reference: str
    """As it is written after FROM."""
    node: str
    major: int | None
    notes: tuple[str, ...] = ()


def official_tag(image: str) -> str | None:
    """The tag of Docker's own `node` image; None for any other image."""
    match = _OFFICIAL.fullmatch(image)
    return (match[1] or "latest") if match else None


def replaces_entry(dockerfile: Dockerfile) -> bool:
    """Whether the node image's ENTRYPOINT, which only runs the CMD, is now another script."""
    final = dockerfile.final
    copied = (step.absolute("".join(step.words[-1:])) for step in final.steps("COPY", "ADD"))
    written = (path for _, command in final.commands() for path in written_by(command))
    return bool(dockerfile.source_of(IMAGE_ENTRY)) or IMAGE_ENTRY in {*copied, *written}


def is_distroless(image: str, reference: str | None = None) -> bool:
    has_shell = re.search(r":debug|-dev\b", image.rpartition("/")[2])
    return image == reference or bool(_DISTROLESS.fullmatch(image) and not has_shell)


def node_major(image: str) -> int | None:
    if distroless := _DISTROLESS.fullmatch(image):
        return int(distroless[1]) if distroless[1] else None
    first = re.split(r"[.-]", official_tag(image) or "")[0]
    return int(first) if re.fullmatch(r"[0-9]{1,3}", first) else _CODE_NAMES.get(first)


def choose_runtime(dockerfile: Dockerfile, vendor: str, reference: str | None) -> RuntimeImage:
    root = dockerfile.final.root
    line, tag, major = root.start.line, official_tag(root.image), node_major(root.image)
    refuse_version = partial(Refusal, "node-version", line)
    if "$" in root.image:
        raise refuse_version(
            f"{root.image} depends on an ARG with no default. Give it one, or pass "
            "--set distroless.build_args.NAME=VALUE."
        )
    if tag is None:
        raise Refusal(
            "base-image",
            line,
            f"The last stage is built on {root.image}, not on the official node image, so what "
            "it needs from there is unknown. If Node runs the service, base it on node:MAJOR.",
        )
    if major is None and (vendor == "google" or reference or tag.startswith("lts")):
        raise refuse_version(
            f"{root.image} names no Node major, so there is none to keep. "
            f"Pin the one that you run, as in node:{max(_MAINTAINED) - 2}-slim."
        )
    if reference:
        return RuntimeImage(reference, NODE_PATHS[vendor], major)
    if major and vendor == "google":
        return _google(dockerfile, root, major)
    if major and major < max(_MAINTAINED):
        raise refuse_version(
            f"No free Chainguard image has Node {major}: there is only `latest`. With a "
            f"subscription, pass --set distroless.reference=cgr.dev/ORG/node:{major}."
        )
    note = "Chainguard's `latest` follows the newest Node major."
    return RuntimeImage("cgr.dev/chainguard/node:latest", NODE_PATHS["chainguard"], major, (note,))


def _google(dockerfile: Dockerfile, root: Stage, major: int) -> RuntimeImage:
    maintained = ", ".join(map(str, _MAINTAINED))
    debian = (_MAINTAINED | _FROZEN).get(major)
    if debian is None:
        fault = f"No current distroless image has Node {major}. Move to one of {maintained} first."
        raise Refusal("node-version", root.start.line, fault)
    notes, version = [], str(major)
    if major in _FROZEN:
        notes.append(f"The image for Node {major} is no longer updated; {maintained} are.")
    for match in VARIABLE.finditer(root.start.text):
        name = match[1] or match[2]
        value = dockerfile.arguments.get(name, "")
        if value == str(major):
            version = f"${{{name}}}"
        elif str(major) in value:
            notes.append(f"The last stage does not follow {name}: change its major along with it.")
    image = f"gcr.io/distroless/nodejs{version}-{debian}:nonroot"
    return RuntimeImage(image, NODE_PATHS["google"], major, tuple(notes))
