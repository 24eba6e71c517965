"""The standard streams, made so that trouble with one never poses as a verdict."""

import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

from codegenie.errors import CodegenieError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_STDOUT = 1


class _Outlet(io.FileIO):
    """After a failed write, the rest goes nowhere.

    The run goes on to its verdict if the reader has left, or if only progress is lost.
    """

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
            if self.fileno() != _STDOUT or isinstance(error, BrokenPipeError):
                return super().write(data)
            raise CodegenieError(
                f"Can't write the result to stdout: {error.strerror}.",
                "Send it to a file on a disk with room, or to /dev/null.",
            ) from None


def guard_streams() -> None:
    """Call it before any file is opened, which would get the number of a closed stream."""
    for number in range(3):
        try:
            os.fstat(number)
        except OSError:
            # The lowest free number is this one. It is read-only, so a write still fails.
            os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
    sys.stdin = sys.stdin or open(0, closefd=False)  # noqa: SIM115
    sys.stdout, sys.stderr = _guarded(1, sys.stdout), _guarded(2, sys.stderr)


def _guarded(number: int, stream: TextIO | None) -> TextIO:
    buffer = io.BufferedWriter(_Outlet(number, "w", closefd=False))
    encoding = stream.encoding if stream else "utf-8"
    return io.TextIOWrapper(buffer, encoding, errors="replace", line_buffering=True)
