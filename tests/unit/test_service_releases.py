"""Which release of a service stands in for one that can't be had."""

import pytest

from codegenie_node.runtime.services.release import nearest, numbers

AVAILABLE = [(4, 2, 9), (4, 2, 15), (6, 0, 2), (8, 0, 23), (8, 3, 7)]


@pytest.mark.parametrize(
    ("wanted", "best"),
    [
        ("4.4-bionic", (4, 2, 15)),
        ("3.6", (4, 2, 15)),
        ("5", (6, 0, 2)),
        ("8.0.1", (8, 0, 23)),
        ("99", (8, 3, 7)),
    ],
)
def test_the_nearest_line_wins_and_of_two_the_newer(wanted, best):
    assert nearest(numbers(wanted), AVAILABLE)[0] == best
