"""Which test files a project's `test` script runs."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from codegenie_node.integrity.runner_config import COMPUTED, POSITIONAL, RunnerSetting, settings
from codegenie_node.integrity.side import SourceSide
from codegenie_node.integrity.steps import WORKSPACES, Invocation, steps
from codegenie_node.project.manifest import Manifest
from codegenie_node.project.paths import glob_matches, is_within, join
from codegenie_node.project.scripts import runs_bun_test_unasked
from codegenie_node.source import syntax

_DEFAULTS = {
    "node:test": r"(^|/)test/|(^|/)test(-[^/]*)?\.\w+$|[._-]test\.\w+$",
    "jest": r"(^|/)__tests__/|(^|[/.])(test|spec)\.\w+$",
    "vitest": r"\.(test|spec)\.\w+$",
    "bun:test": r"[._](test|spec)\.\w+$",
    "mocha": r"^test/[^/]*$",
}
_CHOICE = re.compile(r"([?+@*])\(([^()]*)\)")
# Patterns come from the patch, so those that could take long to match are not tried.
_REPEATED_GROUP = re.compile(r"\)[*+{]")
_MAX_REPEATS = 4


class RunnerCall(NamedTuple):
    """One start of a test runner, or of a program that may be one."""

    manifest: Manifest
    step: Invocation
    settings: tuple[RunnerSetting, ...]

    def values(self, *keys: str) -> list[str]:
        return [setting.value for setting in self.settings if setting.key in keys]

    def selects(self, path: str) -> bool | None:
        """None if that can't be told."""
        runner, folder = self.step.program, self.manifest.folder
        if not is_within(path, folder):
            return False
        path = posixpath.relpath(f"/{path}", f"/{folder}")
        operands = self.values(POSITIONAL)
        if runner in ("node", "tsx", "ts-node") and operands and _is_test_name(operands[-1]):
            return _in_globs(path, operands)
        if runner not in _DEFAULTS or self.values("projects", "workspace"):
            return None
        if any("$" in operand[:-1] or "`" in operand for operand in operands):
            return None
        if runner == "bun:test":
            return self._bun(path, operands)
        if self.values("root"):
            return None
        if runner == "jest":
            return self._jest(path, operands)
        if _in_globs(path, self.values("exclude", "ignore")):
            return False
        usual = _usual(runner, path)
        if runner == "vitest":
            wanted = _in_globs(path, globs) if (globs := self.values("include")) else usual
            folders = self.values("dir")
            within = not folders or any(is_within(path, posixpath.normpath(f)) for f in folders)
            named = not operands or any(o.removeprefix("./") in path for o in operands)
            return (None if folders and globs else wanted) if within and named else False
        globs = operands + self.values("spec")
        if runner == "mocha" and self.values("recursive"):
            globs = globs or ["test"]
        return _in_globs(path, globs) if globs else usual

    def _bun(self, path: str, operands: list[str]) -> bool | None:
        """An operand is a path if it starts like one, and else a part of the files' names."""
        if path in (posixpath.normpath(o) for o in operands if o.startswith("./")):
            return True
        if _in_globs(path, self.values("pathignorepatterns")) or not _usual("bun:test", path):
            return False
        named = any(o.removeprefix("./") in path or _in_globs(path, [o]) for o in operands)
        if operands and not named:
            return False
        roots = [posixpath.normpath(root) for root in self.values("root")]
        outside = any(root != "." and not is_within(path, root) for root in roots)
        return (None if operands else False) if outside else True

    def _jest(self, path: str, operands: list[str]) -> bool | None:
        root = posixpath.normpath(next(iter(self.values("rootdir")), "."))
        if COMPUTED in root or root.startswith(".."):
            return None

        def rooted(*keys: str) -> list[str]:
            prefix = "/" if root == "." else f"/{root}/"
            return [re.sub(r"<rootDir>/?", prefix, value) for value in self.values(*keys)]

        if _in_regexes(path, rooted("testpathignorepatterns", "modulepathignorepatterns")):
            return False
        answers = [is_within(path, root)]
        if roots := [folder.lstrip("/") or "." for folder in rooted("roots")]:
            answers = [_in_globs(path, roots) is not False]
        if filters := operands + rooted("testpathpattern", "testpathpatterns"):
            answers.append(_in_regexes(path, [f.removeprefix("./") for f in filters]) is not False)
        if not all(answers):
            return False
        if regexes := rooted("testregex"):
            return _in_regexes(path, regexes)
        if globs := rooted("testmatch"):
            return _in_globs(path, [re.sub(r"^(!?)/", r"\1", glob) for glob in globs])
        return None if self.values("preset") not in ([], ["ts-jest"]) else _usual("jest", path)


