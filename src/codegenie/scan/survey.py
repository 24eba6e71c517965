"""Accounting for every lockfile of a tree: it is read, excluded, unused, or named as unchecked."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from codegenie.advisories.ranges import Ecosystem
from codegenie.errors import CodegenieError
from codegenie.git import Snapshot
from codegenie.git.folder import FolderSnapshot
from codegenie.plugins.hooks import InventoryReader, ProjectFinder
from codegenie.plugins.inventory import Inventory, Unchecked
from codegenie.plugins.loading import providers
from codegenie.plugins.scopes import Project, is_excluded, projects_at, provider
from codegenie.scan.resolving import Runs, inventory_of
from codegenie.text import first_few

_OR_EXCLUDE = "If it is only a fixture or an example, list it in scan.exclude."
_SPARSE = CodegenieError("The sparse checkout leaves it out.", "Add its folder to the checkout.")
_LINKED = CodegenieError(
    "It, or a file beside it, is a link that leads out of the repository.", "Scan that folder too."
)


@dataclass(frozen=True)
class Listed:
    """What one lockfile holds."""

    snapshot: Snapshot
    """Its project's. The inventory's paths start there."""
    ecosystem: Ecosystem
    inventory: Inventory

    @property
    def path(self) -> str | None:
        """The lockfile, from the repository's root."""
        lockfile = self.inventory.lockfile
        return lockfile and self.snapshot.repository_path(lockfile)


@dataclass
class Survey:
    """Its paths start at the repository's root."""

    listed: list[Listed] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def readers_for(snapshot: Snapshot) -> list[InventoryReader]:
    """One for each project at `snapshot` that has any. Raises CodegenieError if none has."""
    readers = [project.reader for project in projects_at(snapshot) if project.reader]
    return readers or [provider(InventoryReader, snapshot)]


def survey_installed(snapshot: Snapshot, runs: Runs | None = None) -> Survey:
    """Only what the projects in the snapshot's own folder install. Raises CodegenieError."""
    readers = readers_for(snapshot)
    return Survey([Listed(snapshot, r.ecosystem, inventory_of(r, snapshot, runs)) for r in readers])


def survey_tree(
    snapshot: Snapshot,
    exclude: Sequence[str],
    near: Collection[str] | None = None,
    runs: Runs | None = None,
) -> Survey:
    """With `near`, only the projects that hold one of those files, besides the folder's own.

    Raises CodegenieError if the folder's own lockfile can't be read, or there is nothing to read.
    """
    walk = _Walk(snapshot, exclude, runs)
    folders = {f for finder in providers(ProjectFinder) for f in finder.folders(snapshot)}
    if near is not None:
        folders = {folder for folder in folders if any(path.startswith(folder) for path in near)}
    nested = _not_ignored(snapshot, sorted(folders))
    for project in projects_at(snapshot):
        walk.read_project(project, "")
    for folder in nested:
        walk.read_folder(folder)
    if not walk.survey.listed:
        if walk.unresolved:
            raise walk.unresolved
        survey_installed(snapshot)  # for its error
    walk.account_for_the_rest()
    return walk.survey


def lockfiles_among(paths: Iterable[str]) -> list[str]:
    """Every file that has the name of one, outside installed code."""
    readers = providers(InventoryReader)
    names = {name for reader in readers for name in reader.lockfile_names}
    installed = {name for reader in readers for name in reader.installed_folders}
    named = (path for path in paths if path.rpartition("/")[2] in names)
    return [path for path in named if installed.isdisjoint(path.split("/"))]


