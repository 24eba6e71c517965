"""What a signal is given."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from codegenie.exec import SubprocessJail
from codegenie.gate.events import Progress, ignore
from codegenie.gate.settings import Settings
from codegenie.git import Change, Snapshot, changes_between

T = TypeVar("T")


@dataclass(kw_only=True)
class GateContext:
    base: Snapshot
    head: Snapshot
    settings: Settings
    jail: SubprocessJail
    project: Path
    """The project's folder in the user's checkout. Its content is not what is being judged."""
    scratch: Path
    """A folder that is deleted when the run ends."""
    logs: Path
    advisories: Path | None = None
    progress: Progress = ignore
    cleanup: ExitStack = field(default_factory=ExitStack)
    """Closed when the run ends."""
    _shared: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        return changes_between(self.base, self.head)

    def shared(self, make: Callable[["GateContext"], T]) -> T:
        """The result of `make(self)`, computed once a run for all the signals that ask."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return self._shared[make]  # type: ignore[no-any-return]
