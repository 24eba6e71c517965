"""Which model is asked, and how much it may use. Only a caller can choose; no setting does."""

import os
from dataclasses import dataclass
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.llm.cassette import Recorder, Replay
from codegenie.llm.model import Model
from codegenie.llm.providers import open_model

MAX_TOKENS = 500_000
CONTEXT_TOKENS = 80_000
MIN_TOKENS = 2000
"""With fewer, there is no room for the instructions, one small file and a reply."""


@dataclass(frozen=True)
class Limits:
    max_tokens: int = MAX_TOKENS
    """In and out, for all requests together."""
    context_tokens: int = CONTEXT_TOKENS
    """For one prompt and its reply."""

    def __post_init__(self) -> None:
        if min(self.max_tokens, self.context_tokens) < MIN_TOKENS:
            raise CodegenieError(
                f"--max-tokens and --context-tokens must be at least {MIN_TOKENS}."
            )


def choose_model(
    name: str | None,
    base_url: str | None = None,
    cassette: str | os.PathLike[str] | None = None,
    record: str | os.PathLike[str] | None = None,
) -> Model | None:
    """The model or the cassette that the flags name, if any."""
    if name is not None and cassette is not None:
        raise CodegenieError("--model and --cassette both say who answers.", "Pass one of them.")
    if name is None and (base_url is not None or record is not None):
        flag = "--record" if base_url is None else "--base-url"
        raise CodegenieError(f"{flag} needs a live model.", "Name one with --model.")
    if name is None:
        return None if cassette is None else Replay(Path(cassette))
    model = open_model(name, base_url)
    return model if record is None else Recorder(model, Path(record))
