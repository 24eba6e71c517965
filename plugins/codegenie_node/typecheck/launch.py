"""One run of tsc or vue-tsc on one project, and reading what it prints."""

import posixpath
import re
from dataclasses import replace
from typing import NamedTuple

from codegenie import Completed
from codegenie.ext import cache_key, decode, one_line
from codegenie_node.managers.package_map import without_virtual
from codegenie_node.managers.toolchain import StepFailed, how_it_ended, thread_flags
from codegenie_node.project.tsconfig.choose import TsProject
from codegenie_node.runtime.ahead import Crowded
from codegenie_node.runtime.sandbox import Access, Sandbox
from codegenie_node.settings import TypecheckSettings
from codegenie_node.typecheck.checker import Diagnostic
from codegenie_node.typecheck.compiler import Compiler
from codegenie_node.typecheck.tool import Tool

STATE_FOLDER = ".codegenie-tsc"
# A tsconfig may turn these on. They skip checks, or print what is not an error.
_FORCED_OFF = (
    "noCheck",
    "assumeChangesOnlyAffectDirectDependencies",
    "diagnostics",
    "extendedDiagnostics",
    "explainFiles",
    "listEmittedFiles",
    "traceResolution",
    "noEmitOnError",
)
# tsc reports these only once it has got as far as checking types.
_SURELY_SEMANTIC = frozenset(
    f"TS{code}" for code in (2304, 2305, 2307, 2322, 2339, 2345, 2551, 2554, 7006, 7016, 18048)
)
OUTPUT_ERRORS = frozenset(["TS5051", "TS6059"])
"""These hide all others, yet concern only the files that tsc would write."""
_REFERENCE_NOT_BUILT = "TS6305"
_COMPONENT_IMPORT = re.compile(r"Cannot find module '[^']+(\.(?:vue|svelte|astro))'")
_MAX_SOURCE = 200
_ERROR = re.compile(r"(?:(.+?)\((\d+),(\d+)\): )?error (TS\d+): (.*)")


class TscRun(NamedTuple):
    errors: tuple[Diagnostic, ...]
    files: frozenset[str]
    hiding: tuple[Diagnostic, ...]
    """Those of `errors` that kept tsc from checking types."""
    state: bytes | None
    """The compiler's incremental state."""

    @property
    def refused(self) -> bool:
        """Whether it was the configuration that kept tsc from checking types."""
        return bool(self.hiding) and not any(error.is_in_code for error in self.hiding)


def _suits_a_state(project: TsProject, compiler: Compiler | Tool) -> bool:
    if isinstance(compiler, Tool) or not compiler.keeps_state:
        return False
    options = project.config.options
    # TypeScript 7 leaves the imports that these options imply out of its state.
    implies_imports = options.get("jsx") or options.get("importHelpers")
    # Emitting from an old state would skip the files that it thinks are already there.
    return not project.emits and not (compiler.release >= (7, 0) and implies_imports)


def launch(
    sandbox: Sandbox,
    project: TsProject,
    compiler: Compiler | Tool,
    state: bytes | None,
    *,
    lenient: bool = False,
) -> TscRun:
    """`lenient` overrules the options behind OUTPUT_ERRORS. Raises StepFailed or Substituted."""
    wanted = sandbox.context.settings[TypecheckSettings].incremental
    incremental = wanted and _suits_a_state(project, compiler)
    state_file = f"{STATE_FOLDER}/{cache_key(project.config.path)}.tsbuildinfo"
    sandbox.checkout.clear(state_file)
    if state and incremental:
        sandbox.checkout.write(state_file, state)
    options = project.config.options
    flags = ["--project", _from(compiler.folder, project.config.path)]
    flags += [word for name in _FORCED_OFF if options.get(name) for word in (f"--{name}", "false")]
    if lenient:
        flags += ["--rootDir", str(sandbox.checkout.root), "--inlineSources", "false"]
    if project.emits:
        flags += ["--declaration", "--emitDeclarationOnly"]
    else:
        flags = ["--noEmit", *flags]
        flags += ["--emitDeclarationOnly", "false"] if options.get("emitDeclarationOnly") else []
    if incremental or options.get("incremental") or options.get("composite"):
        flags += ["--incremental", "--tsBuildInfoFile", _from(compiler.folder, state_file)]
    errors, files = _run(sandbox, compiler, [*flags, "--listFiles"])
    state = sandbox.checkout.read(state_file) if incremental else None
    errors = [error for error in errors if not is_foreign_import(error, compiler)]
    hiding = [error for error in errors if error.code == _REFERENCE_NOT_BUILT]
    if errors and not any(error.code in _SURELY_SEMANTIC for error in errors):
        # This mode stops before the types, so what it reports is syntax and configuration.
        in_code = [error for error in errors if error.is_in_code]
        early = _run(sandbox, compiler, [*flags, "--listFilesOnly"])[0] if in_code else []
        if all(error in early for error in in_code):
            hiding = errors
    quoted = dict(zip(errors, with_sources(sandbox, errors), strict=True))
    return TscRun(tuple(quoted.values()), files, tuple(quoted[e] for e in hiding), state)


