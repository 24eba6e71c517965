"""A run's outcomes, on disk: they outlive an interruption, and take no memory."""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.fleet.clones import fleet_folder
from codegenie.fleet.lessons import lessons_of, with_lessons
from codegenie.fleet.listing import ListedRepository, Listing
from codegenie.fleet.plan import (
    COULD_NOT_RUN,
    SCHEMA_VERSION,
    FleetOutcome,
    FleetPlan,
    failure,
    is_settled,
    parse_outcome,
)
from codegenie.report.documents import document_from, to_json
from codegenie.report.documents.fleet import RepositoryDocument
from codegenie.report.fleet_summary import Reported
from codegenie.text import Progress

KEPT_S = 24 * 3600
"""An interrupted run that has stood still for longer starts again."""
# Keys are made as the first release made them, so that an upgrade loses no interrupted run.
_KEY_FORMAT = "0.1.0"
_ALWAYS_IN_KEY = frozenset(
    {"action", "advisories", "refresh_hours", "severity", "production", "packages", "advisory_ids"}
    | {"settings", "branch", "dry_run", "waive", "push", "pr", "jail", "schema_version"}
)


def run_key(plan: FleetPlan, listing: Listing, *more: object) -> str:
    """The same for the same command on the same list. More time doesn't make it another run."""
    flags = {name: getattr(plan, name) for name in _ALWAYS_IN_KEY} | plan.flags()
    if plan.retry:
        flags["retry"] = True
    targets = [(target.name, target.location) for target in listing.targets]
    return cache_key(_KEY_FORMAT, flags | {"timeout_s": 0}, targets, *more)


class Journal:
    """One JSON line for each outcome. Of a repository's lines, the last counts."""

    def __init__(self, file: IO[bytes], listing: Listing, progress: Progress) -> None:
        self._file, self._listing, self._progress = file, listing, progress
        self._offsets: dict[int, int] = {}
        self._failed = self.reused = 0
        self.settled: dict[int, int] = {}
        """By position, where each line starts that `--retry` would keep."""
        self.lessons: tuple[str, ...] = ()
        self._load()
        self.resumed = len(self._offsets)
        for position, error in listing.refused.items():
            self.add(position, failure(error.problem, error.remedy))

    def forget(self, is_outdated: Callable[[ListedRepository, FleetOutcome], bool]) -> None:
        """Have the repositories whose earlier outcome no longer holds done again."""
        for position in list(self._offsets):
            if is_outdated(self._listing.targets[position], self._read(position)):
                del self._offsets[position]
                self.settled.pop(position, None)
                self.resumed -= 1

    def show_progress(self) -> None:
        failed = f", {self._failed:,} could not run" if self._failed else ""
        self._progress(f"{len(self._offsets):,} of {len(self._listing.targets):,} done{failed}")

    def _read(self, position: int) -> FleetOutcome:
        self._file.seek(self._offsets[position])
        return parse_outcome(json.loads(self._file.readline())["outcome"])

    def _load(self) -> None:
        end = self._file.seek(0)
        for line in self._file:
            try:
                record = json.loads(line if line.endswith(b"\n") else b"")
            except ValueError:  # cut short by a kill
                break
            if (outcome := parse_outcome(record["outcome"])).exit_code != COULD_NOT_RUN:
                self._note(record["position"], outcome, end)
            else:
                self._offsets.pop(record["position"], None)
            end += len(line)
        self._file.truncate(end)

    def _note(self, position: int, outcome: FleetOutcome, offset: int) -> None:
        self._offsets[position] = offset
        self.settled.pop(position, None)
        if is_settled(outcome):
            self.settled[position] = offset
        if lessons := lessons_of(outcome):
            self.lessons = with_lessons(self.lessons, lessons)

    def _append(self, line: bytes) -> int:
        offset = self._file.seek(0, os.SEEK_END)
        self._file.write(line + b"\n")
        self._file.flush()
        return offset

    def keep(self, outcomes: Iterable[tuple[int, FleetOutcome]]) -> None:
        """Take over those of an earlier run. They don't count as resumed."""
        for position, outcome in outcomes:
            self.resumed -= position in self._offsets
            self.add(position, outcome)

    def missing(self) -> list[int]:
        """The positions that have no outcome yet."""
        return sorted(set(range(len(self._listing.targets))) - self._offsets.keys())

    def add(self, position: int, outcome: FleetOutcome) -> None:
        if position not in self._offsets:
            self.amend(position, outcome)
            self.reused += outcome.reused
            self.show_progress()

    def amend(self, position: int, outcome: FleetOutcome) -> None:
        """Put it in the place of the outcome that the repository has."""
        outcome = replace(outcome, transient=False, reused=False)
        record = {"schema_version": SCHEMA_VERSION, "position": position, "outcome": outcome}
        self._note(position, outcome, self._append(to_json(record).encode()))
        self._failed += outcome.exit_code == COULD_NOT_RUN

    @property
    def path(self) -> Path:
        return Path(self._file.name)

    def outcomes(self) -> Iterator[tuple[int, FleetOutcome]]:
        """With their positions, in the list's order."""
        return ((position, self._read(position)) for position in sorted(self._offsets))

    def __iter__(self) -> Iterator[Reported]:
        """The report's `repositories`, in the list's order."""
        for position, target in enumerate(self._listing.targets):
            if (outcome := self._read(position)).no_project:
                continue
            name = target.shown(reached=outcome.result is not None)
            yield document_from(
                RepositoryDocument,
                outcome,
                repository=name,
                owner=target.owner or None,
                pull_request_held=outcome.proposal is not None,
            )

    def finish(self, place: Path, last_line: bytes) -> None:
        with suppress(FileNotFoundError):  # the state folder was cleared meanwhile
            self.path.replace(place)
        self._append(last_line)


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
