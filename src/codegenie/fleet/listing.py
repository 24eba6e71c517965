"""The list of repositories, as people type it, and the branch that each gets."""

import os
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.files import decode
from codegenie.git.command import Git
from codegenie.text import one_line, printable

MAX_LIST_BYTES = 16 * 1024 * 1024
MAX_REPOSITORIES = 100_000
MAX_LINE = 4096
PROTOCOLS = ("https", "http", "ssh", "git", "file")

_QUOTED = re.compile(r"""(["'])(.*?)\1\s*(?:#.*)?""")
_HOST = r"(?P<host>\w[\w.-]*|\[[0-9A-Fa-f:.]+\])"
_URL = re.compile(
    rf"(?P<scheme>\w+)://(?:(?P<login>[^/?#]*)@)?{_HOST}(?P<port>:\d+)?(?P<path>/[^@?#]+)"
)
_SCP = re.compile(rf"(?:(?P<user>\w[\w.+-]*)@)?{_HOST}:(?P<path>[^-:@?#\s][^@?#]*)")
_FORMS = (
    "Write it as https://host/path, ssh://host/path or user@host:path, without ?query or #branch. "
    "In a password or a path, write / as %2F, # as %23, ? as %3F and @ as %40."
)


@dataclass(frozen=True, slots=True)
class ListedRepository:
    """One repository. It holds no credentials, so it may be stored and sent."""

    name: str
    """As the list has it."""
    location: str = ""
    """An absolute path or a URL."""
    identity: str = ""
    """The same for all spellings of one repository."""
    branch_suffix: str = ""

    @property
    def is_url(self) -> bool:
        return not self.location.startswith("/")


@dataclass
class Listing:
    targets: list[ListedRepository] = field(default_factory=list)
    refused: dict[int, CodegenieError] = field(default_factory=dict)
    """By position in `targets`, the lines that name no repository."""
    logins: dict[int, str] = field(default_factory=dict, repr=False)
    """By position, the `user:password` that was taken out of a URL."""
    repeats: int = 0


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
            f"Can't read the list {_shown(source)}: {error.strerror}.",
            "Pass a file with one folder or git URL a line, or - for stdin.",
        ) from None
    if len(data) > MAX_LIST_BYTES:
        raise CodegenieError(f"The list is larger than the limit of {MAX_LIST_BYTES >> 20} MiB.")
    # A pipe, such as <(ls), has no folder of its own.
    in_a_folder = source != "-" and os.path.isfile(source) and not source.startswith("/dev/")
    return parse_list(decode(data), Path(source).absolute().parent if in_a_folder else Path.cwd())


def parse_list(text: str, folder: Path) -> Listing:
    """Relative paths start from `folder`."""
    if "\0" in text:
        raise CodegenieError("The list is not a text file.", "Save it as UTF-8.")
    listing, seen = Listing(), dict[str, int]()
    for entry in filter(None, (_entry(line, folder) for line in re.split("[\r\n]", text))):
        position = len(listing.targets)
        try:
            target, login = _target(entry, folder)
        except CodegenieError as error:
            target, login = ListedRepository(_shown(entry)), ""
            listing.refused[position] = error
        if target.identity and target.identity in seen:
            listing.repeats += 1
            first = seen[target.identity]
            if login and listing.targets[first].location == target.location:
                listing.logins.setdefault(first, login)
            continue
        if position == MAX_REPOSITORIES:
            raise CodegenieError(
                f"The list has more than {MAX_REPOSITORIES:,} repositories.", "Split it."
            )
        seen[target.identity] = position
        listing.targets.append(target)
        if login:
            listing.logins[position] = login
    if not listing.targets:
        raise CodegenieError("The list names no repository.", "Write one folder or git URL a line.")
    return listing


def slug(path: str, identity: str) -> str:
    """A name for a branch or a folder: the end of `path`, made unique by `identity`."""
    words = re.findall(r"[A-Za-z0-9]+", path.removesuffix(".git"))
    return f"{'-'.join(words)[-40:].lstrip('-')}-{cache_key(identity)[:10]}".lstrip("-")


def _entry(line: str, folder: Path) -> str:
    line = line.strip().strip("\ufeff")  # joined files have a byte order mark each
    quoted = _QUOTED.fullmatch(line) if len(line) <= MAX_LINE else None
    if quoted:
        return quoted[2].strip()
    # The longest that names a folder, since `shop #2` must not be taken for `shop`.
    ends = [found.start() for found in re.finditer(r"(?:^|\s)#|$", line[: MAX_LINE + 1])]
    longer = (line[:end].strip() for end in ends[:0:-1]) if ends[0] else ()
    folders = (name for name in longer if os.path.isdir(folder / os.path.expanduser(name)))
    return next(folders, line[: ends[0]].strip())


