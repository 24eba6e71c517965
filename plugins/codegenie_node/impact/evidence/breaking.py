"""The entries of a changelog that announce a breaking change."""

import re
from collections.abc import Iterator, Mapping

from codegenie import ext
from codegenie_node.impact.evidence.changelog import numbers_of, releases_in
from codegenie_node.project.semver import line_of

MOST_CHANGES = 40
_LONGEST = 400
_FENCE = re.compile(r"[ \t]*(```|~~~)")
_HEADING = re.compile(r"(#{1,6}) +(.*)|(\*\*|__)([^*_]{1,60})\3:?|([A-Z][\w ]{1,40}):")
_RULE = re.compile(r"[ \t]*([-=*_])\1{2,}[ \t]*|\[[^\]]*\]: .*|<a (name|id)=.*")
_ITEM = re.compile(r"([ \t]*)(?:[-*+]|\d{1,3}[.)]) +(.*)")
_BREAKING = re.compile(
    r"(?i)(?<!non-)(?<!non )(?<!no )(?<!not )(?<!not a )(?<!without )(?<![\w-])"
    r"(breaking\b(?=\s*(?:[-:\])*_!]|$|changes?\b))|backwards?[- ]incompatib)"
    r"|^\w+(\([^)]*\))?!:|semver[- ]major"
)
_BREAKING_HEADING = re.compile(r"(?i)^\W*(major( changes?)?|removed|removals?)\W*$|:boom:|💥")
_NOTHING = re.compile(r"(?i)\W*(none|n/a|nothing|breaking( changes?)?)?\W*")
_DECORATION = re.compile(
    r"\*\*|\( ?(?:\[?#\d+\]?|https?://[^\s()]+) ?\)|(?<=\])\([^\s()]+\.md[^\s()]*\)|<!--.*?-->"
)
_COMMIT = re.compile(r"(?<!\S)[(\[`]*(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}[)\]`]*:?(?!\S)")
_BRACKETS = re.compile(r"(`[^`]*`)|\[([^\[\]]*)\]")


def changelog_of(move: ext.Move, logs: Mapping[str, str]) -> ext.Changelog:
    """`logs` has the text of each file that may be one, by its name."""
    low, high = numbers_of(move.old), numbers_of(move.new)
    if high < low:
        return ext.Changelog(move, gap="it is a step back, which no changelog describes")
    if not logs:
        return ext.Changelog(move, gap="it ships no changelog")
    every = {name: releases_in(_without_code(text)) for name, text in logs.items()}
    between = {name: [r for r in found if low < r[0] <= high] for name, found in every.items()}
    file = max(between, key=lambda name: len(between[name]))
    if not (releases := between[file]):
        return ext.Changelog(move, file, gap=f"its {file} has no entry for these releases")
    changes: dict[str, ext.BreakingChange] = {}
    gaps = []
    unmarked = []
    for numbers, notes in sorted(releases, key=lambda release: not _opens_a_line(release[0])):
        entries = list(_entries(notes))
        version = _version(numbers)
        for text in (text for text, marked in entries if marked):
            changes.setdefault(text, ext.BreakingChange(version, text))
        unmarked += [ext.BreakingChange(version, t) for t, _ in entries if _opens_a_line(numbers)]
    found = list(changes.values())
    if line_of(move.old) != line_of(move.new) and not found:
        found = unmarked
        quoted = ", so all that it says of the major release is quoted" * bool(unmarked)
        gaps.append(f"its {file} marks nothing as breaking{quoted}")
    known = [numbers for numbers, _ in every[file]]
    if max(numbers for numbers, _ in releases) < high:
        gaps.append(f"its {file} has no entry for {move.new}")
    elif min(known) > ((low[0] + 1, 0, 0) if low[:1] > (0,) else (0, sum(low[1:2]) + 1, 0)):
        gaps.append(f"its {file} only goes back to {_version(min(known))}")
    if len(found) > MOST_CHANGES:
        gaps.append(f"its {file} has {len(found) - MOST_CHANGES:,} more")
    return ext.Changelog(move, file, tuple(found[:MOST_CHANGES]), "; ".join(gaps))


def _version(numbers: tuple[int, ...]) -> str:
    return ".".join(map(str, numbers))


def _opens_a_line(numbers: tuple[int, ...]) -> bool:
    major, minor, patch = numbers
    return patch == 0 and 0 in (major, minor)


def _without_code(text: str) -> str:
    kept, inside = [], False
    for line in text.split("\n"):
        is_fence = _FENCE.match(line) is not None and line.count("```") < 2
        inside ^= is_fence
        if not (inside or is_fence):
            kept.append(line)
    return "\n".join(kept)


def _entries(notes: str) -> Iterator[tuple[str, bool]]:
    """Each item or paragraph, and whether it or a heading or item above it says that it breaks."""
    section = item = None
    for kind, depth, raw in _blocks(notes):
        text = _plain(raw)
        says_so = _BREAKING.search(raw) is not None
        if kind == "heading":
            item = None
            if section is not None and depth > section:
                yield text, True
            else:
                section = depth if says_so or _BREAKING_HEADING.search(text) else None
            continue
        if item is not None and depth <= item:
            item = None
        if not _NOTHING.fullmatch(text):
            yield text, says_so or section is not None or item is not None
        if says_so and item is None and (kind == "item" or text.endswith(":")):
            item = depth


def _blocks(notes: str) -> list[tuple[str, int, str]]:
    """Each one's kind, its level or indentation, and its text. The release's title is left out."""
    blocks: list[tuple[str, int, str]] = []
    is_open = False
    for line in (line[:2000].expandtabs(4).rstrip() for line in notes.split("\n")[1:]):
        if not line or _RULE.fullmatch(line):
            is_open = False
        elif heading := _HEADING.fullmatch(line):
            blocks.append(("heading", len(heading[1] or "#" * 7), heading[2] or line))
            is_open = False
        elif item := _ITEM.fullmatch(line):
            blocks.append(("item", len(item[1]), item[2]))
            is_open = True
        elif is_open:
            kind, depth, text = blocks.pop()
            blocks.append((kind, depth, f"{text} {line.strip()}"[:2000]))
        else:
            blocks.append(("paragraph", len(line) - len(line.lstrip()) - 1, line.strip()))
            is_open = True
    return blocks


def _plain(text: str) -> str:
    bare = _COMMIT.sub("", _DECORATION.sub("", text))
    bare = _BRACKETS.sub(lambda match: match[1] or match[2], bare)
    return ext.one_line(bare, _LONGEST)
