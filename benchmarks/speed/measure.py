"""Timing a command, and reading the peak memory of it and of all that it starts."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

_OBSERVED = Path(__file__).with_name("observed.py")


@dataclass(frozen=True)
class Cost:
    wall_s: float = 0
    cpu_s: float = 0
    peak_mb: float = 0
    """Of the largest process."""
    own_mb: float = 0
    """Of codegenie's process."""
    steps: Mapping[str, float] = field(default_factory=dict)
    """Where the time went."""

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            wall_s=self.wall_s + other.wall_s,
            cpu_s=self.cpu_s + other.cpu_s,
            peak_mb=max(self.peak_mb, other.peak_mb),
            steps={**self.steps, **other.steps},
        )


def median_of(costs: Sequence[Cost]) -> Cost:
    figures = zip(*((one.wall_s, one.cpu_s, one.peak_mb, one.own_mb) for one in costs), strict=True)
    names = dict.fromkeys(name for one in costs for name in one.steps)
    steps = {name: median(one.steps.get(name, 0) for one in costs) for name in names}
    return Cost(*map(median, figures), steps)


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
    step = " ".join(Path(word).name for word in argv[:3] if not word.startswith("-"))
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, steps={step: wall})


def measure_codegenie(
    args: Sequence[str], folder: Path, env: Mapping[str, str], exits: Sequence[int] = (0,)
) -> Cost:
    with tempfile.NamedTemporaryFile() as file:
        argv = [sys.executable, "-P", str(_OBSERVED), *args]
        cost = measure(argv, folder, {**env, "PROFILE_FILE": file.name}, exits)
        profile = json.load(file)
    steps = profile["steps"] | {"codegenie": cost.wall_s - sum(profile["steps"].values())}
    return replace(cost, own_mb=profile["own_mb"], steps=steps)