def is_foreign_import(error: Diagnostic, compiler: Compiler | Tool) -> bool:
    """A checker reports every import of a component that it can't read, right or wrong."""
    own = compiler.framework.extension if isinstance(compiler, Tool) else None
    found = _COMPONENT_IMPORT.match(error.message)
    return found is not None and found[1] != own


def run_pinned(sandbox: Sandbox, compiler: Compiler | Tool, argv: list[str]) -> Completed:
    """Within the time cap. Raises StepFailed or Substituted."""
    compiler.check_pin(sandbox)
    settings = sandbox.context.settings[TypecheckSettings]
    readable = compiler.readable if isinstance(compiler, Tool) else ()
    flags = () if isinstance(compiler, Tool) else thread_flags()
    options = " ".join([*flags, settings.env.get("NODE_OPTIONS", "")]).strip()
    access = Access(env={**settings.env, "NODE_OPTIONS": options}, readable=readable)
    try:
        done = sandbox.run(argv, "typecheck", settings.timeout_s, access, compiler.folder)
    except Crowded:
        return run_pinned(sandbox, compiler, argv)
    what = f"{compiler.name} {how_it_ended(done)} at the {sandbox.side}"
    if done.timed_out:
        raise StepFailed("timeout", what)
    if done.output_exceeded:
        raise StepFailed("unreadable_output", what)
    return done


def _run(
    sandbox: Sandbox, compiler: Compiler | Tool, flags: list[str]
) -> tuple[list[Diagnostic], frozenset[str]]:
    done = run_pinned(sandbox, compiler, [*compiler.command(sandbox), *flags, "--pretty", "false"])
    what = f"{compiler.name} {how_it_ended(done)} at the {sandbox.side}"
    if done.exit_code not in (0, 1, 2):
        raise StepFailed("crashed", what, done.output)
    try:
        text = done.stdout.decode(errors="surrogateescape")
        errors, files = parse_output(text, str(sandbox.checkout.project), compiler.folder)
    except Unreadable as line:
        summary = f"printed a line that can't be read: {one_line(str(line), 100)}"
        raise StepFailed("unreadable_output", f"{compiler.name} {summary}") from None
    if bool(errors) == done.ok or not (errors or files) or b"    at " in done.stderr:
        complaint = done.stderr.decode(errors="replace")
        raise StepFailed("crashed", f"{what} without saying why", complaint)
    return errors, files


def with_sources(sandbox: Sandbox, errors: list[Diagnostic]) -> list[Diagnostic]:
    paths = {error.path for error in errors if error.path}
    lines = {path: decode(sandbox.checkout.read(path) or b"").split("\n") for path in paths}

    def source(error: Diagnostic) -> str:
        text = lines.get(error.path or "", [])[(error.line or 1) - 1 : error.line]
        return "".join("".join(text).split())[:_MAX_SOURCE]

    return [replace(error, source=source(error)) for error in errors]


def _from(folder: str, path: str) -> str:
    """The leading `./` keeps a name that starts with `-` or `@` from being read as a flag."""
    return "./" + posixpath.relpath(path, folder or ".")


class Unreadable(Exception):
    """The output holds a line that tsc would not print."""


def parse_output(
    text: str, project: str, folder: str = ""
) -> tuple[list[Diagnostic], frozenset[str]]:
    """The errors and the files of a run that started in `folder` of the absolute `project`."""
    errors: list[Diagnostic] = []
    files = set()
    for line in text.replace("\r\n", "\n").split("\n"):
        if not line.strip():
            continue
        if line.startswith("  ") and errors:
            more = line.replace(f"{project}/", "")
            errors[-1] = replace(errors[-1], message=f"{errors[-1].message}\n{more}")
        elif match := _ERROR.fullmatch(line):
            path, row, column, code, message = match.groups()
            error = Diagnostic(code, message.replace(f"{project}/", ""))
            if path:
                path = without_virtual(posixpath.join(project, folder, path))
                path = posixpath.relpath(path, project)
                error = replace(error, path=path, line=int(row), column=int(column))
            errors.append(error)
        elif line.startswith("/"):
            file = without_virtual(line)
            inside = file.startswith(f"{project}/")
            files.add(file[len(project) + 1 :] if inside else posixpath.relpath(file, project))
        elif not line.startswith("bundled:///"):
            raise Unreadable(line)
    return errors, frozenset(files)
