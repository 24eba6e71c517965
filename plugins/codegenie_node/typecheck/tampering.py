"""Ways to weaken the type check that show only once the dependencies are installed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from codegenie import Change, Finding
from codegenie.ext import decode
from codegenie_node.managers.package_map import locate, read_downloaded
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.files import typescript_sources
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import COMPONENTS, is_declaration, is_test_path
from codegenie_node.project.tsconfig import TsConfig, load_tsconfig, loosenings
from codegenie_node.runtime.recall import recalled
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.runtime.side import Side, Sides
from codegenie_node.typecheck.checker import Checked
from codegenie_node.typecheck.compiler import compilers_of
from codegenie_node.typecheck.generators import generate_types, is_generated

LOOSER_PRESET = "tsconfig-preset-loosened"
TYPES_REWRITTEN = "types-rewritten"
_SHAPES_A_GENERATOR = re.compile(r"config|rc$|\.json$|(^|/)(modules|layers)/")
_DECLARED_MODULE = re.compile(r"""declare\s+module\s+["']((?:@[^/"']+/)?[^/"']+)""")
_FRAMEWORK_PACKAGES = {
    "@sveltejs/kit",
    "astro",
    "next",
    "nuxt",
    "react",
    "svelte",
    "vue",
    "vue-router",
}


def looser_presets(
    sides: Sides, projects: Sequence[str], changes: Sequence[Change]
) -> Iterator[Finding]:
    """A tsconfig that extends a package, or a generated file, is looser than it was."""
    both = (sides.base, sides.head)
    changed = (path for c in changes for path in (c.old, c.new) if path)
    generated = any(map(_SHAPES_A_GENERATOR.search, changed))
    for path in projects:
        committed = all(path in side.snapshot for side in both)
        extends = committed and any(
            load_tsconfig(path, side.snapshot.text_or_none).unresolved for side in both
        )
        if not extends and not (generated and is_generated(path)):
            continue
        with suppress(StepFailed):  # a base that can't be installed has no options to hold to
            before, after = (_as_downloaded(side, path, generated=generated) for side in both)
            if not before.chain:
                continue
            majors = (_major(sides.base), _major(sides.head))
            for sentence in loosenings(before, after, typescript_majors=majors):
                yield Finding(LOOSER_PRESET, f"With what it extends: {sentence}", path)
            if any(map(is_generated, before.chain)) and (left := _left_out(sides, before, after)):
                yield Finding(
                    LOOSER_PRESET, f"With what is generated: {left[0]} is left out.", path
                )


def _left_out(sides: Sides, before: TsConfig, after: TsConfig) -> list[str]:
    kept = [
        p for p in sides.base.snapshot.paths if p in sides.head.snapshot and not is_test_path(p)
    ]
    old, new = (
        config.root_components(kept, *COMPONENTS) | set(typescript_sources(config.root_files(kept)))
        for config in (before, after)
    )
    return sorted(old - new)


def rewritten_types(sides: Sides, checked: Checked) -> Iterator[Finding]:
    """The patch's scripts write declarations for a dependency, where the base's do not."""
    suspects = _declarations_written(sides.head.installed.sandbox) & checked.files
    if not suspects:
        return
    with suppress(StepFailed):  # a base that can't be downloaded writes none
        suspects -= _usual_declarations(sides.base, built=sides.head.is_built)
    for path in sorted(suspects):
        message = (
            "A script of the patch writes these declarations, so tsc no longer sees the real ones."
        )
        yield Finding(TYPES_REWRITTEN, message, path)


def _usual_declarations(base: Side, *, built: bool) -> set[str]:
    def written() -> tuple[set[str], StepFailed | None]:
        failures = base.once(generate_types)
        usual = base.built if built and not base.installed.failure else base.installed
        return _declarations_written(usual.sandbox), usual.failure or next(iter(failures), None)

    return recalled(base.context, ("declarations", built), written, lambda found: not found[1])[0]


def _declarations_written(sandbox: Sandbox) -> set[str]:
    def speaks_for_a_dependency(path: str) -> bool:
        if "node_modules/" in path:
            return "node_modules/." not in re.sub(r"node_modules/\.(pnpm|bun)/", "", path)
        text = sandbox.checkout.text_or_none(path) or ""
        if is_generated(path):  # a framework's own modules, which differ from release to release
            names = {
                name for manifest in manifests(sandbox.snapshot) for name in manifest.dependencies
            }
            return not (names - _FRAMEWORK_PACKAGES).isdisjoint(_DECLARED_MODULE.findall(text))
        return "declare module" in text

    written = sandbox.writes.paths()
    return {path for path in written if is_declaration(path) and speaks_for_a_dependency(path)}


def _as_downloaded(side: Side, path: str, *, generated: bool) -> TsConfig:
    """Generated files cost an install of the base, so they are read only if asked for."""

    def read(name: str) -> str | None:
        if generated and is_generated(name):
            side.once(generate_types)
            return side.installed.sandbox.checkout.text_or_none(name)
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
