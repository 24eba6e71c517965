"""Recording a model's replies, and playing them back."""

import json
from collections.abc import Mapping
from pathlib import Path

import msgspec

from codegenie.errors import CodegenieError
from codegenie.llm.cassette_file import SCHEMA_VERSION, Call, Cassette, load_cassette, save_cassette
from codegenie.llm.model import Model, Reply, Request, T, make_reply
from codegenie.text import one_line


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
