"""What a plugin is given to work with."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from codegenie.cache import cache_key
from codegenie.exec import SubprocessJail
from codegenie.git import Change, Snapshot, changes_between
from codegenie.text import Progress, ignore
from codegenie.trust import TrustSignal

T = TypeVar("T")


@dataclass(frozen=True)
class Inferred:
    """A setting that was worked out from the base."""

    setting: str
    """Its dotted name, such as `tests.env.MONGODB_URL`."""
    value: Any
    """As TOML would give it."""
    source: str
    """The file that says so, from the repository's root."""


@dataclass(frozen=True)
class Settings:
    _tables: Mapping[type, Any]
    chosen: Mapping[str, Any]
    """All that was set, by dotted name, for reports. Secrets are masked, so it is no key."""
    inferred: tuple[Inferred, ...] = ()
    """Those that are in effect, masked likewise."""

    @property
    def key(self) -> str:
        """A hash that changes with any setting."""
        tables = list(self._tables.values())
        return cache_key(msgspec.to_builtins(tables, order="deterministic", enc_hook=repr))

    def with_table(self, table: object) -> "Settings":
        """With this in place of the table of its class."""
        return replace(self, _tables={**self._tables, type(table): table})

    def __getitem__(self, table: type[T]) -> T:
        """A table, by the dataclass that its plugin declared for it."""
        return self._tables[table]  # type: ignore[no-any-return]


@dataclass(kw_only=True)
class RunContext:
    """The trusted side of a run, and the means to work on a project. It holds no patch."""

    base: Snapshot
    settings: Settings
    jail: SubprocessJail
    project: Path
    """The project's folder in the user's checkout. Its content is not what is being judged."""
    scratch: Path
    """A folder that is deleted when the run ends."""
    logs: Path
    command_scratch: Path | None = None
    """A folder for all the runs of one command, as `fix` makes several."""
    advisories: Path | None = None
    progress: Progress = ignore
    cleanup: ExitStack = field(default_factory=ExitStack)
    """Closed when the run ends."""
    _shared: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def shared(self, make: Callable[[Self], T]) -> T:
        """The result of `make(self)`, computed once a run for all who ask."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return self._shared[make]  # type: ignore[no-any-return]


@dataclass(kw_only=True)
class GateContext(RunContext):
    """A run with a patch to judge: `head` is the base with that patch."""

    head: Snapshot
    nested: tuple[str, ...] = ()
    """Subfolders, each ending in a slash, whose changes get a gate of their own."""
    kinds: tuple[str, ...] = ()
    """The signals that are to run."""
    faults: Mapping[str, TrustSignal] = field(default_factory=dict)
    """In a narrow run, which can't pass, the signals of an earlier run that are checked again."""

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        return changes_between(self.base, self.head)
