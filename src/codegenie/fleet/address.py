"""Git URLs, as people write them. Only what matches here reaches git, so no option or command does.

No error repeats what it was given, which may hold a password.
"""

import os
import re
from dataclasses import dataclass, replace
from urllib.parse import unquote

from codegenie.errors import CodegenieError
from codegenie.text import printable

PROTOCOLS = ("https", "http", "ssh", "git", "file")

_HOST = r"(?P<host>\w[\w.-]*|\[[0-9A-Fa-f:.]+\])"
_PATH = r"[^@?#]+"
_URL = re.compile(
    rf"(?:git\+)?(?P<scheme>(?i:https?|ssh|git))://(?:(?P<login>(?!-)[^/?#]*)@)?"
    rf"{_HOST}(?P<port>:\d+)?(?P<path>/{_PATH})"
)
_SCP = re.compile(rf"(?:(?P<user>\w[\w.+-]*)@)?{_HOST}:(?![-:\s]|//)(?P<path>{_PATH})")
# A path may have these, but more often they set a token or a note apart.
_UNUSUAL = re.compile(r'[\s:;,=&"<>|\\]')
_ENCODED_AT = re.compile(r"(?<!/)%40")
_PARAMETER = re.compile(r"[\s;,&][\w-]{0,30}(?:token|key|pass|secret|auth)\w{0,30}=", re.I)
_WEB_PORT = re.compile(r"(?:80|443|3000|8\d{3})/")
_FILE = re.compile(r"(?:git\+)?(?P<url>file://(?P<path>/.+))")
_WEB_PAGE = re.compile(
    r"(?P<url>https?://[^#?]+?(?=/-/tree/)|https?://[^/]*github[^/]*/[^/]+/[^/]+)"
    r"(?:/-)?/tree/(?P<ref>[^/#?]+)(?P<subfolder>[^#?]*)(?:\?ref_type=heads)?"
)
_REF = re.compile(r"(?!.*\.\.)\w[\w.+-]*(?:/\w[\w.+-]*)*")
_FOLDER_NAME = re.compile(r"(?!\.\.$|(?i:\.git)$)@?[\w.+ ()-]+")
_FORMS = (
    "Write https://host/path, ssh://host/path or user@host:path, and then #branch or "
    "#branch:subfolder if you need it. In a password, write / as %2F, # as %23 and ? as %3F."
)


@dataclass(frozen=True, kw_only=True)
class Address:
    url: str
    """For git. It has no login, but for ssh's user."""
    identity: str
    """The same for all spellings of the repository."""
    public: str
    """As much of `url` as can't be a password in the wrong place. It may be empty."""
    login: str = ""
    """The `user:password` or the token that was taken out."""
    ref: str = ""
    subfolder: str = ""

    @property
    def part(self) -> str:
        """What follows the URL to name its branch and its subfolder."""
        return f"#{self.ref}:{self.subfolder}".rstrip(":").rstrip("#")


def parse_address(text: str, ref: str = "", subfolder: str = "") -> Address:
    """`ref` and `subfolder` count where `text` names none."""
    if (local := _FILE.fullmatch(text)) and os.path.isdir(unquote(local["path"])):
        url, own_ref, own_folder = text, "", ""  # its name may have a #
    elif page := _WEB_PAGE.fullmatch(text):
        url, own_ref, own_folder = page["url"], unquote(page["ref"]), unquote(page["subfolder"])
    else:
        url, _, part = text.partition("#")
        own_ref, _, own_folder = part.partition(":")
    ref = own_ref or ref
    folders = [name for name in (own_folder or subfolder).split("/") if name not in ("", ".")]
    address = _repository(url.rstrip("/")) if printable(text) == text else None
    if not address or (ref and not _REF.fullmatch(ref)):
        raise CodegenieError("This is not a folder or a git URL that codegenie takes.", _FORMS)
    if not all(map(_FOLDER_NAME.fullmatch, folders)):
        raise CodegenieError("This subfolder is not a plain path inside the repository.", _FORMS)
    return replace(address, ref=ref, subfolder="/".join(folders))


def _repository(url: str) -> Address | None:
    if found := _FILE.fullmatch(url):
        if re.search("[@?:;=&]", found["path"]) and not os.path.isdir(unquote(found["path"])):
            return None
        return Address(url=found["url"], identity=found["url"], public=found["url"])
    if found := _URL.fullmatch(url):
        scheme, login = found["scheme"].lower(), found["login"] or ""
        host, path = found["host"] + (found["port"] or ""), found["path"]
        # Over HTTP a user name alone is often a token. For ssh it is part of the address.
        user = login.partition(":")[0] if scheme == "ssh" else ""
        return _on_host(f"{scheme}://", user, host, path, login if login != user else "")
    if found := _SCP.fullmatch(url):
        user, path = found["user"] or "", found["path"]
        lacks_scheme = user != "git" and _WEB_PORT.match(path)  # TOKEN@host:8443/path
        if not (lacks_scheme or "://" in path or _ENCODED_AT.search(path)):
            return _on_host("", user, found["host"], f":{path}", "")
    return None


def _on_host(start: str, user: str, host: str, path: str, login: str) -> Address | None:
    url = f"{start}{user}{'@' if user else ''}{host}{path}"
    owner = "" if user in ("", "git") else f"{user}@"
    # `bob:secret` has the form of an ssh address, and `https://bob:12/34` that of a URL.
    has_a_host = user or (start and re.match(r"[^:]*\.|\[|localhost\b", host))
    if _PARAMETER.search(path) or (_ENCODED_AT.search(path) and not has_a_host):
        return None
    public = url.replace(owner, "", 1)
    if not has_a_host or _ENCODED_AT.search(path):
        public = ""
    elif _UNUSUAL.search(path[1:]):
        public = f"{public.removesuffix(path)}{path[0]}…"
    return Address(
        url=url,
        identity=f"{owner}{host.lower()}/{path.strip(':/').removesuffix('.git')}",
        public=public,
        login=login,
    )
