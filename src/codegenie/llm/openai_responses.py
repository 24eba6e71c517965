"""OpenAI's Responses API, the only one that some of its models have."""

from typing import Any

import openai
from openai.types.responses import Response, ResponseFormatTextConfigParam, ResponseInputParam

from codegenie.llm.endpoint import Endpoint, complains_of, counted_reply, system_with_schema
from codegenie.llm.keys import sendable
from codegenie.llm.model import Failure, Reply, Request, T
from codegenie.llm.reply_cap import ReplyCap

_ABOUT_FORMAT = r"text.format|response.format|json.(schema|object|mode)|structured output"


class ResponsesApi:
    def __init__(self, endpoint: Endpoint, client: openai.OpenAI) -> None:
        self._endpoint = endpoint
        self._client = client
        self._structured = True
        self._cap = ReplyCap()

    def ask(self, request: Request[T]) -> Reply[T]:
        try:
            response = self._endpoint.send(openai, request, self._create, self._step_down)
            if response.error:
                raise self._endpoint.error("server", response.error.message)
            text, failure = _answer(response)
        except (AttributeError, TypeError, ValueError):  # the SDK does not check what it is sent
            raise self._endpoint.not_a_reply() from None
        read = getattr(response.usage, "input_tokens", None)
        written = getattr(response.usage, "output_tokens", None)
        return counted_reply(request, text, failure, read, written)

    def _step_down(self, request: Request[Any], status: int, body: object) -> bool:
        if self._structured and complains_of(status, body, _ABOUT_FORMAT):
            self._structured = False
            return True
        return self._cap.lower(request, status, body)

    def _create(self, request: Request[Any]) -> Response:
        messages: ResponseInputParam = [
            {"role": m.role, "content": sendable(m.text)} for m in request.messages
        ]
        wanted: ResponseFormatTextConfigParam = {
            "type": "json_schema",
            "name": "reply",
            "strict": True,
            "schema": request.schema,
        }
        cap = self._cap.of(request)
        return self._client.responses.create(
            model=self._endpoint.model,
            instructions=system_with_schema(request),
            input=messages,
            max_output_tokens=cap,
            text={"format": wanted} if self._structured else openai.omit,
            store=False,  # or the server keeps the prompt, and the source code in it
            timeout=self._endpoint.timeout(openai, cap),
        )


def _answer(response: Response) -> tuple[str, Failure | None]:
    parts = [
        part
        for item in response.output
        if item.type == "message" and item.phase != "commentary"
        for part in item.content
    ]
    if refusals := [part.refusal for part in parts if part.type == "refusal"]:
        return "".join(refusals), "refused"
    text = "".join(part.text for part in parts if part.type == "output_text")
    if response.status in ("completed", None):
        return text, None
    filtered = getattr(response.incomplete_details, "reason", None) == "content_filter"
    return text, "refused" if filtered else "cut_off"
