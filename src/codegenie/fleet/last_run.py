"""The journal of a fleet's last finished run, from which `--retry` keeps what went well."""

import json
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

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
    _index: _Index | None = None

    @classmethod
    def of(
        cls, plan: FleetPlan, source: str, listing: Listing, selection: object = ()
    ) -> "LastRun":
        """`source` says where the list came from, so that a mended list is the same fleet."""
        place = os.path.realpath(source) if os.path.isfile(source) else source
        name = cache_key(place, selection, plan.flags(but=_REMEDIES + _DATA))
        last = cls(fleet_folder("finished") / name, listing)
        if plan.retry:
            with last._open() as file:
                last._index = index = _index_of(file)
            offsets = (index.settled.get(_name(target)) for target in listing.targets)
            last.kept = {position: at for position, at in enumerate(offsets) if at is not None}
            last.since = index.since
        return last

    @property
    def notes(self) -> list[str]:
        """A result that is kept must not pass for one of today."""
        if not self.kept:
            return []
        when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(self.since))
        return [
            f"--retry did not check {len(self.kept):,} of {len(self.listing.targets):,} "
            f"repositories again. Their results go back to {when}, and miss any advisory or "
            "commit since."
        ]

    def _open(self) -> IO[bytes]:
        try:
            return self.path.open("rb")
        except OSError:
            raise _none_to_retry() from None

    def outcomes(self) -> Iterator[tuple[int, FleetOutcome]]:
        """Those that are kept, with their positions."""
        if not self.kept:
            return
        with self._open() as file:
            if _index_of(file) != self._index:
                raise CodegenieError("Another run of this fleet has just finished.", "Retry again.")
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


def _index_of(file: IO[bytes]) -> _Index:
    with suppress(msgspec.DecodeError):
        index = msgspec.json.decode(b"".join(deque(file, 1)), type=_Index)
        if index.since >= time.time() - KEPT_S:
            return index
    raise _none_to_retry()


def _none_to_retry() -> CodegenieError:
    return CodegenieError(
        "There is no finished run to retry, of this list and with these filters, within 30 days.",
        "Add --retry to the command of that run, on the machine where it was given.",
    )


def _name(target: ListedRepository) -> str:
    return cache_key(ascii(target))
