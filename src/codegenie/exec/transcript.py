"""What a program printed: capped, cleared of secrets, and copied to a log as it comes."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from codegenie.errors import CodegenieError
from codegenie.exec.logs import MAX_LOG_BYTES, append_to_log
from codegenie.text import printable

BLANK = b"[redacted]"
STDOUT, STDERR = 0, 1


class Transcript:
    def __init__(
        self,
        argv: Sequence[str],
        limit: int,
        log: Path | None = None,
        secrets: Sequence[str] = (),
        listener: Callable[[bytes], None] | None = None,
    ) -> None:
        self.program = argv[0]
        self.exceeded = False
        self._room = limit
        self._streams = (bytearray(), bytearray())
        self._logged = [0, 0]
        # The log is written in whole lines, so each line of a secret is a secret.
        lines = {line.strip() for secret in secrets for line in _encode(secret).splitlines()}
        self._secrets = sorted(filter(None, lines), key=len, reverse=True)
        self._path = log
        self._listener = listener
        self._command = shlex.join(argv)

    def __enter__(self) -> Self:
        self._write(_encode(f"$ {self._command}\n"))
        return self

    def __exit__(self, *_: object) -> None:
        for index, stream in enumerate(self._streams):
            if rest := stream[self._logged[index] :]:
                self._write(bytes(rest) + b"\n")
        self._write(b"", slack=0)

    def add(self, index: int, chunk: bytes) -> None:
        kept = chunk[: self._room]
        self._room -= len(kept)
        if self._listener:
            self._listener(chunk)
        else:
            self.exceeded |= len(kept) < len(chunk)
        stream = self._streams[index]
        stream += kept
        if self._path and (end := stream.rfind(b"\n", len(stream) - len(kept)) + 1):
            self._write(bytes(stream[self._logged[index] : end]))
            self._logged[index] = end

    def cut_short(self) -> None:
        """The output may end in the middle of a secret: drop that much."""
        for stream in self._streams:
            starts = (secret[:n] for secret in self._secrets for n in range(1, len(secret) + 1))
            size = max((len(start) for start in starts if stream.endswith(start)), default=0)
            del stream[len(stream) - size :]

    def output(self, index: int) -> bytes:
        return self._redact(bytes(self._streams[index]))

    def _redact(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, BLANK)
        return data

    def _write(self, data: bytes, slack: int = MAX_LOG_BYTES) -> None:
        if self._path is None:
            return
        # Twice, because taking out a colour code can join the halves of a secret.
        text = printable(self._redact(data).decode(errors="replace"))
        try:
            append_to_log(self._path, self._redact(text.encode()), slack=slack)
        except OSError as error:
            raise CodegenieError(
                f"The log {self._path} cannot be written: {error.strerror}.",
                "Check that the disk has room and that the folder is writable.",
            ) from None


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
