"""The scripts in a Vue, Svelte or Astro component."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_ATTRIBUTES = r"""(?:"[^"]*+"|'[^']*+'|[^>"'])*+"""
# A comment comes first so that a script within one is passed over.
_SCRIPT = re.compile(
    rf"<!--.*?(?:-->|\Z)|<script(?=[\s>])({_ATTRIBUTES})(?<!/)>(.*?)(?:</script\s*>|\Z)", re.DOTALL
)
_TYPED = re.compile(r"""(?:^|\s)lang\s*=\s*["']?(?:tsx?|typescript)\b""")
_FRONT_MATTER = re.compile(r"\A[^<{]*?^\s*---(.*?)^\s*---", re.DOTALL | re.MULTILINE)


class Script(NamedTuple):
    start: int
    end: int
    typed: bool


def scripts(path: str, text: str) -> Iterator[Script]:
    astro, position = path.endswith(".astro"), 0
    if astro and (front := _FRONT_MATTER.match(text)):
        yield Script(*front.span(1), typed=True)
        position = front.end()
    for match in _SCRIPT.finditer(text, position):
        if (attributes := match[1]) is not None:
            # Astro leaves a script with attributes as it is, so that one is JavaScript.
            typed = not attributes.strip() if astro else _TYPED.search(attributes) is not None
            yield Script(*match.span(2), typed)


def is_typescript(path: str, text: str) -> bool:
    """Astro knows no other language, and Vue takes a component without a script for one."""
    found = list(scripts(path, text))
    by_default = path.endswith(".astro") or (path.endswith(".vue") and not found)
    return by_default or any(script.typed for script in found)


def only_scripts(path: str, text: str) -> str:
    """Its scripts as one file, each on the lines where it was."""
    pieces, position = [], 0
    for script in scripts(path, text):
        if script.typed or not path.endswith(".astro"):
            pieces += ["\n" * text.count("\n", position, script.start)]
            pieces += [text[script.start : script.end]]
            position = script.end
    return "".join(pieces)


def blank(text: str) -> str:
    """Spaces in its place, with the same line breaks."""
    return re.sub(r"[^\n]", " ", text)
