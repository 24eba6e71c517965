"""The advisory data of a run, for whichever ecosystems its projects have."""

from contextlib import ExitStack
from pathlib import Path

from codegenie.advisories.ecosystem import Ecosystem
from codegenie.advisories.store import AdvisoryStore, open_advisories
from codegenie.progress import Progress, ignore


class AdvisoryStores(ExitStack):
    """Each store is opened at its first use, and stays open until this is closed."""

    def __init__(
        self, source: Path | None, refresh_hours: float, progress: Progress = ignore
    ) -> None:
        super().__init__()
        self._source, self._refresh_hours, self._progress = source, refresh_hours, progress
        self._open: dict[Ecosystem, AdvisoryStore] = {}

    def __getitem__(self, ecosystem: Ecosystem) -> AdvisoryStore:
        if ecosystem not in self._open:
            store = open_advisories(
                ecosystem, self._source, refresh_hours=self._refresh_hours, progress=self._progress
            )
            self._open[ecosystem] = self.enter_context(store)
        return self._open[ecosystem]
