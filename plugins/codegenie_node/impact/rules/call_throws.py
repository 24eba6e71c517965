"""A call whose arguments are all in the source returns at the base, and throws at the head."""

from collections.abc import Iterator

from codegenie_node.impact.change import Impact
from codegenie_node.impact.loading.breaks import faults_of
from codegenie_node.impact.outcome import Outcome


def check(impact: Impact) -> Iterator[Outcome]:
    return faults_of(impact.context, "call-throws")
