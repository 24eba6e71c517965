"""What the text beside a dependency's name asks for, in npm's, pnpm's or Yarn's words."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote

from codegenie_node.project.semver import is_range

Kind = Literal["range", "tag", "git", "tarball", "file", "link", "workspace", "catalog", "unknown"]

_NAMED = re.compile(r"(@?[^@]+)(?:@(.*))?", re.DOTALL)
_PATH = re.compile(r"\.|~[/\\]|[/\\]|[a-z]:[/\\]|[a-z]:$", re.IGNORECASE)
_ARCHIVE = re.compile(r"\.(tgz|tar\.gz|tar)$", re.IGNORECASE)
_URL = re.compile(r"https?:", re.IGNORECASE)
_GIT = re.compile(
    r"(git(\+[a-z]+)?|ssh|github|gitlab|bitbucket|gist|sourcehut):"
    r"|[^@:/\s]+@[^:/\s]+:."
    r"|https?://([^/@]*@)?(www\.)?(github\.com|gitlab\.com|bitbucket\.org)"
    r"/[^/#]+/[^/#]+(/tree/[^#]*)?/?(#|$)"
    r"|https?://[^#]*\.git(#|$)"
    r"|[^@.:/\s#][^@:/\s#]*/[^@:/\s#]+(#|$)",
    re.IGNORECASE,
)
_TAG = re.compile(r"[\w.!~*'()-]+", re.ASCII)
_PROTOCOLS: dict[str, Kind] = {
    "link": "link",
    "portal": "link",
    "workspace": "workspace",
    "catalog": "catalog",
}
_MAX_PATCHES = 8
_GIT_HOSTS = {
    "github": "github.com",
    "gitlab": "gitlab.com",
    "bitbucket": "bitbucket.org",
    "gist": "gist.github.com",
    "sourcehut": "git.sr.ht",
}


class Spec(NamedTuple):
    kind: Kind
    """`file` and `link` are folders; `tarball` is a URL or a local archive."""
    target: str
    """The range, tag, URL, path or catalog. Only a URL or a git source keeps its protocol."""
    alias: str | None = None
    """The package's real name, in `npm:name@range`."""

    @property
    def from_registry(self) -> bool:
        return self.kind in ("range", "tag")

    @property
    def path(self) -> str | None:
        """The folder or archive on disk, from the manifest's folder."""
        archive = self.kind == "tarball" and not _URL.match(self.target)
        return self.target if archive or self.kind in ("file", "link") else None


def split_name(text: str) -> tuple[str, str]:
    """`name@spec` as its two parts. The spec is empty if there is none."""
    match = _NAMED.fullmatch(text)
    return (match[1], match[2] or "") if match else (text, "")


@lru_cache(maxsize=8192)
def parse_spec(text: str) -> Spec:
    """Yarn's `patch:` is read as the spec that it wraps."""
    text = text.strip()
    for _ in range(_MAX_PATCHES):
        if text.startswith("patch:"):
            text = unquote(split_name(text.removeprefix("patch:").partition("#")[0])[1])
    protocol, colon, rest = text.partition(":")
    protocol = protocol.lower() if colon else ""
    if protocol in _PROTOCOLS:
        return Spec(_PROTOCOLS[protocol], rest)
    if protocol == "npm":
        return _alias(rest)
    if protocol == "file":
        return _local(unquote(re.sub(r"^//(?=[./])", "", rest)))
    if _PATH.match(text):
        return _local(text)
    if _GIT.match(text):
        return Spec("git", text)
    if _URL.match(text):
        return Spec("tarball", text)
    if not colon and not text.startswith("@") and ("/" in text or _ARCHIVE.search(text)):
        return _local(text)
    return _in_registry(text)


def git_repository(text: str) -> str:
    """`host/path` of a git source, the same for each way to write it."""
    address = text.partition("#")[0].lower()
    protocol, colon, rest = address.partition(":")
    if not colon or protocol in _GIT_HOSTS:
        address = f"{_GIT_HOSTS.get(protocol, 'github.com')}/{rest or address}"
    address = re.sub(r"^([a-z+]+://)?([^@/]*@)?(www\.)?", "", address).replace(":", "/")
    return address.rstrip("/").removesuffix(".git")


def _alias(text: str) -> Spec:
    name, wanted = split_name(text)
    # Yarn writes `npm:^1.0.0` for a plain range.
    if not wanted and is_range(text) and text not in ("x", "X"):
        return _in_registry(text)
    return _in_registry(wanted)._replace(alias=name)


def _local(path: str) -> Spec:
    return Spec("tarball" if _ARCHIVE.search(path) else "file", path)


def _in_registry(text: str) -> Spec:
    if ":" not in text and is_range(text):
        return Spec("range", text or "*")
    return Spec("tag" if _TAG.fullmatch(text) else "unknown", text)
