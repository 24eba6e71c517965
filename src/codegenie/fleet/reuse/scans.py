"""A scan holds while a URL has the same commit, or a folder the same files."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from codegenie.advisories.store import AdvisoryStores
from codegenie.fleet.clones import remote_tips
from codegenie.fleet.listing import ListedRepository
from codegenie.fleet.plan import FleetOutcome
from codegenie.fleet.reuse.memory import Memory
from codegenie.fleet.reuse.questions import NotingStores
from codegenie.fleet.reuse.watching import WatchedFolder, state_of
from codegenie.git import Snapshot
from codegenie.git.command import Git
from codegenie.plugins.context import RunContext
from codegenie.plugins.hooks import InventoryReader
from codegenie.plugins.loading import providers
from codegenie.scan.resolving import folder_runs


def earlier_scan(memory: Memory, target: ListedRepository, login: str = "") -> FleetOutcome | None:
    if (earlier := memory.recall(target)) is None:
        return None
    now = remote_tips(target, login)["base"] if target.is_url else state_of(earlier.watched)
    return earlier.outcome if now == earlier.state else None


class WatchedScan:
    """Scan `snapshot` with `stores` and `runs`, then call `remember`."""

    def __init__(self, folder: Path, settings: Sequence[str], stores: AdvisoryStores) -> None:
        self.stores = NotingStores(stores)
        readers = providers(InventoryReader)
        self.snapshot = WatchedFolder(folder, (n for r in readers for n in r.installed_folders))
        self._settings, self._asked_a_registry = settings, False

    def runs(self, project: Snapshot) -> AbstractContextManager[RunContext]:
        self._asked_a_registry = True
        return folder_runs(self._settings)(project)

    def remember(self, memory: Memory, target: ListedRepository, outcome: FleetOutcome) -> None:
        if self._asked_a_registry:  # with no lockfile, tomorrow's install may differ
            return
        if target.is_url:
            commit = Git(self.snapshot.folder).line("rev-parse", "HEAD")
            memory.remember(target, outcome, commit, asked=self.stores.asked)
        elif state := self.snapshot.state_if_still(watched := self.snapshot.watched()):
            memory.remember(target, outcome, state, watched=watched, asked=self.stores.asked)
