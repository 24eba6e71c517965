"""JSON with comments and trailing commas."""

import re
from typing import Any

from codegenie import CodegenieError
from codegenie.ext import parse_json_object

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT_OR_SPACE = re.compile(rf"{_STRING}|//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)|[^\S\n ]|\ufeff")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])")


def parse_jsonc(text: str) -> dict[str, Any] | None:
    """The object in `text`, or None if it holds something else. An empty file is `{}`."""
    for noise in (_COMMENT_OR_SPACE, _TRAILING_COMMA):
        text = noise.sub(lambda match: (match[1] or " ").replace("\t", "\\t"), text)
    try:
        return parse_json_object(text.strip() or "{}", "The file")
    except CodegenieError:
        return None