class _Walk:
    """Its own paths start at the scanned folder."""

    def __init__(self, top: Snapshot, exclude: Sequence[str], runs: Runs | None) -> None:
        self.survey = Survey()
        self.unresolved: CodegenieError | None = None
        """Why the first project with no lockfile could not be listed."""
        self._top, self._exclude, self._runs = top, exclude, runs
        self._lockfiles = lockfiles_among(top.paths)
        self._done: set[str] = set()
        self._excluded: list[str] = []

    def read_folder(self, folder: str) -> None:
        own = self._lockfiles_of(folder)
        if all(is_excluded(path, self._exclude) for path in own or [folder]):
            self._excluded += own or [folder]
            return
        try:
            projects = projects_at(self._top.within(folder))
        except CodegenieError as error:
            self._give_up(own or [folder], error)
        else:
            for project in projects:
                self.read_project(project, folder)

    def read_project(self, project: Project, folder: str) -> None:
        snapshot, reader = project.snapshot, project.reader
        if reader is None:
            problem = f"No plugin lists the dependencies of a {project.language} project."
            self._give_up([folder], CodegenieError(problem, "Install one that does."))
            return
        own = [
            path
            for path in self._lockfiles_of(folder)
            if posixpath.basename(path) in reader.lockfile_names
        ]
        keep = partial(self._keep, snapshot, reader, folder)
        others: Mapping[str, Callable[[], Inventory]] = {}
        try:
            others = reader.other_lockfiles(snapshot)
            keep(partial(inventory_of, reader, snapshot, self._runs))
        except CodegenieError as error:
            if own and not folder:
                raise
            if not own:
                self.unresolved = self.unresolved or error
            unread = [path for path in own if path.removeprefix(folder) not in others]
            self._give_up(unread or [folder], error)
        for name, read in others.items():
            if is_excluded(path := folder + name, self._exclude):
                self._excluded.append(path)
                continue
            try:
                keep(read)
            except CodegenieError as error:
                self._give_up([path], error)

    def account_for_the_rest(self) -> None:
        top = self._top
        absent, submodules = top.not_checked_out() if isinstance(top, FolderSnapshot) else ([], [])
        known = {*self._done, *self._excluded}
        rest = _not_ignored(top, [path for path in self._lockfiles if path not in known])
        rest += lockfiles_among(absent)
        excluded = sorted({*self._excluded, *(p for p in rest if is_excluded(p, self._exclude))})
        unused = []
        for path in (path for path in rest if path not in excluded):
            if path in absent:
                self._give_up([path], _SPARSE)
            elif any(p not in top for p in top.paths if _is_beside(p, path)):
                self._give_up([path], _LINKED)
            else:
                unused.append(path)
        notes = self.survey.notes
        if excluded:
            notes.append(f"scan.exclude leaves out {first_few(excluded)}.")
        if submodules:
            notes.append(f"Submodules that are not checked out: {first_few(submodules)}.")
        if unused:
            notes.append(f"No package manager would read {first_few(unused)}.")
        for pattern in self._exclude:
            if pattern[0] != "!" and not any(is_excluded(path, [pattern]) for path in excluded):
                notes.append(f"{pattern!r} in scan.exclude leaves out nothing. Mend or remove it.")

    def _lockfiles_of(self, folder: str) -> list[str]:
        return [path for path in self._lockfiles if posixpath.dirname(path) == folder.rstrip("/")]

    def _keep(
        self,
        snapshot: Snapshot,
        reader: InventoryReader,
        folder: str,
        read: Callable[[], Inventory],
    ) -> None:
        inventory = read()
        if inventory.lockfile:
            path = folder + inventory.lockfile
            if path in self._done:
                return
            if folder and is_excluded(path, self._exclude):
                self._excluded.append(path)
                return
            self._done.add(path)
        self.survey.listed.append(Listed(snapshot, reader.ecosystem, inventory))

    def _give_up(self, paths: Sequence[str], error: CodegenieError) -> None:
        for path in (path for path in paths if path not in self._done):
            self._done.add(path)
            remedy = f"{error.remedy} {_OR_EXCLUDE}".strip() if path else error.remedy
            self.survey.unchecked.append(
                Unchecked(self._top.repository_path(path), error.problem, remedy)
            )


def _is_beside(path: str, other: str) -> bool:
    return posixpath.dirname(path) == posixpath.dirname(other)


def _not_ignored(snapshot: Snapshot, paths: list[str]) -> list[str]:
    """Build output and tools' folders hold lockfiles too, but are no part of the project."""
    if not paths or not isinstance(snapshot, FolderSnapshot):
        return paths
    return [path for path in paths if not path.startswith(snapshot.ignored_folders)]
