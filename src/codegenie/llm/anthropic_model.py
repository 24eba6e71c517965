"""Anthropic's Messages API."""

from typing import Any

import anthropic
from anthropic.types import Message

from codegenie.llm.endpoint import Endpoint, complains_of, counted_reply, system_with_schema
from codegenie.llm.keys import sendable
from codegenie.llm.model import Failure, Reply, Request, T
from codegenie.llm.reply_cap import ReplyCap

_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_FAILURES: dict[str | None, Failure] = {
    "refusal": "refused",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "pause_turn": "cut_off",
    "schema_enforcement_failed": "malformed",
}
_ABOUT_FORMAT = r"output.(config|format)|structured output"


class AnthropicModel:
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        self.name = endpoint.name
        self._endpoint = endpoint
        self._structured = True
        self._cap = ReplyCap()
        options = endpoint.client_options(anthropic)
        self._client = anthropic.Anthropic(api_key=key, open_telemetry=False, **options)

    def ask(self, request: Request[T]) -> Reply[T]:
        try:
            message = self._endpoint.send(anthropic, request, self._create, self._step_down)
            text = "".join(block.text for block in message.content if block.type == "text")
            failure = _FAILURES.get(message.stop_reason)
        except (AttributeError, TypeError, ValueError):  # the SDK does not check what it is sent
            raise self._endpoint.not_a_reply() from None
        read = (getattr(message.usage, name, None) for name in _INPUT_COUNTS)
        total = sum(count for count in read if isinstance(count, int))
        written = getattr(message.usage, "output_tokens", None)
        return counted_reply(request, text, failure, total, written)

    def _step_down(self, request: Request[Any], status: int, body: object) -> bool:
        if self._structured and complains_of(status, body, _ABOUT_FORMAT):
            self._structured = False
            return True
        return self._cap.lower(request, status, body)

    def _create(self, request: Request[Any]) -> Message:
        schema = anthropic.transform_schema(request.schema)
        messages: list[Any] = [
            {"role": m.role, "content": sendable(m.text)} for m in request.messages
        ]
        cap = self._cap.of(request)
        return self._client.messages.create(
            model=self._endpoint.model,
            max_tokens=cap,
            timeout=self._endpoint.timeout(anthropic, cap),
            system=sendable(request.system) if self._structured else system_with_schema(request),
            messages=messages,
            output_config=(
                {"format": {"type": "json_schema", "schema": schema}}
                if self._structured
                else anthropic.omit
            ),
        )
