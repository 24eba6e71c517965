"""Fitting texts into a number of bytes."""

from collections.abc import Collection, Sequence

_CUT = "\n[the rest is left out]"
_GAP = "[lines {}-{} are left out]"
_REACHES = (200, 60, 20, 8, 3, 0)


def size(text: str) -> int:
    """In bytes."""
    return len(text.encode(errors="replace"))


def share(wants: Sequence[int], weights: Sequence[int], budget: int) -> list[int]:
    """Split `budget` by weight. What one does not need goes to the others."""
    given, weight_left = [0] * len(wants), sum(weights)
    for index in sorted(range(len(wants)), key=lambda i: wants[i] / weights[i]):
        given[index] = min(wants[index], max(budget, 0) * weights[index] // weight_left)
        budget -= given[index]
        weight_left -= weights[index]
    return given


def clip(text: str, limit: int) -> str:
    """The start of `text`, up to the end of a line where it has one."""
    if size(text) <= limit:
        return text
    start = text.encode(errors="replace")[: max(limit - len(_CUT), 0)].decode(errors="ignore")
    return (start.rpartition("\n")[0] or start) + _CUT if start else ""


def excerpt(text: str, marks: Collection[int], limit: int) -> str:
    """All of `text` if it fits, or else as much as fits around the lines in `marks`."""
    if size(text) <= limit or not marks:
        return clip(text, limit)
    lines = text.split("\n")
    for reach in _REACHES:
        pieces, done = [], 0
        for mark in sorted(line for line in marks if 0 < line <= len(lines)):
            start, end = max(mark - 1 - reach, done), min(mark + reach, len(lines))
            pieces += [_GAP.format(done + 1, start)] * (start > done) + lines[start:end]
            done = end
        shown = "\n".join(pieces + [_GAP.format(done + 1, len(lines))] * (done < len(lines)))
        if size(shown) <= limit:
            break
    return clip(shown, limit)
