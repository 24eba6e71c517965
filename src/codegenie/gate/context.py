"""What a signal is given."""

from dataclasses import dataclass
from functools import cached_property

from codegenie.git import Change, Snapshot, changes_between
from codegenie.plugins.context import RunContext


@dataclass(kw_only=True)
class GateContext(RunContext):
    """A run with a patch to judge: `head` is the base with that patch."""

    head: Snapshot

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        return changes_between(self.base, self.head)