def _target(entry: str, folder: Path) -> tuple[ListedRepository, str]:
    if len(entry) > MAX_LINE or printable(entry) != entry:
        raise CodegenieError(
            f"The line has over {MAX_LINE} characters, or one that can't be printed or decoded.",
            "Mend it, and save the list as UTF-8.",
        )
    path = os.path.join(folder, os.path.expanduser(entry))
    if "://" in entry or (re.match(r"[^/]{2,}:", entry) and not os.path.isdir(path)):
        return _remote(entry)
    real = os.path.realpath(path)
    is_bare = all(os.path.exists(f"{real}/{name}") for name in ("HEAD", "objects", "refs"))
    location = Path(real).as_uri() if is_bare else real
    return ListedRepository(entry, location, location), ""


def _remote(entry: str) -> tuple[ListedRepository, str]:
    """Only what these patterns match reaches git, so no option or `ext::` command does."""
    url = entry.removeprefix("git+").rstrip("/") if "://" in entry else entry.rstrip("/")
    if url.startswith("file:///"):
        return ListedRepository(entry, url, url), ""
    if "://" not in url and (scp := _SCP.fullmatch(url)):
        return ListedRepository(entry, url, _identity(scp["user"], scp["host"], scp["path"])), ""
    found = _URL.fullmatch(url)
    scheme = found["scheme"].lower() if found else ""
    if not found or scheme not in PROTOCOLS[:-1] or (found["login"] or "").startswith("-"):
        raise CodegenieError("This is not a folder or a git URL that codegenie takes.", _FORMS)
    login, host = found["login"] or "", found["host"] + (found["port"] or "")
    # Over HTTP a user name alone is often a token. For ssh it is part of the address.
    user = login.partition(":")[0] if scheme == "ssh" else ""
    location = f"{scheme}://{user}{'@' if user else ''}{host}{found['path']}"
    name = entry if login == user else location
    target = ListedRepository(name, location, _identity(user, host, found["path"]))
    return target, login.replace("@", "%40") if scheme.startswith("http") else ""


def _identity(user: str | None, host: str, path: str) -> str:
    owner = "" if user in (None, "", "git") else f"{user}@"
    return f"{owner}{host.lower()}/{path.strip('/').removesuffix('.git')}"


def _shown(entry: str) -> str:
    """A line that could not be read, without all that may be a password or a token."""
    start, at, rest = entry.rpartition("@")
    if at and ":" in start:
        entry = f"{scheme[0] if (scheme := re.match(r'[a-z+]+://', start)) else ''}***@{rest}"
    return one_line(re.sub(r"\?.*", "?***", entry))


def separate_branches(listing: Listing, branch: str) -> None:
    """Give projects that share a git repository a branch each, or one would replace another's.

    A project keeps the branch that it has, whichever others are listed with it.
    """
    sharing = defaultdict(list)
    for position, target in enumerate(listing.targets):
        if not target.is_url and (root := _root(Path(target.location))):
            sharing[_git_dir(root)].append((position, root))
    for group in sharing.values():
        top = Path(os.path.commonpath([listing.targets[at].location for at, _ in group]))
        for position, root in group:
            target = listing.targets[position]
            project = Path(target.location)
            suffix = _suffix_in_use(project, root, branch) or _suffix(project, top)
            listing.targets[position] = replace(target, branch_suffix=suffix)


def _suffix(project: Path, top: Path) -> str:
    path = str(project.relative_to(top))
    return "" if path == "." else f"-{slug(path, path)}"


def _suffix_in_use(project: Path, root: Path, branch: str) -> str | None:
    tops = (folder for folder in project.parents if folder.is_relative_to(root))
    for suffix in (_suffix(project, top) for top in tops):
        if Git(root).attempt("show-ref", "--verify", f"refs/heads/{branch}{suffix}").ok:
            return suffix
    return None


def _root(project: Path) -> Path | None:
    return next((f for f in (project, *project.parents) if os.path.exists(f / ".git")), None)


def _git_dir(root: Path) -> str:
    """The folder that holds the branches, which linked work trees share."""
    if os.path.isdir(root / ".git"):
        return os.path.realpath(root / ".git")
    common = Git(root).line_or_none("rev-parse", "--git-common-dir")
    return os.path.realpath(root / (common or ".git"))
