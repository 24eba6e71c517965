"""The part of a changelog that lies between two versions."""

import re

_NAME = re.compile(
    r"(change[-_]?log|changes|history|release[-_]?notes|releases|news|migrat\w+|upgrad\w+)"
    r"(\.(md|markdown|txt|rst))?",
    re.IGNORECASE,
)
_RELEASE = re.compile(
    r"^(?:#{1,4} [^\n\d]{0,40}|\[?v?)(\d{1,9})\.(\d{1,9})(?:\.(\d{1,9}))?(?![\d.]*[a-z])",
    re.MULTILINE,
)
_LINK = re.compile(r"(?<=\])\(https?://[^\s()]{1,500}\)")
_BREAKING = re.compile("breaking", re.IGNORECASE)


def is_changelog(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def without_links(text: str) -> str:
    """A model can't follow them, and they are half of a generated changelog."""
    return _LINK.sub("", text)


def releases_in(text: str) -> list[tuple[tuple[int, ...], str]]:
    """Each one's three numbers and its notes, without links, in the changelog's own order."""
    text = without_links(text)
    headings = list(_RELEASE.finditer(text))
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    return [
        (tuple(int(part or 0) for part in heading.groups()), text[heading.start() : end].strip())
        for heading, end in zip(headings, ends, strict=False)
    ]


def notes_between(text: str, old: str, new: str) -> str:
    """Major releases first, since the end may be cut. With no such heading, all of `text`."""
    low, high = numbers_of(old), numbers_of(new)
    releases = [release for release in releases_in(text) if low < release[0] <= high]
    releases.sort(key=lambda pair: (pair[0][1:] != (0, 0), not _BREAKING.search(pair[1])))
    return "\n\n".join(notes for _, notes in releases) or without_links(text).strip()


def numbers_of(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:3]))
