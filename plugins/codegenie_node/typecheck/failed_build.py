"""A build that stops at type errors on both sides, compared error by error."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from codegenie import Finding, GateContext, TrustSignal
from codegenie.ext import one_line, plural, printable
from codegenie_node.managers.package_map import without_virtual
from codegenie_node.runtime.steps import Built, ScriptFailed
from codegenie_node.typecheck.checker import Diagnostic
from codegenie_node.typecheck.identity import new_errors
from codegenie_node.typecheck.launch import with_sources

Words = tuple[str, ...]

_MAX_FINDINGS = 100
# These start no compiler, so errors in the output show that the script got past them.
_PREPARES = frozenset(
    {"rm", "rimraf", "del", "del-cli", "shx", "mkdir", "mkdirp", "cp", "cpx", "ncp", "copyfiles"}
    | {"echo", "prisma", "eslint", "tslint", "prettier"}
)
# With these, a project that fails keeps those that depend on it from being compiled.
_MANY_PROJECTS = frozenset({"-b", "--build", "--all"})
_ERROR = re.compile(
    r"(?:(?P<path>[^\s:][^:]*?)(?:\((\d+),(\d+)\): |:(\d+):(\d+) - ))?"
    r"error (?P<code>TS\d+): (?P<message>.*)"
)
_TOTAL = re.compile(r"^Found (\d+) error", re.M)
# tsc reports these only once it has got as far as checking types. The parser has the exceptions.
_SEMANTIC = re.compile(r"TS(?!2427|2457|2657|2754|2809|2819)([247]\d{3}|6133|6196|1804[678])")


class Errors(NamedTuple):
    failure: ScriptFailed
    found: list[Diagnostic]
    compiler: str | None
    """TypeScript's package.json, since another version may word an old error differently."""

    @property
    def are_all(self) -> bool:
        """False if a syntax or configuration error may have stopped the compiler early."""
        return any(e.is_in_code and _SEMANTIC.fullmatch(e.code) for e in self.found)


def steps_after_compiler(commands: Sequence[Words]) -> Sequence[Words] | None:
    """None unless errors in the output of these commands can only be those of one compiler."""
    places = [place for place, words in enumerate(commands) if _compiles(words)]
    if len(places) != 1 or _MANY_PROJECTS.intersection(commands[places[0]]):
        return None
    known = all(words[0] in _PREPARES for words in commands[: places[0]])
    return commands[places[0] + 1 :] if known else None


def _compiles(words: Words) -> bool:
    return words[0] in ("tsc", "vue-tsc", "ttsc", "tspc", "tsgo") or words[:2] == ("nest", "build")


def errors_of(built: Built) -> Errors | None:
    """None unless the build ended as a compiler does that has reported errors."""
    failure, checkout = built.failure, built.sandbox.checkout
    if not isinstance(failure, ScriptFailed) or built.sandbox.sealed.altered():
        return None
    done = failure.done
    if done.timed_out or done.output_exceeded or done.exit_code not in (1, 2):
        return None
    found = parse_errors(done.output, str(checkout.project), failure.script.folder)
    compiler = built.sandbox.text_or_none("node_modules/typescript/package.json")
    return Errors(failure, with_sources(built.sandbox, found), compiler) if found else None


def parse_errors(output: str, project: str, folder: str = "") -> list[Diagnostic]:
    """In tsc's plain or pretty form. Empty if the output's own count says that some were missed."""
    errors: list[Diagnostic] = []
    text, continues = printable(output.replace("\r\n", "\n")), False
    for line in text.split("\n"):
        if match := _ERROR.fullmatch(line):
            error = Diagnostic(match["code"], match["message"].replace(f"{project}/", ""))
            if match["path"]:
                row, column = map(int, filter(None, match.groups()[1:5]))
                path = without_virtual(posixpath.join(project, folder, match["path"]))
                error = replace(
                    error, path=posixpath.relpath(path, project), line=row, column=column
                )
            errors.append(error)
            continues = True
        elif continues := continues and line.startswith("  "):
            more = line.replace(f"{project}/", "")
            errors[-1] = replace(errors[-1], message=f"{errors[-1].message}\n{more}")
    totals = _TOTAL.findall(text)
    return errors if not totals or totals == [str(len(errors))] else []


def compare_errors(
    context: GateContext, base: Errors, head: Errors, unreached: Sequence[str]
) -> TrustSignal | str:
    """The signal, or why the builds can't be compared. `unreached` is what comes after."""
    if not base.are_all:
        return "a syntax or configuration error at the base may hide others"
    changes = context.changes
    new = new_errors(
        base.found,
        head.found,
        renamed={c.old: c.new for c in changes if c.old and c.new and c.old != c.new},
        added=frozenset(c.new for c in changes if c.new and not c.old),
        reworded=base.compiler != head.compiler,
    )
    script, old = head.failure.script, len(head.found) - len(new)
    details = {"commands": [script.command], "old_errors": old, "introduced": len(new)}
    if new:
        findings = [Finding(e.code, e.message, e.path, e.line, column=e.column) for e in new]
        summary = f"{script} has {plural(len(new), 'new error')}, besides {old} old"
        return TrustSignal(False, details, findings=findings[:_MAX_FINDINGS], summary=summary)
    if not head.are_all:
        return "a syntax or configuration error may hide others"
    if unreached:
        return f"it has no new errors, but {one_line(unreached[0], 80)} never ran"
    if base.failure.done.exit_code != head.failure.done.exit_code:
        return "it has no new errors, but only one side wrote its output"
    summary = f"{script} fails as at the base, with no new errors ({old} old)"
    caveat = "the build fails at the base too, so only its errors were compared"
    return TrustSignal(True, details, "medium", summary=summary, caveat=caveat)
