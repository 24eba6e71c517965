"""What to run in a jail, and how it ended."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from codegenie.errors import CodegenieError

MAX_OUTPUT_BYTES = 32 * 1024 * 1024


@dataclass(frozen=True)
class Overlays:
    """Mounts in a namespace of their own. To the rest of the machine, their folders are empty."""

    namespaces: tuple[int, ...]
    view: Path
    """The root of the file system with the mounts, for this process alone."""
    written: Mapping[int, Path]
    """The folder that holds all that was written to each mount, by the mount's device number."""


@dataclass(frozen=True)
class Loopback:
    """The namespaces of a network on which jobs reach each other, and nothing else."""

    user: int
    network: int
    names: Mapping[str, str]
    """The address of each host name, besides `localhost`."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """A program to run in a jail. Paths mean the same inside the jail as outside it."""

    argv: Sequence[str]
    """`argv[0]` is an entry of ALLOWED_BINARIES, found on the PATH of `env` or under `cwd`."""
    root: Path
    """The tree that the program may write to."""
    cwd: Path | None = None
    """Where it starts; `root` by default."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Its variables. The jail adds PATH, LANG, and an empty HOME and TMPDIR, where absent."""
    readable: Sequence[Path] = ()
    """Files and folders that it may read, besides the system's."""
    writable: Sequence[Path] = ()
    """Folders that it may write to, besides `root`."""
    overlays: Overlays | None = None
    """Only for a jail that `has_overlays`."""
    network: bool = False
    loopback: Loopback | None = None
    """Where its services are, in place of an empty loopback. Only if the jail `has_loopback`."""
    hosts: Sequence[str] = ()
    """What it may reach without `network`, each a name with an optional port."""
    hides_root: bool = False
    """For a program that refuses to run as root. Only if the jail `has_loopback`."""
    timeout_s: float = 600
    memory_mb: int = 8192
    max_output: int = MAX_OUTPUT_BYTES
    """The program is stopped once it has printed more bytes than this."""
    log: Path | None = None
    """The command line and all output are appended here."""
    secrets: Sequence[str] = ()
    """Blanked out of the output and the log."""
    listener: Callable[[bytes], None] | None = None
    """Is given all output as it comes. Past `max_output` the program then goes on."""


@dataclass(frozen=True, kw_only=True)
class Completed:
    exit_code: int
    stdout: bytes
    stderr: bytes
    duration_s: float
    timed_out: bool = False
    output_exceeded: bool = False
    refused_hosts: tuple[str, ...] = ()
    """Those that it asked the proxy for, and that were not among its `hosts`."""
    shortage: CodegenieError | None = field(default=None, compare=False)
    """In a gate, the sign of a full disk or of too little memory that a job outlived."""

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.timed_out and not self.output_exceeded

    @property
    def output(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace")
