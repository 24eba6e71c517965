"""What in an answer may be a secret."""

import re
from collections.abc import Sequence

from codegenie import GateContext
from codegenie.ext import REDACTED, Redactor
from codegenie_node.settings import TestsSettings

_SHORTEST_SECRET = 4
_WORDS = "secret|passw|pwd|token|credential|auth|cookie|session|salt|dsn"
_LAST_WORDS = "pass|key"
_NAME = re.compile(rf"{_WORDS}|(?:{_LAST_WORDS})$", re.I)
_NAMED_VALUE = re.compile(
    rf"""((?:{_WORDS}|{_LAST_WORDS})\w*["']?\s*[=:]\s*["']?)[^\s&"',;]+""", re.I
)


def secret_values(context: GateContext) -> list[str]:
    """What the settings give the tests, and nobody should see. The longest comes first."""
    tests = context.settings[TestsSettings]
    values = [value for name, value in tests.env.items() if names_a_secret(name) or "@" in value]
    values += [service.password or "" for service in tests.services.values()]
    return sorted(
        (value for value in values if len(value) >= _SHORTEST_SECRET), key=len, reverse=True
    )


def names_a_secret(name: str) -> bool:
    return bool(_NAME.search(name))


def holds_a_secret(text: str, secrets: Sequence[str]) -> bool:
    return redacted(text, secrets) != text


def redacted(text: str, secrets: Sequence[str]) -> str:
    for value in secrets:
        text = text.replace(value, REDACTED)
    return Redactor()(_NAMED_VALUE.sub(rf"\1{REDACTED}", text))
