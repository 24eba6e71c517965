"""From a model's name to a model."""

import os
import re
from urllib.parse import urlsplit

from codegenie.errors import CodegenieError
from codegenie.llm.endpoint import Endpoint
from codegenie.llm.keys import KEY_VARIABLES, read_key, without_keys
from codegenie.llm.model import Model, ModelError
from codegenie.text import one_line

_HOSTED = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
# Both SDKs insist on a key, and would look for one in other places.
_NO_KEY = "none"


def open_model(
    name: str, base_url: str | None = None, *, timeout_s: float = 600, retries: int = 3
) -> Model:
    """`name` is `anthropic:MODEL`, `openai:MODEL` or `claude-*`. Nothing is sent yet."""
    full_name = f"anthropic:{name}" if name.startswith("claude-") else name
    provider, _, model = full_name.partition(":")
    if provider not in _HOSTED or not model.strip() or not model.isprintable():
        raise CodegenieError(
            f"{one_line(without_keys(name))!r} does not name a provider and a model.",
            "Write anthropic:MODEL, or openai:MODEL for any OpenAI-compatible server.",
        )
    url = (base_url or os.environ.get(f"{provider.upper()}_BASE_URL", "")).strip()
    key = read_key(provider)
    if url:
        _check_url(url)
    elif not key:
        raise ModelError(
            f"{KEY_VARIABLES[provider]} is not set.",
            "Set it, or give the base URL of a server that needs no key.",
            "auth",
        )
    endpoint = Endpoint(provider, model, url or _HOSTED[provider], timeout_s, retries)
    try:
        if provider == "anthropic":
            from codegenie.llm.anthropic_model import AnthropicModel

            return AnthropicModel(endpoint, key or _NO_KEY)
        from codegenie.llm.openai_model import OpenAIModel

        return OpenAIModel(endpoint, key or _NO_KEY)
    except ImportError as error:
        raise CodegenieError(
            f"The {provider} SDK can't be loaded: {error}.",
            "Install it with `pip install 'codegenie[llm]'`.",
        ) from None


def _check_url(url: str) -> None:
    """The URL is never quoted, because a faulty one may hold a password."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or re.search(r"[\s@?#]", url) or not url.isprintable():
        raise CodegenieError(
            "The model's base URL is not a plain http or https URL.",
            "Write it like http://localhost:8080/v1, with no password or query.",
        )
