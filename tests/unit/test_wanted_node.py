"""Which of the Nodes that can be had a range gets."""

import pytest

from codegenie_node.runtime.wanted_node import best_version

LISTED = ["10.22.0", "12.4.0", "12.22.6", "20.5.1", "22.9.0", "22.22.3", "24.4.1", "25.8.2"]


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [
        ("22", "22.22.3"),
        (">=22", "24.4.1"),
        ("25.x", "25.8.2"),
        ("v20.5.1", "20.5.1"),
        ("22.10.0", "22.22.3"),
        ("20.11.1", "20.19.0"),
        ("12.4.0", "12.22.6"),
        ("99", None),
    ],
)
def test_the_newest_long_term_release_that_fits_or_else_one_of_the_same_major(wanted, chosen):
    assert best_version(wanted, LISTED, own="20.19.0") == chosen
