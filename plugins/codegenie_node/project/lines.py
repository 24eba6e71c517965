"""Where things stand in a file, so that a finding can point at them."""

import re
from collections.abc import Iterator

_STRING = r'(?:[^"\\]++|\\.)*+'
_OPENS = r"\s*+:\s*+\{"
_BRACE = re.compile(rf'(?:[^"{{}}]++|"{_STRING}"(?!{_OPENS}))*+(?:"({_STRING})"{_OPENS}|([{{}}]))')


def object_lines(text: str) -> Iterator[tuple[tuple[str, ...], int]]:
    """The keys that lead to each object in valid JSON, with the line on which it opens."""
    keys: list[str] = []
    line, position = 1, 0
    while match := _BRACE.match(text, position):
        line += text.count("\n", position, match.end())
        position = match.end()
        if match[2] == "}":
            keys.pop()
        else:
            keys.append(match[1] or "")
            yield tuple(keys[1:]), line


def key_line(text: str, *keys: str) -> int | None:
    """The line of the last of these nested keys that can be found, in JSON or YAML."""
    position = None
    for key in keys:
        pattern = re.compile(rf"""(?<![^\s{{,])(["']?){re.escape(key)}\1 *:""")
        if match := pattern.search(text, position or 0):
            position = match.end()
    return None if position is None else text.count("\n", 0, position) + 1
