"""Telling a program that the machine failed from one that failed by itself."""

import re
import signal
from contextlib import suppress
from pathlib import Path

from codegenie.cache.disk import DiskFull, is_full, room
from codegenie.errors import CodegenieError, OutOfMemory
from codegenie.exec.job import Completed, Job
from codegenie.text import printable

_HEAP = re.compile(
    r"FATAL ERROR: .{0,200}heap out of memory|Fatal JavaScript out of memory"
    r"|Worker terminated due to reaching memory limit|Jest worker ran out of memory"
    r"|<--- Last few GCs --->"  # Jest ends a worker at this line, before it can say more
)
_REFUSED = re.compile(
    r"FATAL ERROR: .{0,200}process out of memory|Fatal process (OOM|out of memory)"
    r"|RangeError: (Array buffer allocation failed|Failed to allocate memory|Out of memory)"
    r"|RangeError: WebAssembly.{0,80}(Out of memory|could not allocate memory)"
    r"|instance of 'std::bad_alloc'|fatal error: (runtime: )?(out of|cannot allocate) memory"
    r"|memory allocation of \d+ bytes failed|Bun (has run|ran) out of memory"
)
# What a shell, a package manager or a test runner says of a child that got SIGKILL.
_KILLED = re.compile(
    r"(?m)^Killed$|\d+ Killed  |^npm (error|ERR!) signal SIGKILL|signal(=|: ')SIGKILL"
)
_NO_SPACE = re.compile(r"(?i)no space left on device")
_QUOTA = re.compile(r"Disk quota exceeded|Unknown system error -122\b")
_TEST_TITLE = re.compile(r"\s*([✔✓√✖✕×●▶]|(not )?ok \d|# Subtest:|\((pass|fail)\))")  # noqa: RUF001
_HINTS = ("emory", "alloc", "OOM", "GCs", "Killed", "SIGKILL", "space left", "quota", "-122")
_LITTLE_ROOM = 1 << 30
_LEAK = "If only the patch needs that much, look for an endless loop or a leak."


def shortage(job: Job, done: Completed, *, kernel_killed: bool) -> CodegenieError | None:
    """What the job ran short of. It says little unless the job, or a part of it, has failed."""
    if is_full(job.root):
        return DiskFull(job.root)
    output = _complaints(done)
    for folder in (job.root, *job.writable) if _NO_SPACE.search(output) else ():
        # Tests may fake the error. Tools delete what they wrote, so the disk is no longer full.
        if job.network or room(folder) < _LITTLE_ROOM:
            return DiskFull(folder)
    if _QUOTA.search(output):
        return DiskFull(job.root)
    where = f"see {job.log.name}" if job.log else f"in `{job.argv[0]}`"
    if _HEAP.search(output):
        return OutOfMemory(
            f"Node's heap ran out of memory ({where}).",
            "Raise its limit in the `env` of that step, as with "
            f"--set tests.env.NODE_OPTIONS=--max-old-space-size=6144. "
            f"It must also fit within jail.memory_mb, which is {job.memory_mb}. {_LEAK}",
        )
    if _REFUSED.search(output):
        return OutOfMemory(
            f"A process ran out of memory ({where}). The jail allows {job.memory_mb} MB.",
            f"Allow more with --set jail.memory_mb={job.memory_mb * 2}. {_LEAK}",
        )
    stopped_by_us = done.timed_out or done.output_exceeded
    killed = done.exit_code == 128 + signal.SIGKILL and not stopped_by_us
    if killed or kernel_killed or _KILLED.search(output):
        return OutOfMemory(
            f"A process was killed, most likely because the machine ran out of memory ({where}).",
            f"Give the machine or its container more memory, or run less at once. {_LEAK}",
        )
    return None


def kernel_kills() -> list[str]:
    """The count of processes that our control group has lost for lack of memory, if it is known."""
    try:
        groups = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return []
    names = {"": "{}/memory.events", "memory": "/memory{}/memory.oom_control"}
    counts = []
    for _, controller, group in (parts for parts in groups if parts[1] in names):
        with suppress(OSError):
            text = Path("/sys/fs/cgroup" + names[controller].format(group)).read_text()
            counts += re.findall(r"(?m)^oom_kill (\d+)", text)
    return counts


def _complaints(done: Completed) -> str:
    """The lines that may tell of a shortage. A test may have one in its title."""
    lines = done.output.split("\n")
    hinted = (line for line in lines if any(hint in line for hint in _HINTS))
    return "\n".join(line for line in map(printable, hinted) if not _TEST_TITLE.match(line))
