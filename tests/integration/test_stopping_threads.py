"""Stopping one thread's programs reaches those of the threads that work for it."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

from codegenie import CodegenieError
from codegenie.exec import run
from codegenie.exec.process import stop_children_of, work_for


def test_a_workers_program_stops_with_its_employers():
    employer = threading.current_thread()
    with ThreadPoolExecutor(initializer=work_for, initargs=(employer,)) as pool:
        job = pool.submit(run, ["node", "-e", "setTimeout(() => {}, 30000)"])
        while not wait([job], 0.02).done:
            stop_children_of(employer)
    assert isinstance(job.exception(), CodegenieError)
    assert "was stopped" in str(job.exception())
