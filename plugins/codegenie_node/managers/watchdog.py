"""Giving up on a registry that never answers, or that the settings don't really name."""

import json
import math
import re
from pathlib import Path

from codegenie import Completed
from codegenie_node.managers import unheeded
from codegenie_node.project import npmrc

SCRIPT = Path(__file__).resolve().with_name("watchdog.cjs")
_GAVE_UP = re.compile(r"(?m)^Gave up on (https?://\S+)$")
_PATIENCE_S = 60


def environment(connection: npmrc.Entries, at_most_s: int = 0) -> dict[str, str]:
    seconds = str(min(filter(None, (_patience_s(connection), at_most_s)), default=0))
    return {
        "NODE_OPTIONS": f"--require {json.dumps(str(SCRIPT), ensure_ascii=False)}",
        "CODEGENIE_SILENCE_S": seconds,
        "CODEGENIE_UNUSABLE_HOST": npmrc.UNUSABLE_HOST,
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": seconds,
    }


def complaint(done: Completed, connection: npmrc.Entries) -> tuple[str, str] | None:
    """What happened and what to do, if a run ended for one of these two reasons."""
    if done.ok:
        return None
    if npmrc.UNUSABLE_HOST in done.output:
        keys = " and ".join(key for key, urls in connection.items() if urls == npmrc.UNUSABLE)
        if not keys:
            return unheeded.why_blocked(connection)
        return (
            f"the setting {keys} names no registry that can be used",
            "Give it an http or https URL, in your own settings or in a committed file, "
            "and set each variable that it names. No other registry was asked in its place.",
        )
    if found := _GAVE_UP.search(done.output):
        return (
            f"the registry {found[1]} sent nothing for {_patience_s(connection)} s",
            "If it is only slow, set npm's fetch-timeout to more milliseconds.",
        )
    return None


def _patience_s(connection: npmrc.Entries) -> int:
    """0 is without end, as for npm."""
    given = connection.get("fetch-timeout", [""])[-1]
    return math.ceil(int(given) / 1000) if given.isdecimal() else _PATIENCE_S
