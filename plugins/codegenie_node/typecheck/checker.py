"""The seam for a type checker. Telling new errors from old, and the baseline, are shared."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from codegenie_node.managers.download import Downloaded
from codegenie_node.runtime.sandbox import Sandbox


class Substituted(Exception):
    """The program that would run is not the checker that was downloaded."""


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str
    path: str | None = None
    """From the project's folder. Errors about the whole program have none."""
    line: int | None = None
    column: int | None = None
    source: str = ""
    """The line's text, without white space."""

    @property
    def is_in_code(self) -> bool:
        return self.path is not None and not self.path.endswith(".json")


@dataclass(frozen=True)
class Checked:
    """What a checker found on one side. Without projects, it found nothing to check."""

    projects: tuple[str, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    hiding: tuple[Diagnostic, ...] = ()
    """Those of `errors` that kept it from checking types."""
    misconfigured: Mapping[str, tuple[Diagnostic, ...]] = field(default_factory=dict)
    """Projects that it refuses, with its errors. Their sources were checked another way."""
    files: frozenset[str] = frozenset()
    states: Mapping[str, bytes] = field(default_factory=dict)
    """Its incremental state, by project."""
    needs_build: bool = False
    """The sources import what only the build writes."""


def describe(versions: Mapping[str, str]) -> str:
    """`Checker.versions` in words. The compiler's have no name before them."""
    every = sorted(set(versions.values()))
    compilers = [version for version in every if " " not in version]
    named = [f"TypeScript {', '.join(compilers)}"] if compilers else []
    return " and ".join(named + [v for v in every if " " in v]) or "TypeScript none"


class Checker(Protocol):
    """It reads the sandbox that it is given, and never installs or builds."""

    name: str
    """Keeps its baseline and its state apart from those of other checkers."""

    def versions(self, downloaded: Downloaded) -> dict[str, str]:
        """The version of each copy of it, by a hash of its content. Raises Substituted."""

    def verify(self, sandbox: Sandbox) -> None:
        """Raises Substituted unless each copy is still as it was downloaded."""

    def keeps_state(self, downloaded: Downloaded) -> bool:
        """Whether a check leaves a state that makes the next one quicker."""

    def check(self, sandbox: Sandbox, states: Mapping[str, bytes], *, can_build: bool) -> Checked:
        """With `can_build`, it may stop at `needs_build`. Raises StepFailed or Substituted."""
