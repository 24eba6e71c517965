"""The list of repositories. A bad line is named by its number, since it may hold a password."""

import os
import re
import sys
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path

from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.files import decode
from codegenie.fleet.address import parse_address
from codegenie.fleet.rows import MAX_LINE, Row, read_rows
from codegenie.text import one_line, printable

MAX_LIST_BYTES = 16 * 1024 * 1024
MAX_REPOSITORIES = 100_000
# A folder that is not here may be on Temporal's workers. One long word may be a token.
_PLAIN_PATH = re.compile(r"(?!.*//|[^/]{20,}$)(?:[\w.~/+-]+|/[\w.~/+ (),-]+)")
_SEPARATOR = re.compile(r"[,;\t]|\s#")


@dataclass(frozen=True, slots=True)
class ListedRepository:
    """One repository. It holds no login, so it may be stored and sent."""

    name: str
    """As the list has it."""
    location: str = ""
    """An absolute path or a URL."""
    identity: str = ""
    """The same for all spellings of one project on one branch."""
    branch_suffix: str = ""
    ref: str = ""
    """The branch that a URL names. Empty for the default one."""
    subfolder: str = ""
    forge: str = ""
    """`github` or `gitlab` if it was discovered there, so that the token may clone it."""
    owner: str = field(default="", repr=False)
    safe_name: str = field(default="", repr=False)
    """Set if a part of `name` could be a misplaced password, until git has found it to be real."""

    @property
    def is_url(self) -> bool:
        return not self.location.startswith("/")

    def shown(self, *, reached: bool) -> str:
        return self.name if reached else self.safe_name or self.name


@dataclass
class Listing:
    targets: list[ListedRepository] = field(default_factory=list)
    refused: dict[int, CodegenieError] = field(default_factory=dict)
    """By position in `targets`, the lines that name no repository."""
    logins: dict[int, str] = field(default_factory=dict, repr=False)
    """By position, the `user:password` that was taken out of a URL."""
    repeats: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    """How many repositories discovery passed over, for each reason."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Entry:
    line: int
    target: ListedRepository | CodegenieError
    login: str = ""
    is_whole: bool = False
    """Whether it can't be a piece of a wrapped line."""


def read_list(source: str) -> Listing:
    """`source` is a file, or `-` for stdin."""
    try:
        if source == "-":
            data = sys.stdin.buffer.read(MAX_LIST_BYTES + 1)
        else:
            with open(source, "rb") as file:
                data = file.read(MAX_LIST_BYTES + 1)
    except OSError as error:
        raise CodegenieError(
            f"Can't read the list {one_line(source)}: {error.strerror}.",
            "Pass a file with one folder or git URL a line, - for stdin, github:ORG or "
            "gitlab:GROUP.",
        ) from None
    if len(data) > MAX_LIST_BYTES:
        raise CodegenieError(f"The list is larger than the limit of {MAX_LIST_BYTES >> 20} MiB.")
    # A pipe, such as <(ls), has no folder of its own.
    in_a_folder = source != "-" and os.path.isfile(source) and not source.startswith("/dev/")
    return parse_list(decode(data), Path(source).absolute().parent if in_a_folder else Path.cwd())


def parse_list(text: str, folder: Path) -> Listing:
    """Relative paths start from `folder`."""
    if "\0" in text:
        raise CodegenieError("The list is not a text file.", "Save it as text or CSV, in UTF-8.")
    rows = read_rows(text, folder, cache(lambda cell: _is_one_repository(cell, folder)))
    if not rows:
        raise CodegenieError("The list names no repository.", "Write one folder or git URL a line.")
    if len(rows) > MAX_REPOSITORIES:
        raise CodegenieError(
            f"The list has more than {MAX_REPOSITORIES:,} repositories.", "Split it."
        )
    listing, positions = Listing(), dict[str, int]()
    for entry in _without_pieces([_entry(row, folder) for row in rows]):
        target, new = entry.target, len(listing.targets)
        if isinstance(target, CodegenieError):
            listing.targets.append(ListedRepository(f"line {entry.line}"))
            listing.refused[new] = target
            continue
        position = positions.setdefault(target.identity, new)
        if position == new:
            listing.targets.append(target)
        else:
            listing.repeats += 1
        if entry.login and listing.targets[position].location == target.location:
            listing.logins.setdefault(position, entry.login)
    return listing


