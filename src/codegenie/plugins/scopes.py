"""Which projects a tree holds, and which plugins serve them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from codegenie.errors import CodegenieError
from codegenie.git import Snapshot
from codegenie.plugins.hooks import InventoryReader, ProjectFinder
from codegenie.plugins.loading import LoadedPlugin, installed_plugins, providers, unowned_signals
from codegenie.text import one_line
from codegenie.trust import REGISTRY, Registration

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

REMEDIATION = "vulnerability-remediation"
_MOST_NAMED = 5

T = TypeVar("T")


@dataclass(frozen=True)
class Project:
    """The code of one language in one folder."""

    snapshot: Snapshot
    """Its paths start at that folder."""
    scope: str

    @property
    def language(self) -> str:
        return self.scope.split("--")[1]

    @property
    def reader(self) -> InventoryReader | None:
        """None if no plugin lists its dependencies."""
        return next(iter(self.providers(InventoryReader)), None)

    def providers(self, seam: Callable[..., T]) -> list[T]:
        """The instances of the class `seam` that this project's plugins provide."""
        return providers(seam, plugins_for(self.scope))


def projects_at(snapshot: Snapshot, task: str = REMEDIATION) -> list[Project]:
    """Those in the snapshot's own folder: for each language, the first that a plugin detects."""
    found: dict[str, Project] = {}
    for plugin in (loaded.plugin for loaded in plugins_for(f"{task}--*--*")):
        project = Project(snapshot, "--".join([task, *plugin.scope.split("--")[1:]]))
        if project.language not in found and plugin.detect and plugin.detect(snapshot):
            found[project.language] = project
    return list(found.values())


def projects_below(snapshot: Snapshot, task: str = REMEDIATION) -> list[Project]:
    """Those in subfolders that have an install of their own, and so are no workspace."""
    finders = providers(ProjectFinder, plugins_for(f"{task}--*--*"))
    folders = sorted({folder for finder in finders for folder in finder.folders(snapshot)})
    return [project for folder in folders for project in projects_at(snapshot.within(folder), task)]


def is_excluded(path: str, patterns: Sequence[str]) -> bool:
    """The patterns are those of .gitignore. The path of a folder ends in a slash."""
    return bool(patterns) and _spec(tuple(patterns)).match_file(path)


@cache
def _spec(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(re.sub(r"^\./", "/", pattern) for pattern in patterns)
    except ValueError as error:
        raise CodegenieError(f"Bad pattern in scan.exclude: {error}.") from None


def require_projects(*snapshots: Snapshot, task: str = REMEDIATION) -> list[Project]:
    """The projects at the first snapshot that has any. Having none is a CodegenieError."""
    for snapshot in snapshots:
        if found := projects_at(snapshot, task):
            return found
    folder, hint = snapshots[0].repository_path(""), ""
    with suppress(CodegenieError):
        below = [project.snapshot.repository_path("") for project in projects_below(snapshot, task)]
        hint = f" There are projects in: {one_line(', '.join(below[:_MOST_NAMED]))}." * bool(below)
    raise CodegenieError(
        "No plugin recognises a project in "
        + ("the repository's root." if folder == "." else f"{folder}."),
        "Pass the folder that holds the project's manifest, and check that git tracks it. "
        f"`codegenie plugins` lists what is installed.{hint}",
    )


def provider(seam: Callable[..., T], snapshot: Snapshot, ecosystem: str = "") -> T:
    """The first instance of the class `seam` for the project of `ecosystem`, or else for any."""
    projects = require_projects(snapshot)
    own = [p for p in projects if p.reader and p.reader.ecosystem.name == ecosystem]
    projects = own or projects
    for project in projects:
        if found := project.providers(seam):
            return found[0]
    raise CodegenieError(f"No plugin for {projects[0].scope} provides a {seam.__name__}.")


def scopes_match(first: str, second: str) -> bool:
    """Whether each of their three parts is the same, or is `*` in either."""
    pairs = zip(first.split("--"), second.split("--"), strict=True)
    return all(part == other or "*" in (part, other) for part, other in pairs)


def plugins_for(*scopes: str) -> list[LoadedPlugin]:
    """The installed plugins that match any of the scopes."""
    return [
        loaded
        for loaded in installed_plugins()
        if any(scopes_match(loaded.plugin.scope, scope) for scope in scopes)
    ]


def needs_jail(projects: Sequence[Project]) -> bool:
    plugins = plugins_for(*(project.scope for project in projects))
    return any(loaded.plugin.needs_jail for loaded in plugins) or bool(unowned_signals())


def signals_of(projects: Sequence[Project]) -> list[Registration]:
    """Those of their plugins and those of no plugin, in the order in which they run."""
    plugins = plugins_for(*(project.scope for project in projects))
    owned = {signal.kind: signal for loaded in plugins for signal in loaded.signals}
    signals = [*owned.values(), *unowned_signals()]
    for signal in signals:
        if unknown := sorted(set(signal.needs) - REGISTRY.keys()):
            raise CodegenieError(f"{signal.kind} needs {unknown[0]!r}, which no plugin registers.")
    return sorted(signals, key=lambda registration: (registration.order, registration.kind))
