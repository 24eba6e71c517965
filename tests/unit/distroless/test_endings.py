import pytest

from codegenie.exec import Completed
from codegenie_distroless.trial import same_ending

REFUSED = "Error: connect ECONNREFUSED 127.0.0.1:5432\n    at connect (node:net:1611:16)"


def ended(output, code=1):
    return Completed(
        exit_code=code or 0,
        stdout=output.encode(),
        stderr=b"",
        duration_s=0,
        timed_out=code is None,
    )


@pytest.mark.parametrize(
    ("base", "head", "same"),
    [
        (ended(f"> app start\n{REFUSED}\nnpm error code ELIFECYCLE"), ended(REFUSED), True),
        (ended("12:00:01 no database"), ended("12:00:59 no database"), True),
        (ended("no database"), ended("no settings"), False),
        (ended(REFUSED), ended("Error: EACCES: permission denied"), False),
        (ended(REFUSED), ended(REFUSED, 2), False),
        (ended("", None), ended("", 0), False),
        (ended("up", None), ended("EACCES: logs/app.log", None), False),
        (ended("Cannot find module 'x'", None), ended("Cannot find module 'x'", None), True),
    ],
)
def test_two_runs_end_the_same_way_only_for_the_same_cause(base, head, same):
    assert same_ending(base, head) is same
