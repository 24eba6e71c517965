"""A run on this machine."""

import heapq
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from codegenie.advisories.local import fingerprint
from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.exec import select_jail
from codegenie.exec.cores import cores
from codegenie.fleet.attempts import deserves_another, pause_after
from codegenie.fleet.journal import Journal, open_journal, run_key
from codegenie.fleet.last_run import LastRun
from codegenie.fleet.listing import ListedRepository, Listing
from codegenie.fleet.plan import FleetOutcome, FleetPlan, Task, preload
from codegenie.fleet.process import Cancelled, WorkerProcess
from codegenie.fleet.pulls import opening_pulls
from codegenie.fleet.reuse.memory import Memory
from codegenie.fleet.reuse.scans import earlier_scan
from codegenie.git.command import Git
from codegenie.report.documents.fix import FixDocument
from codegenie.text import Progress

_DATA_KEY_FORMAT = 1
"""It stays when the index's layout changes, so that interrupted runs keep their keys."""


def default_jobs() -> int:
    return max(2, min(cores(), 8))


@contextmanager
def run_locally(
    plan: FleetPlan, listing: Listing, last: LastRun, *, jobs: int, say: Progress, count: Progress
) -> Iterator[Journal]:
    """Gives the finished run. `count` is told of each repository, and `say` of the rest."""
    if plan.action == "fix":
        select_jail(plan.jail)  # having none is one error, not one for each repository
    with ExitStack() as stack:
        stores = stack.enter_context(plan.advisory_stores(say))
        ecosystems = preload(stores)
        plan.scan_filter().require_data(stores)
        stores.load_extra()
        state = plan.advisories and fingerprint(Path(plan.advisories))
        data = [cache_key(_DATA_KEY_FORMAT, known.name, state) for known in ecosystems if state]
        if plan.kev or plan.epss or plan.vex:
            data.append(stores.fingerprint(ecosystems))
        key = run_key(plan, listing, data, *filter(None, [last.since]))
        journal = stack.enter_context(open_journal(key, listing, count, restart=plan.restart))
        if plan.action == "fix":
            journal.forget(_has_moved)
        journal.keep(last.outcomes())
        if journal.resumed:
            say(
                f"Resuming an interrupted run, with {journal.resumed:,} done; --restart redoes them"
            )
        journal.show_progress()
        if plan.action == "scan":
            _add_unchanged_folders(journal, listing, Memory(plan, stores))
        _work_through(journal, key, plan, listing, jobs)
        with opening_pulls(journal, plan.max_prs, say):
            last.replace_with(journal)
        yield journal


def _add_unchanged_folders(journal: Journal, listing: Listing, memory: Memory) -> None:
    """A worker process would find the same, but starting one takes longer than all this."""
    for position in journal.missing():
        target = listing.targets[position]
        if not target.is_url and (outcome := earlier_scan(memory, target)):
            journal.add(position, outcome)


def _has_moved(target: ListedRepository, outcome: FleetOutcome) -> bool:
    """Whether a folder's HEAD or its branch is no longer what a fix reported."""
    if target.is_url or not isinstance(result := outcome.result, FixDocument):
        return False
    reported = {"HEAD": result.base}
    if result.commit:
        reported[f"refs/heads/{result.branch}"] = result.commit
    now = Git(Path("/")).line_or_none("-C", target.location, "rev-parse", *reported, "--")
    return (now or "").split()[:-1] != list(reported.values())


class _Queue:
    """Positions in the list's order. One that waits for another attempt holds up no other."""

    def __init__(self, positions: list[int], cancel: threading.Event) -> None:
        self._fresh, self._cancel = deque(positions), cancel
        self._again: list[tuple[float, int, int]] = []
        self._lock = threading.Lock()

    def take(self) -> tuple[int, int] | None:
        """A position, and the number of its attempt."""
        with self._lock:
            if self._again and (not self._fresh or self._again[0][0] <= time.monotonic()):
                due, position, attempt = heapq.heappop(self._again)
            elif self._fresh:
                due, position, attempt = 0.0, self._fresh.popleft(), 1
            else:
                return None
        return None if self._cancel.wait(max(0, due - time.monotonic())) else (position, attempt)

    def put_back(self, position: int, attempt: int) -> None:
        due = time.monotonic() + pause_after(attempt)
        with self._lock:
            heapq.heappush(self._again, (due, position, attempt + 1))


def _work_through(journal: Journal, key: str, plan: FleetPlan, listing: Listing, jobs: int) -> None:
    lock, cancel = threading.Lock(), threading.Event()
    missing = journal.missing()
    queue, jobs = _Queue(missing, cancel), max(1, min(jobs, len(missing)))

    def work() -> None:
        with closing(WorkerProcess(jobs)) as process:
            for position, attempt in iter(queue.take, None):
                task = Task(key, plan, listing.targets[position], journal.lessons)
                login = listing.logins.get(position, "")
                outcome = process.perform(task, cancel, login)
                if deserves_another(outcome, attempt):
                    queue.put_back(position, attempt)
                    continue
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
