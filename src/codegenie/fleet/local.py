"""A run on this machine."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from codegenie.advisories.local import fingerprint
from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.exec import select_jail
from codegenie.fleet.journal import Journal, open_journal, run_key
from codegenie.fleet.listing import ListedRepository, Listing
from codegenie.fleet.plan import FleetOutcome, FleetPlan, Task, preload
from codegenie.fleet.process import Cancelled, WorkerProcess
from codegenie.git.command import Git
from codegenie.report.documents.fix import FixDocument
from codegenie.text import Progress

_DATA_KEY_FORMAT = 1
"""It stays when the index's layout changes, so that interrupted runs keep their keys."""


def default_jobs() -> int:
    return max(2, min(os.cpu_count() or 2, 8))


@contextmanager
def run_locally(
    plan: FleetPlan, listing: Listing, *, jobs: int, restart: bool, say: Progress, count: Progress
) -> Iterator[Journal]:
    """Gives the finished run. `count` is told of each repository, and `say` of the rest."""
    if plan.action == "fix":
        select_jail(plan.jail)  # having none is one error, not one for each repository
    with ExitStack() as stack:
        ecosystems = preload(stack.enter_context(plan.advisory_stores(say)))
        state = plan.advisories and fingerprint(Path(plan.advisories))
        data = [cache_key(_DATA_KEY_FORMAT, known.name, state) for known in ecosystems if state]
        key = run_key(plan, listing, data)
        journal = stack.enter_context(open_journal(key, listing, count, restart=restart))
        if plan.action == "fix":
            journal.forget(_has_moved)
        if journal.resumed:
            say(
                f"Resuming an interrupted run, with {journal.resumed:,} done; --restart redoes them"
            )
        journal.show_progress()
        _work_through(journal, key, plan, listing, jobs)
        journal.finish()
        yield journal


def _has_moved(target: ListedRepository, outcome: FleetOutcome) -> bool:
    """Whether a folder's HEAD or its branch is no longer what a fix reported."""
    if target.is_url or not isinstance(result := outcome.result, FixDocument):
        return False
    reported = {"HEAD": result.base}
    if result.commit:
        reported[f"refs/heads/{result.branch}"] = result.commit
    now = Git(Path("/")).line_or_none("-C", target.location, "rev-parse", *reported, "--")
    return (now or "").split()[:-1] != list(reported.values())


def _work_through(journal: Journal, key: str, plan: FleetPlan, listing: Listing, jobs: int) -> None:
    waiting = journal.missing()[::-1]
    lock, cancel = threading.Lock(), threading.Event()

    def take() -> int | None:
        with lock:
            return waiting.pop() if waiting and not cancel.is_set() else None

    def work() -> None:
        with closing(WorkerProcess()) as process:
            for position in iter(take, None):
                task = Task(key, plan, listing.targets[position])
                outcome = process.perform(task, cancel, listing.logins.get(position, ""))
                with lock:
                    journal.add(position, outcome)

    with ThreadPoolExecutor(jobs) as threads:
        try:
            for thread in as_completed([threads.submit(work) for _ in range(jobs)]):
                thread.result()
        except Cancelled:
            raise CodegenieError(
                "A worker process could not be started, or was stopped.",
                "Run this again, perhaps with fewer --jobs. It goes on from here.",
            ) from None
        finally:
            cancel.set()
