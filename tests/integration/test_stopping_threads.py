"""Stopping one thread's programs reaches those of the threads that work for it."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from codegenie import CodegenieError
from codegenie.exec import run
from codegenie.exec.process import stop_children_of, work_for


def workers():
    return ThreadPoolExecutor(initializer=work_for, initargs=(threading.current_thread(),))


def wait_long():
    run(["node", "-e", "setTimeout(() => {}, 30000)"])


def pass_on():
    with workers() as pool:
        pool.submit(wait_long).result()


@pytest.mark.parametrize("work", [wait_long, pass_on])
def test_a_workers_program_stops_with_its_employers(work):
    employer = threading.current_thread()
    with workers() as pool:
        job = pool.submit(work)
        while not wait([job], 0.02).done:
            stop_children_of(employer)
    assert isinstance(job.exception(), CodegenieError)
    assert "was stopped" in str(job.exception())
