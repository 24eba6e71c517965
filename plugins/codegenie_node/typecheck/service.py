"""Running a checker that is built on TypeScript's language service, and reading its reports."""

import posixpath
from collections.abc import Iterable

import msgspec

from codegenie import Completed
from codegenie_node.managers.toolchain import StepFailed, how_it_ended
from codegenie_node.project.tsconfig import TsConfig
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.typecheck.checker import Diagnostic
from codegenie_node.typecheck.launch import TscRun, is_foreign_import, run_pinned, with_sources
from codegenie_node.typecheck.tool import Tool

SYNTAX = "syntax"
UNNUMBERED = "type-error"
"""The code of an error whose checker prints none."""


class Position(msgspec.Struct):
    """Counted from 0."""

    line: int
    character: int


class Report(msgspec.Struct):
    filename: str
    start: Position
    message: str
    code: int | str | None = None

    def as_diagnostic(self, sandbox: Sandbox, tool: Tool) -> Diagnostic:
        project = str(sandbox.checkout.project)
        path = posixpath.relpath(posixpath.join(project, tool.folder, self.filename), project)
        # The framework's own compiler has no code of TypeScript's for what it can't parse.
        other = UNNUMBERED if self.code == UNNUMBERED else SYNTAX
        code = f"TS{self.code}" if isinstance(self.code, int) and self.code > 0 else other
        message = self.message.replace(f"{project}/", "")
        return Diagnostic(code, message, path, self.start.line + 1, self.start.character + 1)


def crashed(sandbox: Sandbox, tool: Tool, done: Completed) -> StepFailed:
    summary = f"{tool.name} {how_it_ended(done)} at the {sandbox.side} before it had finished"
    return StepFailed("crashed", summary, done.output)


def run_service(sandbox: Sandbox, tool: Tool, argv: list[str]) -> tuple[Completed, list[str]]:
    """The run, and the lines that it printed."""
    done = run_pinned(sandbox, tool, argv)
    return done, done.stdout.decode(errors="replace").split("\n")


def unreadable(config: TsConfig) -> TscRun | None:
    """A language service would go on with default options, where tsc stops."""
    if config.unresolved:
        error = Diagnostic("TS5083", f"Cannot read file '{config.unresolved[0]}'.", config.path, 1)
    elif config.broken:
        message = "This file, or one that it extends, is missing or is not JSON."
        error = Diagnostic(SYNTAX, message, config.path, 1)
    else:
        return None
    return TscRun((error,), frozenset(), (error,), None)


def root_files(sandbox: Sandbox, config: TsConfig, tool: Tool) -> frozenset[str]:
    """What the tsconfig includes, of the committed and the generated files."""
    paths = [*sandbox.snapshot.paths, *sandbox.writes.paths()]
    return config.root_files(paths) | config.root_components(paths, tool.framework.extension)


def result(
    sandbox: Sandbox,
    tool: Tool,
    errors: Iterable[Diagnostic],
    files: frozenset[str],
    hiding: Iterable[Diagnostic] = (),
) -> TscRun:
    """A file that can't be parsed counts as not checked. It hides no other file's errors."""
    real = [error for error in errors if not is_foreign_import(error, tool)]
    quoted, hiding = with_sources(sandbox, real), tuple(hiding)
    unparsed = {error.path for error in quoted if error.code == SYNTAX}
    return TscRun((*quoted, *hiding), files - unparsed, hiding, None)
