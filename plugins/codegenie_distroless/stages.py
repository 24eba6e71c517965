"""A Dockerfile's stages: what each inherits, and where its files come from."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from codegenie import CodegenieError, Finding, Snapshot
from codegenie_distroless.dockerfile import Instruction, exec_form, expand, parse
from codegenie_node.ext import shell

MAX_BYTES = 256 * 1024
MAX_STAGES = 100


@dataclass(eq=False)
class Refusal(Exception):
    """Why a Dockerfile can't be moved as it stands."""

    rule: str
    line: int
    message: str

    def finding(self, dockerfile: str) -> Finding:
        return Finding(self.rule, self.message, dockerfile, self.line)


class BuildStep(NamedTuple):
    """An instruction, and the state in which it is carried out."""

    instruction: Instruction
    workdir: str
    variables: Mapping[str, str]

    @property
    def words(self) -> list[str]:
        return self.instruction.words(self.variables)

    @property
    def commands(self) -> list[shell.Command]:
        """What a RUN runs."""
        if (listed := exec_form(self.instruction.text)) is not None:
            return _opened([shell.Command(tuple(listed))])
        script = "\n".join([self.instruction.text, *self.instruction.heredocs])
        return _opened(shell.with_substitutions(expand(script, self.variables)))

    def absolute(self, path: str) -> str:
        return resolve(self.workdir, path)


@dataclass(eq=False)
class Stage:
    start: Instruction
    name: str | None
    image: str
    """What follows FROM, with the defaults of its ARGs filled in."""
    parent: "Stage | None"
    workdir: str = "/"
    variables: dict[str, str] = field(default_factory=dict)
    own: list[BuildStep] = field(default_factory=list)

    @property
    def root(self) -> "Stage":
        """The first of the stages that it is built on."""
        return self.parent.root if self.parent else self

    def steps(self, *keywords: str) -> list[BuildStep]:
        """Its parents' steps, then its own."""
        inherited = self.parent.steps(*keywords) if self.parent else []
        return inherited + [step for step in self.own if step.instruction.keyword in keywords]

    def last(self, keyword: str) -> BuildStep | None:
        return next(reversed(self.steps(keyword)), None)

    def commands(self) -> Iterator[tuple[BuildStep, shell.Command]]:
        return ((step, command) for step in self.steps("RUN") for command in step.commands)


