"""What the probe is asked, and what it answers."""

from typing import Literal

from msgspec import Struct

Loader = Literal["require", "interop", "import"]
"""`interop` is an `import` that a compiler has turned into a `require`."""
Status = Literal[
    "ok",
    "waits",  # on something that never comes
    "exits",  # with 0
    "throws",
    "unloadable",
    "missing",
    "uncallable",
    "readonly",
    "stub",  # it is there, but only to throw
    "stopped",  # it only prints its usage, starts a program, or needs what the jail withholds
    "late",
    "unknown",
]


class Load(Struct, frozen=True, tag=True):
    file: str
    esm: bool
    main: bool = False
    """Whether it is run as a program, as the `start` script does."""


class Hop(Struct, frozen=True):
    """A `Step`, as the probe takes it. The kind `set` asks whether a member can be assigned."""

    kind: str
    name: str
    arguments: tuple[str | None, ...]


class Try(Struct, frozen=True, tag=True):
    folder: str
    specifier: str
    loaders: tuple[Loader, ...]
    steps: tuple[Hop, ...] = ()
    call: bool = False
    """Whether to make the last call, and not only look for the function."""
    control: tuple[str, ...] | None = None
    """Other arguments for that call. It is then made anyway, and fails only if these work."""


Task = Load | Try


class Answer(Struct, frozen=True, rename="camel"):
    status: Status
    message: str = ""
    code: str = ""
    frames: tuple[tuple[str, int], ...] = ()
    """The files and lines of the error's stack, from the project's folder."""
    step: int = 0
    trial: str = ""
    """Which stand-ins took the place of unknown arguments on the way."""
    required_esm: bool = False
    """Whether the process has so far given `require()` an ES module."""
    exit: int = 0
    """For `throws`: the module did not, but exited with this code. `message` is what it logged."""
    lacks_setting: bool = False
    """Whether it read a variable for a key or an address, and got a placeholder or nothing."""

    @property
    def works(self) -> bool:
        return self.status in ("ok", "waits", "exits")