def runs(side: SourceSide, script: str) -> list[RunnerCall]:
    """The runners that a script starts, in the root and in the workspaces that it reaches."""
    found: list[RunnerCall] = []
    manifests = list(side.manifests.values())
    for manifest in manifests:
        own = steps(side, manifest, script)
        if script == "test" and not manifest.folder and runs_bun_test_unasked(side.snapshot):
            own = [Invocation("bun:test", ())]
        found += [
            RunnerCall(manifest, step, tuple(settings(side, manifest, step)))
            for step in own
            if step.may_run_tests and step.program != WORKSPACES
        ]
        fans_out = [step for step in own if step.program == WORKSPACES]
        if manifest.folder == "" and own and not fans_out:
            break
        if any(script not in step.args for step in fans_out):
            found.append(RunnerCall(manifest, fans_out[0], ()))
    return found


def is_run(side: SourceSide, path: str) -> bool | None:
    """Whether the `test` script runs the file, or what is compiled from it. None if unknown."""
    every = side.once(runs, "test")
    known = [run for run in every if run.step.runs_tests] or every
    unknown = [run for run in every if run not in known and _may_be_a_runner(run.step)]
    answers = {run.selects(name) for run in known + unknown for name in _names(side, path)}
    return True if True in answers else None if None in answers or not answers else False


def _may_be_a_runner(step: Invocation) -> bool:
    return step.program == WORKSPACES or any(map(_is_test_name, (step.program, *step.args)))


def _names(side: SourceSide, path: str) -> Iterator[str]:
    yield path
    for output, source in side.outputs:
        if is_within(path, source) and path.endswith("ts"):
            inner = syntax.without_extension(posixpath.relpath(f"/{path}", f"/{source}"))
            yield join(output, inner + {"mts": ".mjs", "cts": ".cjs"}.get(path[-3:], ".js"))


def _is_test_name(word: str) -> bool:
    return re.search(r"test|spec", word) is not None


def _usual(runner: str, path: str) -> bool:
    return re.search(_DEFAULTS[runner], path) is not None


def _in_globs(path: str, globs: list[str]) -> bool | None:
    def matches(glob: str) -> bool:
        glob = _CHOICE.sub(
            lambda m: "{" + m[2].replace("|", ",") + ("," if m[1] in "?*" else "") + "}", glob
        )
        return any(glob_matches(glob + tail, path) for tail in ("", "/**", ".js"))

    if any(glob.startswith("!") and matches(glob[1:]) for glob in globs):
        return False
    if any(glob and matches(glob) for glob in globs):
        return True
    return None if any(COMPUTED in glob or "!(" in glob for glob in globs) else False


def _in_regexes(path: str, patterns: list[str]) -> bool | None:
    answer: bool | None = False
    for pattern in filter(None, patterns):
        repeats = len(re.findall(r"[*+{]", pattern)) + pattern.count("?") // 3
        if COMPUTED in pattern or _REPEATED_GROUP.search(pattern) or repeats > _MAX_REPEATS:
            answer = None
            continue
        try:
            if re.search(pattern, f"/{path}"):
                return True
        except (re.error, RecursionError):
            answer = None
    return answer
