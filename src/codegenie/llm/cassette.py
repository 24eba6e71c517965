"""Recording a model's replies, and playing them back."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
import yaml

from codegenie.errors import CodegenieError
from codegenie.files import decode, write_atomically
from codegenie.llm.keys import sendable, without_keys
from codegenie.llm.model import Failure, Model, Reply, Request, T, make_reply
from codegenie.text import one_line

SCHEMA_VERSION = 1
MAX_CASSETTE_BYTES = 32 * 1024 * 1024

_Count = Annotated[int, msgspec.Meta(ge=0)]
_NEEDS_ESCAPES = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]"
)


class Call(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    key: dict[str, str | int]
    reply: dict[str, Any] | None = None
    text: str | None = None
    failure: Failure | None = None
    input_tokens: _Count = 0
    output_tokens: _Count = 0
    prompt: list[dict[str, str]] = []
    """For people to read. It is never matched."""

    def __post_init__(self) -> None:
        if self.reply is not None and self.text is not None:
            raise ValueError("A call has `reply` or `text`, not both")
        if self.reply is None and self.text is None and self.failure is None:
            raise ValueError("A call needs `reply`, `text` or `failure`")


class Cassette(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    schema_version: int
    origin: str
    """Who wrote the replies: "recorded from NAME", or "model-written"."""
    calls: list[Call]


def load_cassette(path: Path) -> Cassette:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CASSETTE_BYTES + 1)
    except OSError as error:
        raise CodegenieError(f"Can't read the cassette {path}: {error.strerror}.") from None
    if len(data) > MAX_CASSETTE_BYTES:
        raise CodegenieError(f"{path} is larger than the limit of {MAX_CASSETTE_BYTES >> 20} MiB.")
    try:
        document = yaml.load(decode(data), _Loader)
        version = document.get("schema_version") if isinstance(document, dict) else None
        if isinstance(version, int) and version != SCHEMA_VERSION:
            raise CodegenieError(
                f"{path} has schema_version {version}; this codegenie reads {SCHEMA_VERSION}.",
                "Upgrade codegenie, or record the cassette again.",
            )
        # By way of JSON, so that a reply holds nothing that a model could not have sent.
        return msgspec.json.decode(msgspec.json.encode(document), type=Cassette)
    except (yaml.YAMLError, msgspec.MsgspecError, RecursionError, TypeError, ValueError) as error:
        problem = one_line(without_keys(str(error)).replace('in "<unicode string>", ', "at "))
        raise CodegenieError(
            f"{path} is not a cassette: {problem}", "Mend the file, or record it again."
        ) from None


def save_cassette(path: Path, cassette: Cassette) -> None:
    document = msgspec.to_builtins(cassette)
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
    try:
        write_atomically(path, text.encode())
    except OSError as error:
        raise CodegenieError(f"Can't write the cassette {path}: {error.strerror}.") from None


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise ValueError("YAML aliases are not allowed, since they can expand without limit")
        return super().compose_node(parent, index)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def analyze_scalar(self, scalar: str) -> Any:
        # PyYAML would quote any text with a tab or a trailing space, as most code has.
        analysis = super().analyze_scalar(scalar)
        analysis.allow_block = True
        return analysis


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    text = sendable(text)
    style = '"' if _NEEDS_ESCAPES.search(text) else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


class NotRecorded(CodegenieError):
    """The cassette lacks a request. It is no ModelError, because no model is at fault."""


class Replay:
    """Each call is played once. Calls with the same key are played in their order."""

    def __init__(self, path: Path) -> None:
        cassette = load_cassette(path)
        self.origin = one_line(cassette.origin)
        self.name = f"cassette ({self.origin})"
        self._path = path
        self._left = cassette.calls

    @property
    def unplayed(self) -> list[Mapping[str, str | int]]:
        return [call.key for call in self._left]

    def ask(self, request: Request[T]) -> Reply[T]:
        wanted = _as_text(request.key)
        call = next((call for call in self._left if _as_text(call.key) == wanted), None)
        if call is None:
            left = "; ".join(map(_describe, self.unplayed))
            raise NotRecorded(
                f"The cassette {self._path} has no reply for {_describe(request.key)}.",
                f"Record it again with a model. Replies left: {one_line(left, 600) or 'none'}.",
            )
        self._left.remove(call)
        text = call.text or "" if call.reply is None else json.dumps(call.reply, ensure_ascii=False)
        return make_reply(request, text, call.failure, call.input_tokens, call.output_tokens)


class Recorder:
    """Saves after each reply. An older cassette at `path` stays until the first one has come."""

    def __init__(self, model: Model, path: Path) -> None:
        self.name = model.name
        self._model = model
        self._path = path
        origin = f"recorded from {model.name}"
        self._cassette = Cassette(schema_version=SCHEMA_VERSION, origin=origin, calls=[])
        if path.exists() and (not path.is_file() or path.stat().st_size):
            try:
                load_cassette(path)
            except CodegenieError as error:
                raise CodegenieError(error.problem, "Record to another file.") from None
        else:
            save_cassette(path, self._cassette)  # fails now, before any tokens are paid for

    def ask(self, request: Request[T]) -> Reply[T]:
        reply = self._model.ask(request)
        messages = ({str(message.role): message.text} for message in request.messages)
        call = Call(
            key=dict(request.key),
            reply=None if reply.failure else msgspec.to_builtins(reply.value),
            text=reply.text if reply.failure else None,
            failure=reply.failure,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            prompt=[{"system": request.system}, *messages],
        )
        self._cassette.calls.append(call)
        save_cassette(self._path, self._cassette)
        return reply


def _as_text(key: Mapping[str, str | int]) -> dict[str, str]:
    return {name: str(value) for name, value in key.items()}


def _describe(key: Mapping[str, str | int]) -> str:
    return one_line(", ".join(f"{name}={value}" for name, value in key.items()))
