"""The tests get a mended package, and fail with the one that the project will really have."""

from collections.abc import Iterator

from codegenie.ext import one_line
from codegenie_node.impact.bent.trial import trial_of
from codegenie_node.impact.change import Impact
from codegenie_node.impact.outcome import Fault, Outcome


def check(impact: Impact) -> Iterator[Outcome]:
    broken = impact.context.shared(trial_of).broken
    for mend, first in {mend: test for test in reversed(broken) for mend in test.mends}.items():
        message = (
            f"{mend.moved}: this changes or replaces the package for the tests alone. "
            f'"{first.case.name}" passes at the base, and at the head it fails without that: '
            f"{first.failure}"
        )
        yield Fault(one_line(message, 1200), mend.path, mend.line)
