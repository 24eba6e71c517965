"""The `Service` seam: how a server is started, and when it is ready."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from codegenie_node.settings import ServiceSettings


@dataclass(frozen=True, kw_only=True)
class Instance:
    """One start of a server."""

    settings: ServiceSettings
    version: tuple[int, ...]
    """Of the release that was installed."""
    prefix: Path
    """Where that release is."""
    port: int
    folder: Path
    """Its own, where its programs start. The data goes into the subfolder `data`."""
    run: Callable[[Sequence[str]], None]
    """Runs a program of its package in a jail, on its loopback. Raises StepFailed."""
    run_node: Callable[[str, Sequence[str]], None]
    """Runs Node likewise, with arguments, where it finds an npm package (`name@version`)."""


class Service(ABC):
    """A command is the name of a program in the package's `bin` folder, and its arguments.

    Only the jail can reach the server, so it should let in whoever asks.
    """

    name: str
    """As in `tests.services.NAME`."""
    package: str
    """On conda-forge."""
    default_version: str | None = None
    """If the newest would shut out common clients."""
    port: int
    ready: str
    """A regular expression for what it prints once it takes connections."""
    clients: Sequence[str] = ()
    """The programs that set-up commands and tests find on PATH."""

    def initialise(self, instance: Instance) -> Sequence[str]:
        """A command that makes the folder `data`. It runs once, and each start gets a copy."""
        return ()

    @abstractmethod
    def command(self, instance: Instance) -> Sequence[str]:
        """Runs the server in the foreground, listening on all addresses."""

    def prepare(self, instance: Instance) -> None:  # noqa: B027 - few need it
        """Once it is ready, create the account and the databases, unless `command` has."""

    def environment(self, instance: Instance) -> Mapping[str, str]:
        """What the `clients` need to find it."""
        return {}
