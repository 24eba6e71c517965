"""Fitting a request's cap on the reply to what the model takes. No API lists that for all."""

import re

from codegenie.llm.model import Request, T

_WIDELY_TAKEN = 16_000
_STATED = re.compile(
    r"(?:max_tokens: \d+ >|supports at most|less than or equal to|expected a value <=) `?(\d{3,9})",
    re.IGNORECASE,
)
_ABOUT_THE_CAP = re.compile(r"max[ _](completion_|output_)?tokens", re.IGNORECASE)
_TOO_LARGE = re.compile(r"too (large|high)|exceed|maximum|at most|less than|range", re.IGNORECASE)
TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input)[ _](is[ _])?too[ _]long", re.IGNORECASE
)


class ReplyCap:
    """Learns the model's limit from the server's complaints, and remembers it."""

    def __init__(self) -> None:
        self._most: int | None = None

    def of(self, request: Request[T]) -> int:
        return min(request.max_output_tokens, self._most or request.max_output_tokens)

    def lower(self, request: Request[T], status: int, body: object) -> bool:
        """False if the server did not turn the cap down, or a lower one would not help."""
        if status not in (400, 422):
            return False
        said, sent = str(body), self.of(request)
        too_large = _ABOUT_THE_CAP.search(said) and _TOO_LARGE.search(said)
        stated = _STATED.search(said)
        if too_large and stated and 0 < int(stated[1]) < sent:
            self._most = int(stated[1])
        elif (too_large or TOO_LONG.search(said)) and sent > _WIDELY_TAKEN:
            self._most = max(sent // 2, _WIDELY_TAKEN)
        else:
            return False
        return True
