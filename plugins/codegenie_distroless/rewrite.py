"""Writing the new Dockerfile. Lines that need no change stay as they are."""

import codecs
import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

from codegenie_distroless.dockerfile import DIRECTIVE, VARIABLE, Instruction
from codegenie_distroless.images import OWNER, RuntimeImage
from codegenie_distroless.launch import Launch
from codegenie_distroless.stages import Dockerfile, Refusal

_DESCRIBE_THE_IMAGE = ("EXPOSE", "LABEL", "MAINTAINER", "STOPSIGNAL", "VOLUME")
_START = ("HEALTHCHECK", "ENTRYPOINT", "CMD")


class NewImage(NamedTuple):
    """What the rewritten Dockerfile is to build, and how that starts."""

    runtime: RuntimeImage
    launch: Launch
    health_check: str | None
    edits: Mapping[Instruction, str]
    """Changes to the stages that build."""
    tidying: Sequence[str]
    paths: Sequence[str] | None
    """What a new last stage copies. None if the old one only copies, and so can be kept."""


def rewrite(dockerfile: Dockerfile, image: NewImage) -> bytes:
    lines: list[str | None] = list(dockerfile.lines)
    edits = dict(image.edits)
    for step in dockerfile.final.own:
        if step.instruction.keyword in _START:
            edits[step.instruction] = ""
    build = _swap_base if image.paths is None else _add_stage
    ending = [*build(dockerfile, image, edits), *_start(dockerfile, image)]
    for instruction, text in edits.items():
        moved = not text and instruction.keyword in (*_START, *_DESCRIBE_THE_IMAGE)
        first = instruction.line - 1 - (len(_comments(dockerfile, instruction)) if moved else 0)
        span = range(first, instruction.last_line)
        inner = [] if moved else _inner_comments(dockerfile, instruction, text)
        lines[first : span.stop] = [None] * len(span)
        lines[first] = "\n".join([*inner, text]).strip("\n") or None
        if lines[first] is None and lines[first - 1] == "" and lines[span.stop :][:1] == [""]:
            lines[span.stop] = None
    kept = "\n".join(line for line in lines if line is not None).rstrip("\n")
    old = dockerfile.snapshot.read(dockerfile.path)
    text = "\n".join([kept, *ending, ""]).replace("\n", "\r\n" if b"\r\n" in old else "\n")
    mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
    return mark + text.encode(errors="surrogateescape")


def _swap_base(dockerfile: Dockerfile, image: NewImage, edits: dict[Instruction, str]) -> list[str]:
    final = dockerfile.final
    edits[final.start] = _from(dockerfile, image.runtime)
    user = final.last("USER")
    was_root = user is None or user.words[:1] in (["root"], ["0"])
    for instruction in (step.instruction for step in final.own):
        text = dockerfile.written(instruction)
        if instruction.keyword == "USER":
            edits[instruction] = ""
        elif instruction.flag("chown") is not None:
            edits[instruction] = re.sub(r"--chown=\S+", f"--chown={OWNER}", text, count=1)
        elif instruction.keyword in ("COPY", "ADD") and was_root:  # root could write to these
            edits[instruction] = re.sub(r"\w+", rf"\g<0> --chown={OWNER}", text, count=1)
    moved = image.launch.workdir != final.workdir
    return ["", *([f"WORKDIR {image.launch.workdir}"] if moved else [])]


def _add_stage(dockerfile: Dockerfile, image: NewImage, edits: dict[Instruction, str]) -> list[str]:
    final = dockerfile.final
    # The new stage takes the old one's name, so that `--target` still gives the last image.
    names = [f"{final.name}-build"] if final.name else ["build", "assemble"]
    numbered = (f"{names[0]}-{number}" for number in count(2))
    name = next(name for name in chain(names, numbered) if not dockerfile.stage(name))
    start = edits.get(final.start, dockerfile.written(final.start))
    edits[final.start] = re.sub(r"(?i)\s+AS\s+\S+\s*$", "", start).rstrip() + f" AS {name}"
    volumes = [step.absolute(path) for step in final.steps("VOLUME") for path in step.words]
    tidying = [*image.tidying, *([shlex.join(["mkdir", "-p", *volumes])] if volumes else [])]
    lines = ["", *(["USER root"] if final.last("USER") else [])] if tidying else []
    lines += [f"RUN {command}" for command in tidying]
    lines += ["", _from(dockerfile, image.runtime)]
    for path in image.paths or ():
        pair = f"{path} {path}" if re.fullmatch(r"[\w/.@+-]+", path) else json.dumps([path, path])
        lines.append(f"COPY --from={name} --chown={OWNER} {pair}")
    lines.append(f"WORKDIR {image.launch.workdir}")
    for instruction in _carried(dockerfile):
        if instruction.keyword in _DESCRIBE_THE_IMAGE and instruction.line > final.start.line:
            edits[instruction] = ""
            lines += _comments(dockerfile, instruction)
        lines.append(dockerfile.written(instruction))
    return lines


def _carried(dockerfile: Dockerfile) -> list[Instruction]:
    """What the image's settings come from. An ARG that only the build reads is left behind."""
    carried = []
    read: set[str] = set()
    for step in reversed(dockerfile.final.steps("ARG", "ENV", *_DESCRIBE_THE_IMAGE)):
        instruction = step.instruction
        if instruction.keyword != "ARG" or read & instruction.pairs({}).keys():
            carried.append(instruction)
            read |= {match[1] or match[2] for match in VARIABLE.finditer(instruction.text)}
    return carried[::-1]


def _from(dockerfile: Dockerfile, runtime: RuntimeImage) -> str:
    platform, name = dockerfile.final.root.start.flag("platform"), dockerfile.final.name
    flag = f"--platform={platform} " if platform else ""
    return f"FROM {flag}{runtime.reference}" + (f" AS {name}" if name else "")


def _start(dockerfile: Dockerfile, image: NewImage) -> Iterator[str]:
    def comments(*keywords: str) -> Iterator[str]:
        for instruction in (step.instruction for step in dockerfile.final.own):
            if instruction.keyword in keywords:
                yield from _comments(dockerfile, instruction)
                yield from _inner_comments(dockerfile, instruction, "")

    for name, value in image.launch.env.items():
        if not value.isprintable() or re.search(r'["$`\\]', value):
            message = f"The command gives {name} a value that is hard to quote. Set it with ENV."
            raise Refusal("start-command", dockerfile.final.start.line, message)
        yield f'ENV {name}="{value}"'
    yield f"USER {OWNER}"
    yield from comments("HEALTHCHECK")
    if image.health_check:
        yield image.health_check
    yield from comments("ENTRYPOINT", "CMD")
    arguments, fixed = image.launch.arguments, image.launch.fixed
    if fixed:
        yield f"ENTRYPOINT {json.dumps([image.runtime.node, *arguments[:fixed]])}"
    if arguments[fixed:]:
        yield f"CMD {json.dumps(arguments[fixed:])}"


def _comments(dockerfile: Dockerfile, instruction: Instruction) -> list[str]:
    """The comment that stands directly above an instruction."""
    first = end = instruction.line - 1
    lines = dockerfile.lines
    while first and lines[first - 1].lstrip()[:1] == "#" and not DIRECTIVE.match(lines[first - 1]):
        first -= 1
    return lines[first:end]


def _inner_comments(dockerfile: Dockerfile, instruction: Instruction, kept: str) -> list[str]:
    lines = (line.strip() for line in dockerfile.written(instruction).split("\n"))
    return [line for line in lines if line.startswith("#") and line not in kept]
