"""Splitting a list into rows: the lines of a text file, or those of a spreadsheet's CSV export."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

from codegenie.errors import CodegenieError

MAX_LINE = 4096
_SAMPLE_ROWS = 200
_QUOTED = re.compile(r"""(["'])([^"]*?)\1\s*(?:#.*)?""")
# Without case, spaces and punctuation. Of two that hold repositories, the earlier counts.
_REPOSITORY_HEADINGS = (
    *("cloneurl", "giturl", "httpurltorepo", "repositoryurl", "repourl", "repository", "repo"),
    *("htmlurl", "weburl", "url", "sshurl", "repositories", "repos", "path", "folder"),
)
_LIKELY_HEADING = re.compile(r"(\w+ ){0,3}(url|link|repo|repository)( \w+){0,3}", re.IGNORECASE)
_OTHER_HEADINGS = {
    "ref": ("branch",),
    "subfolder": ("subfolder", "subdirectory", "folder"),
    "owner": ("owner", "team"),
}
Table = list[tuple[int, list[str]]]
"""Each row's cells, after the number of the line that it starts on."""


@dataclass(frozen=True)
class Row:
    line: int
    text: str
    ref: str = ""
    subfolder: str = ""
    owner: str = ""


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    hits: dict[int, int]
    """For each column that may be the repositories', how many it has. The likeliest is first."""
    header_line: int = 0
    headings: tuple[str, ...] = ()

    @property
    def column(self) -> int:
        return max(self.hits, key=self.hits.__getitem__)


def read_rows(text: str, folder: Path, is_repository: Callable[[str], bool]) -> list[Row]:
    """`text` is a table if it has a header, or if more repositories are found that way."""
    text = re.sub(r"\r\n?", "\n", text).replace("\ufeff", "")  # joined files have a mark each
    numbered = enumerate(text.split("\n"), 1)
    lines = [Row(number, entry) for number, line in numbered if (entry := _entry(line, folder))]
    layouts = filter(None, (_layout(text, delimiter, is_repository) for delimiter in ",;\t"))
    best = max(layouts, key=lambda it: (it.hits[it.column], len(it.headings)), default=None)
    as_lines = sum(is_repository(row.text) for row in lines[:_SAMPLE_ROWS])
    if best is None or best.hits[best.column] + bool(best.header_line) <= as_lines:
        return lines
    return list(_table_rows(text, best))


def _entry(line: str, folder: Path) -> str:
    """The line without its quotes and its comment."""
    line = line.strip()
    if line.startswith("#"):
        return ""
    if len(line) > MAX_LINE:
        return line
    if quoted := _QUOTED.fullmatch(line):
        return quoted[2].strip()
    # The longest that names a folder, since `shop #2` must not be taken for `shop`.
    shortest, *longer = (line[: found.start()].strip() for found in re.finditer(r"\s#|$", line))
    folders = (name for name in longer[::-1] if os.path.isdir(folder / os.path.expanduser(name)))
    return next(folders, shortest)


def _table(text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    file = io.StringIO(text)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        if strict:
            raise CodegenieError(
                f"Line {start} of the list has a quote out of place, or a cell that is too long.",
                "Mend it, or export the sheet as CSV again.",
            ) from None


def _is_comment(cells: list[str]) -> bool:
    """A first column may also be headed `#`, or hold `#12`."""
    return cells[0].startswith("#") and not (cells[1:] and re.fullmatch(r"#\d*", cells[0]))


def _layout(text: str, delimiter: str, is_repository: Callable[[str], bool]) -> _Layout | None:
    rows = (row for row in _table(text, delimiter, strict=False) if not _is_comment(row[1]))
    sample: Table = list(islice(rows, _SAMPLE_ROWS))
    hits: dict[int, int] = {}
    for _, cells in sample:
        for column in (column for column, cell in enumerate(cells[:100]) if is_repository(cell)):
            hits[column] = hits.get(column, 0) + 1
    above = takewhile(lambda row: not any(map(is_repository, row[1][:100])), sample)
    for line, cells in reversed(list(above)):  # a title may stand above the header
        headings = tuple(re.sub(r"[\W_]", "", cell).lower() for cell in cells)
        named = [headings.index(name) for name in _REPOSITORY_HEADINGS if name in headings]
        if sum(map(bool, cells)) > 1:
            named += [at for at, cell in enumerate(cells[:100]) if _LIKELY_HEADING.fullmatch(cell)]
        if named and (not hits or hits.keys() & named):
            return _Layout(delimiter, {at: hits.get(at, 0) for at in named}, line, headings)
    # A spreadsheet fills up its rows. In a plain list, a URL's path may have the delimiter.
    is_even = all(cells[1:] for _, cells in sample if is_repository(cells[0]))
    return _Layout(delimiter, hits) if hits and is_even else None


def _table_rows(text: str, layout: _Layout) -> Iterator[Row]:
    if not layout.header_line and len(layout.hits) > 1:
        raise CodegenieError(
            "Several columns of the list hold URLs or folders, and none is headed `url`.",
            "Give that heading to the column of the repositories.",
        )
    columns = {"text": layout.column}
    for field, names in _OTHER_HEADINGS.items():
        found = (at for at, name in enumerate(layout.headings) if name in names)
        if (column := next((at for at in found if at != layout.column), None)) is not None:
            columns[field] = column
    for line, cells in _table(text, layout.delimiter, strict=True):
        if line > layout.header_line and not _is_comment(cells):
            padded = dict(enumerate(cells))
            yield Row(line, **{field: padded.get(at, "") for field, at in columns.items()})
