"""What the providers share: how a model is reached, and how answers and errors are worded."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from codegenie.llm import model as models
from codegenie.llm.keys import KEY_VARIABLES, sendable, without_keys
from codegenie.llm.reply_cap import TOO_LONG
from codegenie.text import one_line

_TOKENS_PER_TIMEOUT = 20_000
_NOT_IN_THIS_API = (
    r"v1/responses|responses api|chat.?completions? (endpoint|operation)|not a chat model"
)
_BY_STATUS: dict[int, models.ErrorReason] = {
    401: "auth",
    403: "auth",
    408: "timeout",
    413: "context_length",
    429: "rate_limit",
    504: "timeout",
}
_WORDING: dict[models.ErrorReason, tuple[str, str]] = {
    "auth": ("refused the key", "Check {variable}."),
    "rate_limit": ("is over its rate limit or quota", "Try again later, or raise the limit."),
    "timeout": ("did not answer in time", "Try again, or choose a faster model."),
    "context_length": ("can't take so long a prompt", "Choose a model with a larger context."),
    "unreachable": ("can't be reached", "Check the base URL, and that the server is running."),
    "server": ("failed", "Check the base URL, or try again later."),
    "rejected": ("rejected the request", "Check the model's name, the base URL and the account."),
}


class NotServed(models.ModelError):
    """The server lacks the model, at least in the API that was asked."""


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    base_url: str
    timeout_s: float
    retries: int

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    def client_options(self, sdk: ModuleType) -> dict[str, Any]:
        return {
            "base_url": self.base_url,
            "max_retries": self.retries,
            # A redirect would take the key and the prompt to a host that nobody chose.
            "http_client": sdk.DefaultHttpxClient(follow_redirects=False),
        }

    def timeout(self, sdk: ModuleType, reply_tokens: int) -> Any:
        """The server says nothing until the reply is whole, so a longer one gets more time."""
        return sdk.Timeout(self.timeout_s * max(reply_tokens / _TOKENS_PER_TIMEOUT, 1), connect=10)

    def send(
        self,
        sdk: ModuleType,
        request: models.Request[Any],
        create: Callable[[models.Request[Any]], models.T],
        step_down: Callable[[models.Request[Any], int, object], bool],
    ) -> models.T:
        """Call `create`, and again each time that `step_down` gives up a rejected parameter."""
        any_error = sdk.AnthropicError if self.provider == "anthropic" else sdk.OpenAIError
        while True:
            try:
                return create(request)
            except sdk.APIStatusError as error:
                if not step_down(request, error.status_code, error.body):
                    raise self._status_error(error.status_code, error.body) from None
            except sdk.APITimeoutError:
                raise self.error("timeout") from None
            except sdk.APIConnectionError as error:
                raise self.error("unreachable", str(error.__cause__ or "")) from None
            except any_error as error:
                raise self.error("server", str(error)) from None

    def error(self, reason: models.ErrorReason, detail: str = "") -> models.ModelError:
        what, remedy = _WORDING[reason]
        said = f": {one_line(without_keys(detail, shortest=4))}" if detail else "."
        return models.ModelError(
            f"{self.name} at {urlsplit(self.base_url).netloc} {what}{said}",
            remedy.format(variable=KEY_VARIABLES[self.provider]),
            reason,
        )

    def _status_error(self, status: int, body: object) -> models.ModelError:
        reason = _BY_STATUS.get(status, "server" if status >= 500 else "rejected")
        if status not in _BY_STATUS and TOO_LONG.search(str(body)):
            reason = "context_length"
        inner = body.get("error", body) if isinstance(body, dict) else body
        message = inner.get("message", inner) if isinstance(inner, dict) else inner
        error = self.error(reason, f"HTTP {status}, {message or 'no explanation'}")
        if status in (404, 405) or complains_of(status, body, _NOT_IN_THIS_API):
            return NotServed(error.problem, error.remedy, reason)
        return error

    def not_a_reply(self) -> models.ModelError:
        return self.error("server", "its answer is not in this provider's format")


def complains_of(status: int, body: object, words: str) -> bool:
    """Whether the server turned down a parameter. Some report that as their own failure."""
    said = str(body)
    named = re.search(words, said, re.IGNORECASE) and not TOO_LONG.search(said)
    return status in (400, 422, 500, 501) and bool(named)


def system_with_schema(request: models.Request[Any]) -> str:
    return (
        f"{sendable(request.system)}\n\n"
        f"Reply with one JSON object and nothing else. Its schema:\n{json.dumps(request.schema)}"
    )


def counted_reply(
    request: models.Request[models.T],
    text: str,
    failure: models.Failure | None,
    read: object,
    written: object,
) -> models.Reply[models.T]:
    """Counts that a server leaves out are estimated, so that a cap on tokens still holds."""
    if failure == "cut_off" and not written:
        written = request.max_output_tokens  # the thinking that used them up is not in the text
    prompt = request.system + "".join(message.text for message in request.messages)
    return models.make_reply(
        request, sendable(text), failure, _count(read, prompt), _count(written, text)
    )


def _count(reported: object, text: str) -> int:
    if isinstance(reported, int) and reported > 0:
        return reported
    return -(-len(text.encode(errors="replace")) // models.BYTES_PER_TOKEN)
