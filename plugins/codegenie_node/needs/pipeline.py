"""What the repository's CI does with this project: each command, with its variables."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

from codegenie_node.needs.calls import script_called, unwrapped
from codegenie_node.needs.project import Project
from codegenie_node.project.ci import circleci, github, gitlab, travis
from codegenie_node.project.ci.shape import UNKNOWN, Job, expand
from codegenie_node.source import shell

_READERS = (github.jobs, gitlab.jobs, circleci.jobs, travis.jobs)
_MAX_JOBS = 300
_FOLDER_FLAGS = ("--prefix", "-C", "--dir", "--cwd")
_ENV_FILE = re.compile(r"(.*/)?\.env(\.[\w.]+)?")
_EXPORTS = re.compile(r"\$\{?(GITHUB_ENV|BASH_ENV)\}?")


@dataclass(frozen=True)
class Call:
    words: tuple[str, ...]
    """From the program on, with variables filled in."""
    folder: str
    env: dict[str, str]
    reads: str = ""
    """The file that is its input."""

    @property
    def script(self) -> str | None:
        return script_called(self.words)


@dataclass(eq=False)
class Run:
    job: Job
    calls: list[Call] = field(default_factory=list)
    copies: dict[str, str] = field(default_factory=dict)
    """For each env file that the job makes, the file that it copies, or else UNKNOWN."""


def runs(project: Project) -> list[Run]:
    jobs = (job for read in _READERS for job in read(project.root))
    return [_follow(job) for job in islice(jobs, _MAX_JOBS)]


def own_calls(project: Project, run: Run) -> Iterator[Call]:
    return (call for call in run.calls if call.folder in project.packages)


def _follow(job: Job) -> Run:
    run = Run(job)
    exported: dict[str, str] = {}
    for step in job.steps:
        folder, local = _join("", step.folder), dict[str, str]()
        for command in shell.commands(step.script):
            env = {**step.env, **exported, **local}
            words = [expand(word, env) if command.expands else word for word in command.words]
            called = unwrapped(words)
            match called:
                case ["cd", target]:
                    folder = _join(folder, target)
                case ["export", *assignments]:
                    local |= _assigned(assignments)
                case ["echo" | "printf", *lines] if command.writes:
                    exported |= _written(run, folder, lines, command.writes[0])
                case ["cp" | "mv" | "ln", *_, source, target] if _ENV_FILE.fullmatch(target):
                    run.copies[_join(folder, target)] = _join(folder, source)
                case ["cat", source] if any(map(_ENV_FILE.fullmatch, command.writes)):
                    run.copies[_join(folder, command.writes[0])] = _join(folder, source)
                case [_, *_]:
                    env |= _assigned(words[: len(words) - len(called)])
                    reads = dict(pairwise(command.redirections)).get("<", "")
                    run.calls.append(replace(_call(called, folder, env), reads=reads))
    return run


def _written(run: Run, folder: str, lines: Sequence[str], target: str) -> dict[str, str]:
    """The variables that an `echo` hands to later steps."""
    if not (_EXPORTS.fullmatch(target) or _ENV_FILE.fullmatch(target)):
        return {}
    found = _assigned([line.removeprefix("export ") for line in " ".join(lines).splitlines()])
    if not found and _ENV_FILE.fullmatch(target):
        run.copies.setdefault(_join(folder, target), UNKNOWN)
    return found


def _call(words: list[str], folder: str, env: dict[str, str]) -> Call:
    if script_called(words):
        spaced = [part for w in words for part in (w.split("=", 1) if w[:2] == "--" else [w])]
        for index, (flag, value) in enumerate(pairwise(spaced)):
            if flag in _FOLDER_FLAGS:
                return Call((*spaced[:index], *spaced[index + 2 :]), _join(folder, value), env)
    return Call(tuple(words), folder, env)


def _assigned(words: Sequence[str]) -> dict[str, str]:
    matches = filter(None, map(shell.ASSIGNMENT.fullmatch, words))
    return {m[1]: UNKNOWN if re.search(r"\$\(|`", m[2]) else m[2].strip("\"'") for m in matches}


def _join(folder: str, path: str) -> str:
    """A path that starts at what only CI knows is taken to start at the checkout."""
    start, _, rest = path.partition("/")
    if start in (UNKNOWN, "~"):
        folder, path = "", rest.partition("/")[2] if start == "~" else rest
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined
