"""Downloading a file whole, or not at all."""

import time
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from codegenie.errors import CodegenieError
from codegenie.text import one_line

MAX_DOWNLOAD_BYTES = 4 * 1024**3
PAUSES_S = (0.5, 2.0)
"""Before each retry."""
_TIMEOUT_S = 20
_CHUNK = 1 << 18
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class NotFound(CodegenieError):
    pass


def fetch(
    url: str,
    target: Path,
    etag: str = "",
    on_bytes: Callable[[int, int], None] | None = None,
    *,
    limit: int | None = None,
    retry: bool = True,
) -> str | None:
    """The file's ETag, empty if it has none; or None, with nothing written, if that is `etag`."""
    headers = {"User-Agent": "codegenie"} | ({"If-None-Match": etag} if etag else {})
    for pause in (*(PAUSES_S if retry else ()), None):
        try:
            with urlopen(Request(url, headers=headers), timeout=_TIMEOUT_S) as response:
                _save(response, target, on_bytes, limit or MAX_DOWNLOAD_BYTES)
                return str(response.headers.get("ETag", ""))
        except HTTPError as error:
            error.close()
            if error.code == HTTPStatus.NOT_MODIFIED and etag:
                return None
            problem = f"HTTP {error.code}"
            if error.code == HTTPStatus.NOT_FOUND:
                raise NotFound(f"Can't download {url}: {problem}.") from None
            if error.code < HTTPStatus.INTERNAL_SERVER_ERROR and error.code not in _PASSING:
                break
        except (OSError, HTTPException, ValueError) as error:
            problem = str(error.reason if isinstance(error, URLError) else error)
        if pause is not None:
            time.sleep(pause)
    raise CodegenieError(f"Can't download {url}: {one_line(problem)}.")


def _save(
    response: Any, target: Path, on_bytes: Callable[[int, int], None] | None, limit: int
) -> None:
    total = response.length or 0
    with target.open("wb") as file:
        while chunk := response.read(_CHUNK):
            file.write(chunk)
            if max(total, file.tell()) > limit:
                most = f"{limit >> 30} GiB" if limit >> 30 else f"{limit >> 20} MiB"
                raise CodegenieError(f"{response.url} is larger than the limit of {most}.")
            if on_bytes and total:
                on_bytes(file.tell(), total)
        if file.tell() < total:
            raise ConnectionError(f"it was cut off after {file.tell()} of {total} bytes")
