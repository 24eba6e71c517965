"""The policies in npm's settings. They are the user's and the base's, never the patch's."""

import math
import time
from datetime import UTC, datetime

from codegenie import CodegenieError
from codegenie.ext import one_line
from codegenie_node import ext

_SCRIPT_KEYS = ("allow-scripts", "strict-allow-scripts", "dangerously-allow-all-scripts")
_AGE, _EXCLUDE = "min-release-age", "min-release-age-exclude"
_DAY_S = 86_400


def script_policy(tools: ext.Tools) -> str:
    """The user's say in whose scripts run, as a settings file. npm finds the project's itself."""
    own = ext.npmrc.filled_in(tools.own_settings)
    return ext.npmrc.format_npmrc({k: own[k] for k in own if k.removesuffix("[]") in _SCRIPT_KEYS})


def release_age(tools: ext.Tools) -> ext.ReleaseAge | None:
    sources = {
        "your environment": ext.npmrc.from_variables(),
        ext.npmrc.NPMRC: ext.npmrc.filled_in(ext.npmrc.committed(tools.base)),
        "your npm settings": ext.npmrc.filled_in(tools.own_settings),
    }
    lists = (s.get(f"{_EXCLUDE}[]") or s.get(_EXCLUDE) for s in sources.values())
    patterns = [part.strip() for part in ",".join(next(filter(None, lists), [])).split(",")]
    globs = [pattern for pattern in patterns if pattern and not pattern.startswith("!")]
    for place, entries in sources.items():
        for key in ("before", _AGE):
            if (value := entries.get(key, [""])[0]) in ("", "null"):
                continue
            setting = f"{key} in {place}"
            seconds = _seconds(key, value, setting)
            rule = ext.ReleaseAge(
                seconds=seconds,
                setting=setting,
                exempts=lambda name, _: ext.is_workspace(name, globs),
            )
            return rule if seconds > 0 else None
    return None


def _seconds(key: str, value: str, setting: str) -> float:
    try:
        if key == _AGE:
            return math.ceil(float(value) * _DAY_S)
        moment = datetime.fromisoformat(value)
        return time.time() - moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        form = "a number of days" if key == _AGE else "a date such as 2026-01-31"
        message = f"Can't read {setting}: {one_line(value, 40)}."
        raise CodegenieError(message, f"Write {form}.") from None
