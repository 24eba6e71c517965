"""The journal of a fleet's last finished run, from which `--retry` keeps what went well."""

import json
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.fleet.clones import fleet_folder
from codegenie.fleet.journal import Journal
from codegenie.fleet.listing import ListedRepository, Listing
from codegenie.fleet.plan import FleetOutcome, FleetPlan, parse_outcome

KEPT_S = 30 * 24 * 3600
# What a person changes to get a repository through. The other flags choose what is reported.
_REMEDIES = ("settings", "waive", "jail", "best_effort", "max_prs")
_DATA = ("advisories", "kev", "epss", "vex", "refresh_hours")


class _Index(msgspec.Struct):
    """The file's last line."""

    since: float
    """When the oldest of its outcomes was reported."""
    settled: dict[str, int]
    """By repository, where its line starts."""


@dataclass
class LastRun:
    path: Path
    listing: Listing
    since: float | None = None
    kept: dict[int, int] = field(default_factory=dict)
    """By position in today's list, where the line starts that is kept for it."""

    @classmethod
    def of(
        cls, plan: FleetPlan, source: str, listing: Listing, selection: object = ()
    ) -> "LastRun":
        """`source` says where the list came from, so that a mended list is the same fleet."""
        place = os.path.realpath(source) if os.path.isfile(source) else source
        name = cache_key(place, selection, plan.flags(but=_REMEDIES + _DATA))
        last = cls(fleet_folder("finished") / name, listing)
        if plan.retry:
            index = last._index()
            offsets = (index.settled.get(_name(target)) for target in listing.targets)
            last.kept = {position: at for position, at in enumerate(offsets) if at is not None}
            last.since = index.since
        return last

    def _index(self) -> _Index:
        try:
            with self.path.open("rb") as file:
                return msgspec.json.decode(b"".join(deque(file, 1)), type=_Index)
        except (OSError, msgspec.DecodeError):
            raise CodegenieError(
                "There is no finished run to retry, of this list and with these filters.",
                "Add --retry to the command of that run, on the machine where it was given.",
            ) from None

    def outcomes(self) -> Iterator[tuple[int, FleetOutcome]]:
        """Those that are kept, with their positions."""
        if not self.kept:
            return
        with self.path.open("rb") as file:
            for position, offset in self.kept.items():
                file.seek(offset)
                yield position, parse_outcome(json.loads(file.readline())["outcome"])

    def replace_with(self, journal: Journal) -> None:
        """No later run can resume from `journal` now. It stays readable while it is open."""
        for old in self.path.parent.iterdir():
            with suppress(OSError):
                if old.stat().st_mtime < time.time() - KEPT_S:
                    old.unlink()
        targets = self.listing.targets
        settled = {_name(targets[position]): at for position, at in journal.settled.items()}
        index = _Index(self.since or time.time(), settled)
        journal.finish(self.path, msgspec.json.encode(index))


def _name(target: ListedRepository) -> str:
    return cache_key(ascii(target))
