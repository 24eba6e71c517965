"""Telling a forge's rate limits from its other refusals, and how long each asks us to wait."""

import re
import time
from email.message import Message
from email.utils import mktime_tz, parsedate_tz

_UNSTATED_WAIT_S = 60
_NAMES_A_LIMIT = re.compile(r"rate limit|abuse detection", re.IGNORECASE)


def seconds_to_wait(status: int, headers: Message, complaint: str, retries: int) -> int | None:
    """None if the answer is no rate limit. A 403 can be one, or a missing permission."""
    if status not in (403, 429):
        return None
    stated = []
    if (retry_after := _number(headers, "Retry-After")) is not None:
        stated.append(retry_after)
    family = "RateLimit" if "RateLimit-Remaining" in headers else "X-RateLimit"  # GitLab, GitHub
    used_up = _number(headers, f"{family}-Remaining") == 0
    if used_up and (reset := _number(headers, f"{family}-Reset")) is not None:
        stated.append(reset - _now(headers) + 1)
    if stated:
        return max(*stated, 1)
    if status == 429 or used_up or _NAMES_A_LIMIT.search(complaint):
        return _UNSTATED_WAIT_S << retries
    return None


def _number(headers: Message, name: str) -> int | None:
    value = str(headers.get(name, "")).strip()
    return int(value) if re.fullmatch(r"[0-9]{1,12}", value) else None


def _now(headers: Message) -> int:
    """By the server's clock, which is the one that ends the limit."""
    date = parsedate_tz(str(headers.get("Date", "")))
    return mktime_tz(date) if date else int(time.time())
