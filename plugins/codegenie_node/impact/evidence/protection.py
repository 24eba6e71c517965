"""Telling a project's own source from the files that build it and judge it."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from codegenie import Snapshot
from codegenie_node.integrity.patch import is_test_code
from codegenie_node.integrity.selection import is_run, runs
from codegenie_node.integrity.side import SourceSide, is_installed
from codegenie_node.integrity.steps import RUNNERS, steps
from codegenie_node.project.formats import parse_toml
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.project.paths import is_declaration, is_within, join
from codegenie_node.project.walk import reach
from codegenie_node.source import syntax

_SOURCE = (*syntax.SOURCE, ".vue", ".svelte", ".astro")
_SETTINGS = re.compile(
    r"(^|/)(\.|(gulpfile|gruntfile|jakefile)\.)|[.-](conf|config|workspace|preset)(\.\w+)?\.\w+$"
)
_TOOL_NAME = re.compile(r"(^|/)(jest|vitest|vite|karma|babel|webpack|rollup)[.-]")
_TOOL_SETUP = re.compile(r"(^|/)(jest|vitest|karma|mocha)[.-][^/]*$")
_HIDDEN = re.compile(r"(^|/)\.")
# Some runners load these by their names alone.
_TEST_SETUP = re.compile(
    r"(^|/)(cypress/|(setup[._-]?(tests?|jest|vitest)|tests?[._-]?setup)[^/]*$)|\.(cy|mocks?)\.\w+$"
)
_APPLICATION = re.compile(r"(^|/)(src|source|lib|app)/")
_OUTPUT = re.compile(r"(^|/)dist/|\.min\.\w+$")
_GATE_SCRIPTS = ("install", "postinstall", "preinstall", "prepare", "build", "test")
_INTERPRETERS = ("node", "tsx", "ts-node", "babel-node", "zx", "jiti", "true")
"""A step is called `true` where Node runs a file that loads nothing."""
_WORD = re.compile(r"((?:-r|--require|--import|--preload|--loader)[ =])?([\w@./-]+)")
_TEST_LIBRARIES = RUNNERS | {"@jest/globals", "bun:test", "chai", "@playwright/test"}
_NOT_LOADED = re.compile("^_$|cover|include|exclude|ignore|mapper|alias|watch")


def _sets_up_a_tool(path: str) -> bool:
    return bool(_TOOL_NAME.search(path) and _SETTINGS.search(path))


class Protection:
    def __init__(self, snapshot: Snapshot) -> None:
        self._side = SourceSide(snapshot)

    def __call__(self, path: str) -> str | None:
        lower = path.lower()  # a file system may not tell the cases apart
        if is_installed(lower):
            return "part of a dependency"
        if is_test_code(path) or is_test_code(lower) or _TEST_SETUP.search(lower):
            return "a test"
        if not path.endswith(_SOURCE):
            return "not source code"
        if is_declaration(lower):
            return "a file of type declarations"
        # Under src, a name such as app.config.ts is the application's own code.
        if "/src/" in f"/{lower}":
            is_settings = _HIDDEN.search(lower) or _TOOL_NAME.search(lower)
        else:
            is_settings = _SETTINGS.search(lower) or _TOOL_SETUP.search(lower)
        if is_settings:
            return "a tool's settings"
        if _OUTPUT.search(lower) or self._is_output(path):
            return "a build's output"
        if is_run(self._side, path) or self._imports_a_runner(path):
            return "a test"
        if syntax.without_extension(path) in self._tooling:
            return "run by the install, the build or the tests"
        return None

    def _is_output(self, path: str) -> bool:
        return any(
            is_within(path, output) and not is_within(source, output)
            for output, source in self._side.outputs
        )

    def _imports_a_runner(self, path: str) -> bool:
        readable = path in self._side and path.endswith(syntax.SOURCE)
        found = self._side.imports(path) if readable else []
        return any(imported.specifier in _TEST_LIBRARIES for imported in found)

    @cached_property
    def _tooling(self) -> set[str]:
        """Without extensions, so that a new a.js can't take the place of a.ts."""
        named = {p for p in self._named_by_scripts() if "/" in p or p.endswith(_SOURCE)}
        named |= set(self._preloaded_by_bun())
        named |= {source for path in named if (source := self._side.source_of(path))}
        setups = filter(_sets_up_a_tool, self._side.sources)
        named |= {helper for setup in setups for helper in self._helpers(setup)}
        return set(map(syntax.without_extension, reach(named, self._helpers)))

    def _helpers(self, tool: str) -> Iterator[str]:
        """What a tool's file imports, short of the application, which it may well load too."""
        if tool not in self._side or not tool.endswith(syntax.SOURCE) or is_test_code(tool):
            return
        folder = posixpath.dirname(tool)
        at_top = join(folder, MANIFEST) in self._side.manifests
        for imported in self._side.imports(tool):
            path = self._side.resolve(tool, imported.specifier)
            near = path and (_sets_up_a_tool(tool) or (not at_top and is_within(path, folder)))
            if path and near and not _APPLICATION.search(path):
                yield path

    def _preloaded_by_bun(self) -> Iterator[str]:
        snapshot = self._side.snapshot
        for manifest in self._side.manifests.values():
            path = join(manifest.folder, "bunfig.toml")
            bunfig = parse_toml(snapshot.text_or_none(path) or "", snapshot.describe(path))
            for table in (bunfig, bunfig.get("test")):
                named = table.get("preload", []) if isinstance(table, dict) else []
                for name in named if isinstance(named, list) else [named]:
                    yield join(manifest.folder, str(name))

    def _named_by_scripts(self) -> Iterator[str]:
        for manifest in self._side.manifests.values():
            every = [step for name in _GATE_SCRIPTS for step in steps(self._side, manifest, name)]
            for step in (step for step in every if step.program in _INTERPRETERS):
                words = _WORD.findall(" ".join(step.args))
                operands = [word for flag, word in words if not flag and word[0] != "-"]
                yield from (join(manifest.folder, word) for word in operands[:1])
            # A step keeps only the name of a file that is started as a program.
            started = {step.program for step in every}
            for flag, word in _WORD.findall(" ".join(manifest.scripts.values())):
                if flag or syntax.without_extension(posixpath.basename(word)) in started:
                    yield join(manifest.folder, word)
        for run in self._side.once(runs, "test"):
            for setting in run.settings if run.step.runs_tests else ():
                if not _NOT_LOADED.search(setting.key):
                    yield join(run.manifest.folder, setting.value.replace("<rootDir>", "."))
