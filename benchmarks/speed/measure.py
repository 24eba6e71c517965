"""Timing a command, and reading the peak memory of it and of all that it starts."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# Runs the command line, and then reports the peak of this process alone, without its children.
_CODEGENIE = """\
import atexit, os, resource
peak = lambda: str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
atexit.register(lambda: open(os.environ["PEAK_FILE"], "w").write(peak()))
from codegenie.cli.main import main
main()
"""


@dataclass(frozen=True)
class Cost:
    wall_s: float = 0
    cpu_s: float = 0
    peak_mb: float = 0
    """For codegenie, its own process; for a peer, its largest."""

    def __add__(self, other: "Cost") -> "Cost":
        peak = max(self.peak_mb, other.peak_mb)
        return Cost(self.wall_s + other.wall_s, self.cpu_s + other.cpu_s, peak)


def measure(
    argv: Sequence[str], folder: Path, env: Mapping[str, str], exits: Sequence[int] = (0,)
) -> Cost:
    """A run that ends in any other way than `exits` would be no measurement, so it stops all."""
    with tempfile.TemporaryFile() as output:
        started = time.monotonic()
        process = subprocess.Popen(
            argv, cwd=folder, env={**os.environ, **env}, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in exits:
            output.seek(0)
            said = output.read().decode(errors="replace")[-3000:]
            sys.exit(f"{' '.join(argv[-8:])} exited with {process.returncode}:\n{said}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure_codegenie(
    args: Sequence[str], folder: Path, env: Mapping[str, str], exits: Sequence[int] = (0,)
) -> Cost:
    with tempfile.NamedTemporaryFile() as peak:
        argv = [sys.executable, "-c", _CODEGENIE, *args]
        cost = measure(argv, folder, {**env, "PEAK_FILE": peak.name}, exits)
        return Cost(cost.wall_s, cost.cpu_s, int(peak.read()) / 1024)
