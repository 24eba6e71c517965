"""The three calls to GitHub's REST API that a pull request takes. None of them merges."""

import os
import re
from dataclasses import dataclass, field
from http.client import HTTPException
from time import sleep
from typing import Any, TypeVar
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

import msgspec

from codegenie.errors import CodegenieError
from codegenie.forge.rate_limit import seconds_to_wait
from codegenie.text import Progress, ignore, one_line, plural

PUBLIC_API = "https://api.github.com"
MAX_ANSWER_BYTES = 16 * 1024 * 1024
_TIMEOUT_S = 30
_MAX_RETRIES = 3
_MAX_WAIT_S = 120
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# https://host/owner/name.git, ssh://git@host:22/owner/name or git@host:owner/name.git
_REMOTE = re.compile(
    r"(?:\w+://)?(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d+/|:/?|/)"
    r"(?P<slug>\w[\w-]*/[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)
_REMEDIES = {
    401: "Check that the token is valid, and has not expired.",
    403: "The token needs write access to pull requests. In a workflow, also turn on "
    '"Allow GitHub Actions to create and approve pull requests" in the repository\'s settings.',
    404: "Check that the token can see the repository, and that `origin` has its current name.",
}
T = TypeVar("T")


class PullEnd(msgspec.Struct, frozen=True):
    ref: str


class Pull(msgspec.Struct, frozen=True):
    number: int
    html_url: str
    title: str
    body: str | None
    head: PullEnd
    base: PullEnd


class _RateLimited(CodegenieError):
    def __init__(self, problem: str, wait_s: int) -> None:
        minutes = plural(-(-wait_s // 60), "minute")
        super().__init__(problem, f"That is GitHub's rate limit. Run this again in {minutes}.")
        self.wait_s = wait_s


@dataclass(frozen=True)
class GitHub:
    api: str
    slug: str
    """`owner/name`."""
    token: str = field(repr=False)
    progress: Progress = ignore

    def open_pulls(self, branch: str) -> list[Pull]:
        query = urlencode({"state": "open", "head": f"{self.slug.partition('/')[0]}:{branch}"})
        return [p for p in self._call("GET", f"?{query}", list[Pull]) if p.head.ref == branch]

    def create(self, branch: str, base: str, title: str, body: str) -> Pull:
        return self._call("POST", "", Pull, head=branch, base=base, title=title, body=body)

    def update(self, pull: Pull, title: str, body: str) -> Pull:
        return self._call("PATCH", f"/{pull.number}", Pull, title=title, body=body)

    def _call(self, method: str, path: str, answer: type[T], **fields: str) -> T:
        """A request that met a rate limit was not carried out, so even a POST can be repeated."""
        retries = waited_s = 0
        while True:
            try:
                return self._send(method, path, answer, fields, retries)
            except _RateLimited as limit:
                retries, waited_s = retries + 1, waited_s + limit.wait_s
                if retries > _MAX_RETRIES or waited_s > _MAX_WAIT_S:
                    raise CodegenieError(limit.problem, limit.remedy) from None
                self.progress(f"Waiting {limit.wait_s} s for GitHub's rate limit")
                sleep(limit.wait_s)

    def _send(
        self, method: str, path: str, answer: type[T], fields: dict[str, str], retries: int
    ) -> T:
        url = f"{self.api}/repos/{self.slug}/pulls{path}"
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": "codegenie",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        data = msgspec.json.encode(fields) if fields else None
        request = Request(url, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        remedy = "Check the network and GITHUB_API_URL, and run this again."
        wait_s = None
        try:
            with urlopen(request, timeout=_TIMEOUT_S) as response:
                if response.url == url:
                    return msgspec.json.decode(response.read(MAX_ANSWER_BYTES), type=answer)
                problem, remedy = "it has moved", _REMEDIES[404]
        except HTTPError as error:
            with error:
                problem = f"HTTP {error.code} {_complaint(error.read(65_536))}"
            remedy = _REMEDIES.get(error.code, "The branch is kept, so run this again later.")
            wait_s = seconds_to_wait(error.code, error.headers, problem, retries)
        except (OSError, HTTPException, ValueError, msgspec.MsgspecError) as error:
            problem = str(error.reason if isinstance(error, URLError) else error)
        problem = one_line(problem.replace(self.token, "***")).removesuffix(".")
        problem = f"{method} {url.partition('?')[0]} failed: {problem}."
        raise CodegenieError(problem, remedy) if wait_s is None else _RateLimited(problem, wait_s)


def github_for(remote_url: str, progress: Progress = ignore) -> GitHub:
    """Errors never quote `remote_url`, which may hold a password."""
    token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise CodegenieError(
            "--pr needs a GitHub token.",
            "Set GITHUB_TOKEN or GH_TOKEN to one that may write pull requests.",
        )
    api = os.environ.get("GITHUB_API_URL", "").rstrip("/")
    remote = _REMOTE.fullmatch(remote_url)
    slug = remote["slug"] if remote else os.environ.get("GITHUB_REPOSITORY", "")
    public = remote and remote["host"].lower() in ("github.com", "ssh.github.com")
    if not re.fullmatch(r"[\w-]+/[\w.-]+", slug, re.ASCII) or not (api or public):
        raise CodegenieError(
            "The remote `origin` is not a repository on github.com.",
            "Set GITHUB_API_URL to your GitHub's API, and, if the remote's address does not end "
            "in OWNER/NAME, GITHUB_REPOSITORY to that. Or leave out --pr, and push the branch.",
        )
    if api and not _is_private(api):
        raise CodegenieError(
            "GITHUB_API_URL is not a plain https address, so the token was not sent.",
            f"Set it to one such as {PUBLIC_API}.",
        )
    return GitHub(api or PUBLIC_API, slug, token, progress)


def _is_private(api: str) -> bool:
    try:
        url = urlsplit(api)
    except ValueError:
        return False
    encrypted = url.scheme == "https" or (url.scheme == "http" and url.hostname in _LOOPBACK)
    return encrypted and "@" not in url.netloc


def _complaint(body: bytes) -> str:
    try:
        document: Any = msgspec.json.decode(body)
        details = [
            e if isinstance(e, str) else e.get("message") for e in document.get("errors", [])
        ]
        return ": ".join(filter(None, [document["message"], *details]))
    except (msgspec.MsgspecError, AttributeError, KeyError, TypeError):
        return ""