def slug(path: str, identity: str) -> str:
    """A name for a branch or a folder: the end of `path`, made unique by `identity`."""
    words = re.findall(r"[A-Za-z0-9]+", path.removesuffix(".git"))
    return f"{'-'.join(words)[-40:].lstrip('-')}-{cache_key(identity)[:10]}".lstrip("-")


def _is_one_repository(cell: str, folder: Path) -> bool:
    """A row of a table can pass for a URL with an unusual path."""
    entry = _entry(Row(0, cell), folder)
    return entry.is_whole and not (_is_url(entry) and _SEPARATOR.search(cell))


def _is_url(entry: _Entry) -> bool:
    return isinstance(entry.target, ListedRepository) and entry.target.is_url


def _without_pieces(entries: list[_Entry]) -> list[_Entry]:
    """Near a bad line, what looks like a missing folder may be the rest of its password.

    So may `host:path`, right next to it.
    """
    piece = CodegenieError(
        "This may be a part of the bad line next to it.", "Put each URL on one line."
    )
    checked = []
    for _, group in groupby(entries, key=lambda entry: entry.is_whole):
        neighbours = list(group)
        bad = {entry.line for entry in neighbours if isinstance(entry.target, CodegenieError)}
        for entry in neighbours:
            is_near = bad & {entry.line - 1, entry.line + 1} if _is_url(entry) else bad
            checked += [_Entry(entry.line, piece) if is_near and entry.line not in bad else entry]
    return checked


def _entry(row: Row, folder: Path) -> _Entry:
    path = os.path.join(folder, os.path.expanduser(row.text))
    try:
        if not row.text:
            raise CodegenieError("This row names no repository.", "Fill it in, or delete it.")
        if len(row.text) > MAX_LINE or printable(row.text) != row.text:
            raise CodegenieError(
                f"The line has over {MAX_LINE} characters, or one that can't be printed.",
                "Mend it, and save the list as UTF-8.",
            )
        if _PLAIN_PATH.fullmatch(row.text) or ("://" not in row.text and os.path.isdir(path)):
            return _folder(row, path)
        return _url(row)
    except CodegenieError as error:
        return _Entry(row.line, error)


def _folder(row: Row, path: str) -> _Entry:
    real = os.path.realpath(path)
    is_bare = all(os.path.exists(f"{real}/{name}") for name in ("HEAD", "objects", "refs"))
    if row.ref or row.subfolder:
        raise CodegenieError(
            "Only a URL can have a branch or a subfolder.",
            "Empty those cells, or write the folder as file:///path.",
        )
    location = Path(real).as_uri() if is_bare else real
    target = ListedRepository(row.text, location, location, owner=one_line(row.owner))
    return _Entry(row.line, target, is_whole=os.path.isdir(real))


def _url(row: Row) -> _Entry:
    address = parse_address(row.text, row.ref, row.subfolder)
    as_written = not (address.login or row.ref or row.subfolder)
    safe_name = f"{address.public} (line {row.line})" if address.public else f"line {row.line}"
    target = ListedRepository(
        name=row.text if as_written else address.url + address.part,
        location=address.url,
        identity=address.identity + address.part,
        ref=address.ref,
        subfolder=address.subfolder,
        owner=one_line(row.owner),
        safe_name=safe_name if address.part or address.public != address.url else "",
    )
    login = address.login if address.url.startswith("http") else ""
    return _Entry(row.line, target, login, is_whole=bool(address.public))
