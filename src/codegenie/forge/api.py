"""Calls to a forge's REST API. The token goes to the API's own address, and nowhere else."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.client import HTTPException
from time import sleep
from typing import Any, TypeVar
from urllib.error import HTTPError, URLError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

import msgspec

from codegenie.errors import CodegenieError
from codegenie.forge.rate_limit import seconds_to_wait
from codegenie.forge.remote import Unreachable
from codegenie.text import Progress, ignore, one_line, plural

MAX_ANSWER_BYTES = 16 * 1024 * 1024
MAX_PAGES = 1000
_TIMEOUT_S = 30
_MAX_RETRIES = 3
_MAX_WAIT_S = 120
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NEXT_PAGE = re.compile(r'<([^<>]+)>\s*;\s*rel="?next\b')
T = TypeVar("T")


class Refused(CodegenieError):
    """The forge has answered that it did not do it."""


class RateLimited(Refused):
    wait_s = 0


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        return None


@dataclass(frozen=True, kw_only=True)
class Api:
    name: str
    url: str
    url_variable: str
    token_variable: str
    token: str = field(repr=False)
    """Empty if none is set."""
    headers: Mapping[str, str] = field(default_factory=dict)
    remedies: Mapping[int, str] = field(default_factory=dict)
    """By HTTP status."""
    progress: Progress = ignore

    def call(self, method: str, path: str, answer: type[T], **fields: str) -> T:
        return self._patiently(method, self.url + path, answer, fields)[0]

    def pages(self, path: str, answer: type[list[T]]) -> list[T]:
        """All of a list, or an error."""
        items, totals, url = list[T](), set[str](), self.url + path
        for _ in range(MAX_PAGES):
            page, headers = self._patiently("GET", url, answer, {})
            items += page
            totals.update(headers.get_all("X-Total", ()))
            if "partial-results" in headers.get("X-GitHub-SSO", ""):
                raise self._incomplete("the token is not authorized for single sign-on")
            if not (link := _NEXT_PAGE.search(",".join(headers.get_all("Link", ())))):
                if headers.get("X-Next-Page") or totals - {"", str(len(items))}:
                    raise self._incomplete("it has changed meanwhile, or a page is missing")
                return items
            url = urljoin(url, link[1])
            if origin_of(url) != origin_of(self.url):
                raise self._incomplete("its next page is at another address, which gets no token")
        raise self._incomplete(f"it has more than {MAX_PAGES:,} pages")

    def _incomplete(self, cause: str) -> CodegenieError:
        return CodegenieError(
            f"{self.name} did not give the whole list: {cause}.",
            f"Check {self.url_variable} and {self.token_variable}, and run this again.",
        )

    def _patiently(
        self, method: str, url: str, answer: type[T], fields: dict[str, str]
    ) -> tuple[T, Message]:
        """A request that met a rate limit was not carried out, so even a POST can be repeated."""
        retries = waited_s = 0
        while True:
            try:
                return self._send(self._request(method, url, fields), answer, retries)
            except RateLimited as limit:
                retries, waited_s = retries + 1, waited_s + limit.wait_s
                if retries > _MAX_RETRIES or waited_s > _MAX_WAIT_S:
                    raise
                self.progress(f"Waiting {limit.wait_s} s for {self.name}'s rate limit")
                sleep(limit.wait_s)

    def _request(self, method: str, url: str, fields: dict[str, str]) -> Request:
        self.check_url()
        headers = {"Content-Type": "application/json", "User-Agent": "codegenie", **self.headers}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        return Request(url, msgspec.json.encode(fields) if fields else None, headers, method=method)

    def check_url(self) -> None:
        scheme, host, _ = origin_of(self.url) or ("", "", 0)
        if scheme != "https" and (scheme != "http" or host not in _LOOPBACK):
            raise CodegenieError(
                f"{self.url_variable} is not a plain https address, so the token was not sent.",
                "Set it to one with no login, query or fragment.",
            )
        if re.search(r"[?#]|%40|@", self.url) or not re.fullmatch(r"[!-~]*", self.token):
            raise CodegenieError(
                f"{self.url_variable} or {self.token_variable} has a character that it can't have."
            )

    def _send(self, request: Request, answer: type[T], retries: int) -> tuple[T, Message]:
        # A proxy could read the token of a request that is not encrypted.
        opener = build_opener(_NoRedirects, ProxyHandler({} if request.type == "http" else None))
        failed = f"{request.method} {request.full_url.partition('?')[0]} failed"
        try:
            with opener.open(request, timeout=_TIMEOUT_S) as response:
                body = response.read(MAX_ANSWER_BYTES)
                return msgspec.json.decode(body, type=answer), response.headers
        except HTTPError as error:
            with error:
                said = f"HTTP {error.code} {_complaint(error)}"
            raise self._refusal(self._problem(failed, said), error, retries) from None
        except (OSError, HTTPException, ValueError, msgspec.MsgspecError) as error:
            said = str(error.reason if isinstance(error, URLError) else error)
            remedy = f"Check the network and {self.url_variable}, and run this again."
            raise Unreachable(self._problem(failed, said), remedy) from None

    def _problem(self, failed: str, said: str) -> str:
        said = said.replace(self.token, "***") if self.token else said
        return f"{one_line(failed)}: {one_line(said).removesuffix('.')}."

    def _refusal(self, problem: str, error: HTTPError, retries: int) -> CodegenieError:
        if (wait_s := seconds_to_wait(error.code, error.headers, problem, retries)) is not None:
            minutes = plural(-(-wait_s // 60), "minute")
            remedy = f"That is {self.name}'s rate limit. Run this again in {minutes}."
            limit = RateLimited(problem, remedy)
            limit.wait_s = wait_s
            return limit
        if error.code >= 500:
            return Unreachable(problem, "Run this again later.")
        remedies = {
            401: f"Check that {self.token_variable} is valid, and has not expired.",
            404: f"Check that {self.token_variable} can see it, and that you use its current name.",
            **self.remedies,
        }
        return Refused(problem, remedies.get(404 if error.code < 400 else error.code, ""))


def origin_of(url: str) -> tuple[str, str, int] | None:
    """The scheme, the host and the port. None for a bad URL, or one with a login."""
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return None
    is_plain = re.fullmatch(r"[\w.:\[\]-]+", parts.netloc, re.ASCII)
    return (parts.scheme, parts.hostname, port) if is_plain and parts.hostname else None


def _complaint(error: HTTPError) -> str:
    """GitHub has `message` and `errors`. GitLab has `error`, or a `message` of any type."""
    try:
        document: Any = msgspec.json.decode(error.read(65_536))
        details = [
            e if isinstance(e, str) else e.get("message") for e in document.get("errors", [])
        ]
        parts = [document.get(key) for key in ("message", "error", "error_description")]
        return ": ".join(map(str, filter(None, [*parts, *details])))
    except (OSError, HTTPException, msgspec.MsgspecError, AttributeError, TypeError):
        return ""
