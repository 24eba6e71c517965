"""What a model is asked, and what it answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

import msgspec

from codegenie.errors import CodegenieError
from codegenie.text import one_line

T = TypeVar("T")
Failure = Literal["refused", "cut_off", "malformed"]
ErrorReason = Literal[
    "auth", "rate_limit", "timeout", "context_length", "unreachable", "server", "rejected"
]

BYTES_PER_TOKEN = 3
"""Tokenizers differ. For code, most fit a little more than this in a token."""

_FENCE = re.compile(r"^```\w*[ \t\r]*$", re.MULTILINE)
_EXPLANATIONS: dict[Failure, str] = {
    "refused": "The model refused to answer.",
    "cut_off": "The reply was cut off at the limit on tokens.",
    "malformed": "The reply does not follow the schema.",
}


class ModelError(CodegenieError):
    """The provider gave no reply, even after retries."""

    def __init__(self, problem: str, remedy: str = "", reason: ErrorReason = "rejected") -> None:
        super().__init__(problem, remedy)
        self.reason = reason


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True, kw_only=True)
class Request(Generic[T]):
    key: Mapping[str, str | int]
    """What the request is about. Cassettes match on this alone, so its names can never change."""
    system: str
    messages: Sequence[Message]
    reply_type: type[T]
    """A msgspec Struct or a dataclass. It gives the schema, and checks the reply."""
    max_output_tokens: int
    """The model's thinking counts too."""

    @property
    def schema(self) -> dict[str, Any]:
        """In the form that strict modes ask for: closed objects, with every field required."""
        (root,), definitions = msgspec.json.schema_components([self.reply_type])
        for definition in definitions.values():
            if "properties" in definition:
                definition["required"] = list(definition["properties"])
                definition["additionalProperties"] = False
                for field in definition["properties"].values():
                    field.pop("default", None)
        own: dict[str, Any] = definitions.pop(root["$ref"].rpartition("/")[2])
        return own | {"$defs": definitions} if definitions else own


@dataclass(frozen=True)
class Reply(Generic[T]):
    value: T | None
    failure: Failure | None
    """Why there is no value."""
    problem: str
    """The same as a sentence, for a person or for the next prompt."""
    text: str
    input_tokens: int
    output_tokens: int


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def ask(self, request: Request[T]) -> Reply[T]:
        """Raises ModelError."""


def make_reply(
    request: Request[T], text: str, failure: Failure | None, input_tokens: int, output_tokens: int
) -> Reply[T]:
    """`failure` is what the provider reported. It stands even if the text would parse."""
    value, problem = None, _EXPLANATIONS[failure] if failure else ""
    if failure == "cut_off" and output_tokens and not json_part(text):
        problem += f" The model spent all {output_tokens:,} on thinking."
    if failure in (None, "malformed"):
        try:
            parsed = msgspec.json.decode(json_part(text), type=request.reply_type)
            value = None if failure else parsed
        except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
            failure, problem = "malformed", one_line(f"{_EXPLANATIONS['malformed']} {error}")
    return Reply(value, failure, problem, text, input_tokens, output_tokens)


def json_part(text: str) -> str:
    """A model that no schema binds may think aloud first, or put its JSON in a code fence."""
    text = text.strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    pieces = _FENCE.split(text)
    return pieces[1] if len(pieces) == 3 else text
