"""Listing the dependencies of a project that has no lockfile, which takes its package manager."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from codegenie.cache import work_folder
from codegenie.exec import select_jail
from codegenie.gate.settings import load_settings
from codegenie.git import Snapshot
from codegenie.git.folder import FolderSnapshot
from codegenie.plugins.context import RunContext
from codegenie.plugins.hooks import InventoryReader
from codegenie.plugins.inventory import Inventory
from codegenie.text import Progress, ignore

Runs = Callable[[Snapshot], AbstractContextManager[RunContext]]
"""Gives the run in which a project is resolved. That run's base says which registries to ask."""


def inventory_of(reader: InventoryReader, snapshot: Snapshot, runs: Runs | None) -> Inventory:
    """Raises CodegenieError. Without `runs`, it does so for a project with no lockfile."""
    if runs is None or not reader.must_resolve(snapshot):
        return reader.read(snapshot)
    with runs(snapshot) as context:
        return reader.resolve(snapshot, context)


def folder_runs(settings: Sequence[str] = (), progress: Progress = ignore) -> Runs:
    """For a folder on disk, which is its own base. They write nothing to it."""

    @contextmanager
    def run(snapshot: Snapshot) -> Iterator[RunContext]:
        assert isinstance(snapshot, FolderSnapshot)
        with work_folder() as scratch:
            context = RunContext(
                base=snapshot,
                settings=load_settings(snapshot, settings),
                jail=select_jail(),
                project=snapshot.folder,
                scratch=scratch,
                logs=scratch,
                progress=progress,
            )
            with context.cleanup:
                yield context

    return run
