"""Ways to weaken the type check that show only once the dependencies are installed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from codegenie import Finding
from codegenie.ext import decode
from codegenie_node.managers.package_map import locate, read_downloaded
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.paths import is_declaration
from codegenie_node.project.tsconfig import TsConfig, load_tsconfig, loosenings
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.runtime.side import Side, Sides
from codegenie_node.typecheck.checker import Checked
from codegenie_node.typecheck.compiler import compilers_of
from codegenie_node.typecheck.generators import generate_types

LOOSER_PRESET = "tsconfig-preset-loosened"
TYPES_REWRITTEN = "types-rewritten"


def looser_presets(sides: Sides, projects: Sequence[str]) -> Iterator[Finding]:
    """A tsconfig that extends a package is looser than it was."""
    both = (sides.base, sides.head)
    for path in projects:
        if path not in sides.base.snapshot or path not in sides.head.snapshot:
            continue
        if not any(load_tsconfig(path, side.snapshot.text_or_none).unresolved for side in both):
            continue
        with suppress(StepFailed):  # a base that can't be installed has no options to hold to
            before, after = (_as_downloaded(side, path) for side in both)
            majors = (_major(sides.base), _major(sides.head))
            for sentence in loosenings(before, after, typescript_majors=majors):
                yield Finding(LOOSER_PRESET, f"With what it extends: {sentence}", path)


def rewritten_types(sides: Sides, checked: Checked) -> Iterator[Finding]:
    """The patch's scripts write declarations for a dependency, where the base's do not."""
    suspects = _declarations_written(sides.head.installed.sandbox) & checked.files
    if not suspects:
        return
    with suppress(StepFailed):  # a base that can't be downloaded writes none
        base = sides.base
        base.once(generate_types)
        usual = base.built if sides.head.is_built and not base.installed.failure else base.installed
        suspects -= _declarations_written(usual.sandbox)
    for path in sorted(suspects):
        message = (
            "A script of the patch writes these declarations, so tsc no longer sees the real ones."
        )
        yield Finding(TYPES_REWRITTEN, message, path)


def _declarations_written(sandbox: Sandbox) -> set[str]:
    def speaks_for_a_dependency(path: str) -> bool:
        if "node_modules/" in path:
            return "node_modules/." not in re.sub(r"node_modules/\.(pnpm|bun)/", "", path)
        return b"declare module" in (sandbox.checkout.read(path) or b"")

    written = sandbox.writes.paths()
    return {path for path in written if is_declaration(path) and speaks_for_a_dependency(path)}


def _as_downloaded(side: Side, path: str) -> TsConfig:
    def read(name: str) -> str | None:
        if "node_modules/" not in name:
            return side.snapshot.text_or_none(name)
        project, name = side.downloaded.project, locate(side.downloaded, name)
        content = read_downloaded(side.downloaded, name)
        if content is None:  # a workspace, which the download only links to
            real = (project / name).resolve()
            own = str(real.relative_to(project)) if real.is_relative_to(project) else ""
            return side.snapshot.text_or_none(own)
        return decode(content)

    return load_tsconfig(path, read)


def _major(side: Side) -> int:
    compilers = compilers_of(side.downloaded).values()
    return max((compiler.release[0] for compiler in compilers), default=5)