class Dockerfile:
    """`path` starts at the project's folder, which is the build's context."""

    def __init__(self, snapshot: Snapshot, path: str, build_args: Mapping[str, str]) -> None:
        if snapshot.size(path) > MAX_BYTES:
            raise CodegenieError(f"{path} is larger than the limit of {MAX_BYTES >> 10} KiB.")
        self.snapshot = snapshot
        self.path = path
        text = snapshot.read(path).decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
        self.lines = text.split("\n")
        self.arguments: dict[str, str] = {}
        """The ARGs above the first FROM."""
        self.preamble: list[Instruction] = []
        self.stages: list[Stage] = []
        self._build_args = build_args
        self._sources: dict[tuple[Stage, str], str | None] = {}
        for instruction in parse(text, path):
            if instruction.keyword == "FROM":
                self._begin(instruction)
            elif self.stages:
                self._add(instruction, self.stages[-1])
            else:
                self.preamble.append(instruction)
                self._declare(instruction, self.arguments)
        if not self.stages:
            raise CodegenieError(f"{path} has no FROM.", "Name a Dockerfile with --dockerfile.")
        self.final = self.stages[-1]

    def written(self, instruction: Instruction) -> str:
        """The instruction's lines as they stand in the file."""
        return "\n".join(self.lines[instruction.line - 1 : instruction.last_line])

    def stage(self, name: str | None) -> Stage | None:
        for index, stage in enumerate(self.stages):
            if name and name.lower() in (str(index), (stage.name or "").lower()):
                return stage
        return None

    def needed(self) -> list[Stage]:
        """The stages that go into the last one, itself included."""
        wanted: set[Stage | None] = {self.final}
        for stage in reversed(self.stages):
            if stage in wanted:
                wanted.add(stage.parent)
                wanted.update(self._origin(step) for step in stage.own)
        return [stage for stage in self.stages if stage in wanted]

    def source_of(self, path: str, stage: Stage | None = None) -> str | None:
        """The project's file that COPY puts at `path` in the image."""
        key = (stage or self.final, path)
        if key not in self._sources:
            self._sources[key] = None  # a stage may name itself
            self._sources[key] = next(self._copied_to(*key), None)
        return self._sources[key]

    def _copied_to(self, stage: Stage, path: str) -> Iterator[str]:
        for step in reversed(stage.steps("COPY", "ADD")):
            origin = self._origin(step)
            if step.instruction.heredocs or (step.instruction.flag("from") and not origin):
                continue
            for candidate in _candidates(step, path):
                place = resolve("/", candidate)
                found = self.source_of(place, origin) if origin else place[1:]
                if found and found in self.snapshot:
                    yield found

    def _origin(self, step: BuildStep) -> Stage | None:
        return self.stage(expand(step.instruction.flag("from") or "", step.variables))

    def _add(self, instruction: Instruction, stage: Stage) -> None:
        step = BuildStep(instruction, stage.workdir, stage.variables)
        stage.own.append(step)
        if instruction.keyword == "WORKDIR":
            stage.workdir = step.absolute(" ".join(step.words))
        elif instruction.keyword in ("ARG", "ENV"):
            stage.variables = dict(stage.variables)
            self._declare(instruction, stage.variables)

    def _declare(self, instruction: Instruction, variables: dict[str, str]) -> None:
        for name, value in instruction.pairs(variables).items():
            if instruction.keyword == "ARG":
                default = self.arguments.get(name) if value is None else value
                value = self._build_args.get(name, default)
            if value is not None:
                variables[name] = value

    def _begin(self, instruction: Instruction) -> None:
        words = instruction.words(self.arguments)
        if len(words) != 1 and (len(words) != 3 or words[1].upper() != "AS"):
            raise CodegenieError(
                f"{self.path}:{instruction.line}: this is not FROM IMAGE [AS NAME].",
                "Mend the file.",
            )
        if len(self.stages) == MAX_STAGES:
            raise CodegenieError(f"{self.path} has more than the limit of {MAX_STAGES} stages.")
        parent = self.stage(words[0])
        stage = Stage(instruction, words[2] if words[1:] else None, words[0], parent)
        if parent:
            stage.workdir, stage.variables = parent.workdir, parent.variables
        self.stages.append(stage)


def resolve(folder: str, path: str) -> str:
    """The absolute path, in the image, of `path` as seen from `folder`."""
    return "/" + posixpath.normpath(posixpath.join(folder, path)).lstrip("/")


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def written_by(command: shell.Command) -> list[str]:
    """The paths that a command makes or changes, where its words show them."""
    paths, words = list(command.writes), command.arguments
    if command.program in ("mkdir", "touch", "tee"):
        paths += command.operands
    elif command.program in ("cp", "mv", "ln", "install") or (
        command.program == "sed" and any(word.startswith("-i") for word in words)
    ):
        paths += command.operands[-1:]
    elif command.program in ("curl", "wget", "tar", "unzip"):
        pairs = pairwise(words)
        paths += [path for flag, path in pairs if re.fullmatch(r"-\w*[oOCd]|--output", flag)]
    return [path for path in paths if path.startswith("/")]


def _opened(outer: Iterable[shell.Command]) -> list[shell.Command]:
    """Each command, and after a `sh -c` or `su -c`, those of its script."""
    found = []
    for command in outer:
        found.append(command)
        if command.program.endswith("sh") or command.program == "su":
            for flag, script in pairwise(command.arguments):
                found += shell.with_substitutions(script) if re.fullmatch(r"-[a-z]*c", flag) else ()
    return found


def _candidates(step: BuildStep, path: str) -> Iterator[str]:
    """Each source that would land at `path`, if it exists."""
    *sources, target = step.words or [""]
    target = step.absolute(target)
    if not is_within(path, target):
        return
    rest = path.removeprefix(target).lstrip("/")
    for source in sources:
        folder, name = posixpath.split(source)
        if rest and "/" not in rest and fnmatchcase(rest, name):
            yield posixpath.join(folder, rest)
        yield posixpath.join(source, rest)
