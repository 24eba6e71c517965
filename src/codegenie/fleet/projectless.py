"""Discovered repositories with nothing for codegenie in them, such as those in other languages."""

from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.git.command import Git
from codegenie.plugins.hooks import ProjectFinder
from codegenie.plugins.loading import providers
from codegenie.plugins.scopes import projects_at
from codegenie.scan.api import folder_snapshot
from codegenie.scan.survey import lockfiles_among


class NoProject(CodegenieError):
    def __init__(self, commit: str | None) -> None:
        super().__init__("No plugin recognises a project in it.")
        self.commit = commit


def require_a_project(folder: Path) -> None:
    """A lockfile counts even if no plugin can read it, so that its scan says so."""
    snapshot = folder_snapshot(folder)
    nested = (name for finder in providers(ProjectFinder) for name in finder.folders(snapshot))
    if not (lockfiles_among(snapshot.paths) or projects_at(snapshot) or any(nested)):
        raise NoProject(Git(folder).line_or_none("rev-parse", "--verify", "--quiet", "HEAD"))
