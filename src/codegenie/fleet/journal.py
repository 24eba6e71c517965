"""A run's outcomes, on disk: they outlive an interruption, and take no memory."""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.fleet.clones import fleet_folder
from codegenie.fleet.listing import Listing, Target
from codegenie.fleet.plan import COULD_NOT_RUN, SCHEMA_VERSION, TRANSIENT, Outcome, Plan, failure
from codegenie.progress import Progress

KEPT_S = 24 * 3600
"""An interrupted run that has stood still for longer starts again."""


def run_key(plan: Plan, listing: Listing, *more: object) -> str:
    """The same for the same command on the same list. More time doesn't make it another run."""
    targets = [(target.name, target.location) for target in listing.targets]
    return cache_key(version("codegenie"), asdict(plan) | {"timeout_s": 0}, targets, *more)


class Journal:
    """One JSON line for each outcome. A repository keeps the first that it gets."""

    def __init__(self, file: IO[bytes], listing: Listing, progress: Progress) -> None:
        self._file, self._listing, self._progress = file, listing, progress
        self._offsets: dict[int, int] = {}
        self._failed = 0
        self._load()
        self.resumed = len(self._offsets)
        for position, error in listing.refused.items():
            self.add(position, failure(error))

    def forget(self, is_outdated: Callable[[Target, Outcome], bool]) -> None:
        """Have the repositories whose earlier outcome no longer holds done again."""
        for position in list(self._offsets):
            if is_outdated(self._listing.targets[position], self._read(position)):
                del self._offsets[position]
                self.resumed -= 1

    def show_progress(self) -> None:
        failed = f", {self._failed:,} could not run" if self._failed else ""
        self._progress(f"{len(self._offsets):,} of {len(self._listing.targets):,} done{failed}")

    def _read(self, position: int) -> Outcome:
        self._file.seek(self._offsets[position])
        outcome: Outcome = json.loads(self._file.readline())["outcome"]
        return outcome

    def _load(self) -> None:
        end = self._file.seek(0)
        for line in self._file:
            try:
                record = json.loads(line if line.endswith(b"\n") else b"")
            except ValueError:  # cut short by a kill
                break
            if record["outcome"]["exit_code"] != COULD_NOT_RUN:
                self._offsets[record["position"]] = end
            end += len(line)
        self._file.truncate(end)

    def missing(self) -> list[int]:
        return [one for one in range(len(self._listing.targets)) if one not in self._offsets]

    def add(self, position: int, outcome: Outcome) -> None:
        if position in self._offsets:
            return
        outcome.pop(TRANSIENT, None)
        record = {"schema_version": SCHEMA_VERSION, "position": position, "outcome": outcome}
        self._offsets[position] = self._file.seek(0, os.SEEK_END)
        self._file.write(json.dumps(record).encode() + b"\n")
        self._file.flush()
        self._failed += outcome["exit_code"] == COULD_NOT_RUN
        self.show_progress()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """The report's `repositories`, in the list's order."""
        for position, target in enumerate(self._listing.targets):
            yield {"repository": target.name, **self._read(position)}

    def finish(self) -> None:
        """No later run can resume from it now. It stays readable while it is open."""
        Path(self._file.name).unlink(missing_ok=True)


def was_interrupted(key: str) -> bool:
    """Whether a run under `key` was left unfinished here, lately enough to be resumed."""
    try:
        return _path(key).stat().st_mtime >= time.time() - KEPT_S
    except OSError:
        return False


def _path(key: str) -> Path:
    return fleet_folder("runs") / f"{key}.jsonl"


@contextmanager
def open_journal(
    key: str, listing: Listing, progress: Progress, *, restart: bool = False
) -> Iterator[Journal]:
    for old in fleet_folder("runs").glob("*.jsonl"):
        with suppress(OSError):
            if old.stat().st_mtime < time.time() - KEPT_S:
                with old.open("rb") as abandoned:
                    fcntl.flock(abandoned, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    old.unlink()
    with _path(key).open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CodegenieError(
                "The same command is already running on this list.", "Wait for it, or stop it."
            ) from None
        if restart:
            file.truncate(0)
        yield Journal(file, listing, progress)
