"""Changed sources that the type check did not reach."""

from codegenie import GateContext
from codegenie_node.project.files import foreign_packages, typescript_sources

_COMPONENTS = (".vue", ".svelte", ".astro")


def changed_sources(context: GateContext) -> list[str]:
    paths = [c.new for c in context.changes if c.new and not c.new.startswith("../")]
    return typescript_sources(paths) + [path for path in paths if path.endswith(_COMPONENTS)]


def other_project(context: GateContext, checked: frozenset[str]) -> str | None:
    """A nested TypeScript project, if no changed source lies outside such projects."""
    changed = changed_sources(context)
    if not changed or not checked.isdisjoint(changed):
        return None
    nested = [f for f in foreign_packages(context.head) if f"{f}tsconfig.json" in context.head]
    owners = [next((f for f in nested if path.startswith(f)), None) for path in changed]
    return context.head.repository_path(owners[0]) if owners[0] and all(owners) else None
