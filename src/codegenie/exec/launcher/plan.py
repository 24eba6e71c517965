"""What codegenie asks of the launcher."""

from typing import Literal, NamedTuple

STARTED = b"started\n"
"""Written to the report just before the exec. Any other text there says what went wrong."""


class LaunchPlan(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    cwd: str
    memory: int
    """Bytes, for each process and for each temporary file system."""
    network: bool
    walls: Literal["", "scopes", "landlock", "namespaces"] = ""
    """What the launcher itself puts up. A wrapper in `argv` may put up more."""
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    temporary: tuple[str, ...] = ()
    """Empty folders in memory."""
    links: tuple[tuple[str, str], ...] = ()
    """Path and target."""
    files: tuple[tuple[str, str], ...] = ()
    """Path and text."""
    descriptors: tuple[int, ...] = ()
    """Left open for the wrapper."""
    namespaces: tuple[int, ...] = ()
    """Descriptors of namespaces to join, before any wall goes up."""
    shares_loopback: bool = False
    """One of those is a network, which takes the place of a new one."""
    seen_as: int | None = None
    """The user's number inside, if it is not the real one."""
    scratch: str | None = None
    """A folder to delete if codegenie does not live to do so."""
