"""API keys: read from the environment, and blanked out of all that is shown or saved."""

import os

from codegenie.llm.model import ModelError

KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
# Local servers are given words such as "anything", which would also be blanked out of code.
_SHORTEST_SECRET = 16


def read_key(provider: str) -> str:
    """Empty if it is not set."""
    variable = KEY_VARIABLES[provider]
    key = os.environ.get(variable, "").strip()
    # The HTTP library would refuse such a header with an error that quotes it.
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"{variable} holds characters that no key has.", "Set it again.", "auth")
    return key


def without_keys(text: str, shortest: int = _SHORTEST_SECRET) -> str:
    for variable in KEY_VARIABLES.values():
        key = os.environ.get(variable, "").strip()
        if len(key) >= shortest:
            text = text.replace(key, "[redacted]")
    return text


def sendable(text: str) -> str:
    """Without keys, and without the lone surrogates that UTF-8 can't carry."""
    return without_keys(text).encode(errors="replace").decode()
