"""Ways to weaken the type check that show only once the dependencies are installed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from codegenie import Finding
from codegenie.ext import MAX_FILE_BYTES, decode, read_within
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.paths import is_declaration
from codegenie_node.project.tsconfig import TsConfig, load_tsconfig, loosenings
from codegenie_node.runtime.tree import Tree, Trees
from codegenie_node.typecheck.check import Checked, compilers_of

LOOSER_PRESET = "tsconfig-preset-loosened"
TYPES_REWRITTEN = "types-rewritten"


def looser_presets(sides: Trees, projects: Sequence[str]) -> Iterator[Finding]:
    """A tsconfig that extends a package is looser than it was."""
    for path in projects:
        if path not in sides.base.snapshot or path not in sides.head.snapshot:
            continue
        if not any(_as_committed(tree, path).unresolved for tree in (sides.base, sides.head)):
            continue
        with suppress(StepFailed):  # a base that can't be installed has no options to hold to
            before, after = (_as_downloaded(tree, path) for tree in (sides.base, sides.head))
            majors = (_major(sides.base), _major(sides.head))
            for sentence in loosenings(before, after, typescript_majors=majors):
                yield Finding(LOOSER_PRESET, f"With what it extends: {sentence}", path)


def rewritten_types(sides: Trees, checked: Checked) -> Iterator[Finding]:
    """The patch's scripts write declarations for a dependency, where the base's do not."""
    suspects = _declarations_written(sides.head) & checked.files
    if not suspects:
        return
    with suppress(StepFailed):
        sides.base.build() if sides.head.is_built else sides.base.install()
    for path in sorted(suspects - _declarations_written(sides.base)):
        message = (
            "A script of the patch writes these declarations, so tsc no longer sees the real ones."
        )
        yield Finding(TYPES_REWRITTEN, message, path)


def _declarations_written(tree: Tree) -> set[str]:
    def speaks_for_a_dependency(path: str) -> bool:
        if "node_modules/" in path:
            return "node_modules/." not in path.replace("node_modules/.pnpm/", "")
        return b"declare module" in (tree.checkout.read(path) or b"")

    written = tree.written_by_scripts()
    return {path for path in written if is_declaration(path) and speaks_for_a_dependency(path)}


def _as_committed(tree: Tree, path: str) -> TsConfig:
    return load_tsconfig(path, tree.snapshot.text_or_none)


def _as_downloaded(tree: Tree, path: str) -> TsConfig:
    def read(name: str) -> str | None:
        if "node_modules/" not in name:
            return tree.snapshot.text_or_none(name)
        project = tree.pristine.project
        content = read_within(project, project / name, MAX_FILE_BYTES)
        if content is None:  # a workspace, which the download only links to
            real = (project / name).resolve()
            own = str(real.relative_to(project)) if real.is_relative_to(project) else ""
            return tree.snapshot.text_or_none(own)
        return decode(content)

    return load_tsconfig(path, read)


def _major(tree: Tree) -> int:
    return max((compiler.release[0] for compiler in compilers_of(tree).values()), default=5)
