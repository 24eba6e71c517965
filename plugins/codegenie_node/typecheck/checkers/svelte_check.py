"""svelte-check, for types only: the build reports what Svelte's compiler objects to."""

import posixpath
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from codegenie_node.project.components import SVELTE
from codegenie_node.project.semver import satisfies
from codegenie_node.project.tsconfig.choose import TsProject
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.typecheck import service
from codegenie_node.typecheck.checker import Diagnostic
from codegenie_node.typecheck.framework_checker import FrameworkChecker
from codegenie_node.typecheck.launch import TscRun
from codegenie_node.typecheck.tool import Tool

_FLAGS = ("--threshold", "error", "--diagnostic-sources", "js")
_ERROR = re.compile(r'\d+ (\{"type":"ERROR".*)')
_TERSE_ERROR = re.compile(r'\d+ ERROR ("(?:[^"\\]|\\.)*") (\d{1,9}):(\d{1,9}) (".*")')
_TERSE = "<3.6"
"""Releases that may have no format with TypeScript's codes."""
_COMPLETED = re.compile(r"\d+ COMPLETED \d+ FILES (\d+) ERRORS")
_FAULTY = b'<script lang="ts">export const count: number = "none";</script>\n'
_ONE_AT_A_TIME = threading.Lock()  # or one run would report what another has planted
_BLIND = "svelte-check does not report a type error that was planted to test it."


class SvelteCheck(FrameworkChecker):
    framework = SVELTE

    def run(self, sandbox: Sandbox, project: TsProject, tool: Tool, *, lenient: bool) -> TscRun:
        config = project.config
        if refused := service.unreadable(config):
            return refused
        files = service.root_files(sandbox, config, tool)
        with _ONE_AT_A_TIME, _planted(sandbox, project, files) as planted:
            errors = _errors(sandbox, project, tool)
        real = [error for error in errors if error.path != planted]
        hiding = [error for error in real if not error.is_in_code]
        if planted and len(real) == len(errors) and not hiding:
            hiding = [Diagnostic("unchecked", _BLIND, config.path, 1)]
        return service.result(sandbox, tool, (e for e in real if e.is_in_code), files, hiding)


def _errors(sandbox: Sandbox, project: TsProject, tool: Tool) -> list[Diagnostic]:
    tsconfig = str(sandbox.checkout.project / project.config.path)
    is_terse = satisfies(tool.version, _TERSE)
    output, pattern = ("machine", _TERSE_ERROR) if is_terse else ("machine-verbose", _ERROR)
    argv = [*tool.command(sandbox), "--output", output, *_FLAGS, "--tsconfig", tsconfig]
    done, lines = service.run_service(sandbox, tool, argv)
    found = list(filter(None, map(pattern.match, lines)))
    totals = [int(match[1]) for line in lines if (match := _COMPLETED.match(line))]
    if totals != [len(found)] or done.exit_code not in (0, 1):
        raise service.crashed(sandbox, tool, done)
    try:
        reports = list(map(_terse_report if is_terse else _report, found))
    except msgspec.MsgspecError:
        raise service.crashed(sandbox, tool, done) from None
    return [report.as_diagnostic(sandbox, tool) for report in reports]


def _report(line: re.Match[str]) -> service.Report:
    return msgspec.json.decode(line[1], type=service.Report)


def _terse_report(line: re.Match[str]) -> service.Report:
    path, message = (msgspec.json.decode(text, type=str) for text in (line[1], line[4]))
    start = service.Position(int(line[2]) - 1, int(line[3]) - 1)
    return service.Report(path, start, message, service.UNNUMBERED)


@contextmanager
def _planted(sandbox: Sandbox, project: TsProject, files: frozenset[str]) -> Iterator[str]:
    """A component with an error, if the tsconfig has a place for one.

    svelte.config.js runs inside the checker, so a clean report alone proves little.
    """
    name = f"C{secrets.token_hex(6)}.svelte"
    beside = {posixpath.join(posixpath.dirname(p), name) for p in files if p.endswith(".svelte")}
    path = min(project.config.root_components(beside, ".svelte"), default="")
    if not path:
        yield ""
        return
    sandbox.checkout.write(path, _FAULTY)
    try:
        yield path
    finally:
        sandbox.checkout.clear(path)
