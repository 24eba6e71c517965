"""OpenAI's Chat Completions API, which many other servers speak too."""

from typing import Any

import openai
from openai.types.chat import ChatCompletion

from codegenie.llm.endpoint import Endpoint, complains_of, counted_reply, system_with_schema
from codegenie.llm.keys import sendable
from codegenie.llm.model import Failure, Reply, Request, T
from codegenie.llm.reply_cap import ReplyCap

_FAILURES: dict[str, Failure] = {"length": "cut_off", "content_filter": "refused"}
_ABOUT_FORMAT = r"response.format|json.(schema|object|mode)|structured output|grammar"


class ChatApi:
    """It gives up each parameter that the server rejects, and remembers that."""

    def __init__(self, endpoint: Endpoint, client: openai.OpenAI) -> None:
        self._endpoint = endpoint
        self._formats = ["json_schema", "json_object"]
        self._limit = "max_completion_tokens"
        self._client = client
        self._cap = ReplyCap()

    def ask(self, request: Request[T]) -> Reply[T]:
        try:
            completion = self._endpoint.send(openai, request, self._create, self._step_down)
            choice = completion.choices[0]
            refusal = choice.message.refusal
            text = _text(refusal or choice.message.content or "")
            failure = "refused" if refusal else _FAILURES.get(choice.finish_reason)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self._endpoint.not_a_reply() from None  # the SDK does not check what it is sent
        read = getattr(completion.usage, "prompt_tokens", None)
        written = getattr(completion.usage, "completion_tokens", None)
        if isinstance(written, int) and written > self._cap.of(request):
            self._limit = "max_tokens"  # the server ignores the newer name without a word
        return counted_reply(request, text, failure, read, written)

    def _step_down(self, request: Request[Any], status: int, body: object) -> bool:
        if self._cap.lower(request, status, body):
            return True
        if self._limit != "max_tokens" and complains_of(status, body, self._limit):
            self._limit = "max_tokens"
        elif self._formats and complains_of(status, body, _ABOUT_FORMAT):
            del self._formats[0]
        else:
            return False
        return True

    def _create(self, request: Request[Any]) -> ChatCompletion:
        # Local servers enforce a schema, if at all, without showing it to the model.
        messages = [{"role": "system", "content": system_with_schema(request)}]
        messages += [{"role": m.role, "content": sendable(m.text)} for m in request.messages]
        cap = self._cap.of(request)
        parameters: dict[str, Any] = {
            "model": self._endpoint.model,
            "messages": messages,
            self._limit: cap,
            "timeout": self._endpoint.timeout(openai, cap),
        }
        if self._formats:
            wanted: dict[str, Any] = {"type": self._formats[0]}
            if wanted["type"] == "json_schema":
                wanted["json_schema"] = {"name": "reply", "strict": True, "schema": request.schema}
            parameters["response_format"] = wanted
        completion: ChatCompletion = self._client.chat.completions.create(**parameters)
        return completion


def _text(content: str | list[dict[str, str]]) -> str:
    """Some servers send a list of parts, with the model's reasoning among them."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")
