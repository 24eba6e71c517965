"""codegenie's command line, which also writes its peak memory and profile to $PROFILE_FILE.

It leaves out the signals that $WITHOUT_SIGNALS names, as no flag can.
"""

import atexit
import json
import os
import time
from collections import Counter
from pathlib import Path

from codegenie.cli.main import main
from codegenie.exec import Completed, Job
from codegenie.exec.jail import SupervisedJail
from codegenie.gate import judge

_unobserved = SupervisedJail.run
_select = judge._select
_without = os.environ.get("WITHOUT_SIGNALS", "").split()
_jobs: list[tuple[float, float, str]] = []


def _run(jail: SupervisedJail, job: Job) -> Completed:
    started = time.monotonic()
    try:
        return _unobserved(jail, job)
    finally:
        if job.log:
            _jobs.append((started, time.monotonic(), job.log.stem))


def _report() -> None:
    steps: Counter[str] = Counter()
    covered = 0.0
    for started, ended, step in sorted(_jobs):  # time in which jobs overlap counts once
        steps[step] += max(ended - max(started, covered), 0)
        covered = max(covered, ended)
    # getrusage would give the benchmark's own peak if that is higher, since exec inherits it.
    peak_kb = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    report = {"own_mb": int(peak_kb) / 1024, "steps": steps}
    Path(os.environ["PROFILE_FILE"]).write_text(json.dumps(report))


SupervisedJail.run = _run
judge._select = lambda *args: [one for one in _select(*args) if one.kind not in _without]
atexit.register(_report)
main()
