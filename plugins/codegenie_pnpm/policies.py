"""What a project has told pnpm about young releases, and about advisories."""

import json
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from codegenie import CodegenieError, Snapshot
from codegenie.ext import Exemption, one_line
from codegenie_node import ext
from codegenie_pnpm import settings, user
from codegenie_pnpm.version import wanted_major

_AGE, _EXCLUDE = "minimumReleaseAge", "minimumReleaseAgeExclude"
_MINUTES_FROM_11 = 24 * 60


def release_age(tools: ext.Tools) -> ext.ReleaseAge | None:
    found = {key: (value, place) for place, layer in _layers(tools) for key, value in layer.items()}
    if _AGE not in found:
        return None
    minutes, place = found[_AGE]
    try:
        seconds = float(str(minutes)) * 60
    except ValueError:
        message = f"{_AGE} {place} is {one_line(str(minutes), 40)}, which is no number."
        raise CodegenieError(message, "Give it in minutes.") from None
    patterns = _texts(found.get(_EXCLUDE, ([],))[0])
    return ext.ReleaseAge(
        seconds=seconds,
        setting=f"{_AGE} {place}",
        exempts=lambda name, version: any(_covers(p, name, version) for p in patterns),
    )


def audit_exemptions(snapshot: Snapshot) -> Iterator[Exemption]:
    """Only from the lists that the project's pnpm reads."""
    major = wanted_major(snapshot)
    chosen = settings.effective(snapshot, major)
    table, keys = "auditConfig", ["ignoreGhsas", *(["ignoreCves"] if major < 11 else [])]
    if major >= 11 and "ignore" in ext.table(chosen, "audit"):
        table, keys = "audit", ["ignore"]
    path = ext.PNPM_WORKSPACE if table in settings.workspace_file(snapshot) else ext.MANIFEST
    for key in keys:
        for advisory in _texts(ext.table(chosen, table).get(key)):
            if advisory.replace("-", "").isalnum():  # to pnpm, a `*` is no wildcard
                yield Exemption(setting=f"{table}.{key} in {path}", advisory=advisory)


def _layers(tools: ext.Tools) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each place with its settings. A later one wins."""
    modern = wanted_major(tools.base) >= 11
    if modern:
        yield "as pnpm sets it by default", {_AGE: _MINUTES_FROM_11}
    yield f"in pnpm's global {user.GLOBAL_CONFIG}", user.global_config()
    if not modern:
        yield "in pnpm's global rc", _from_npmrc(user.global_rc("rc"))
        yield "in your npm settings", _from_npmrc(tools.own_settings)
        yield f"in {ext.npmrc.NPMRC}", _from_npmrc(ext.npmrc.committed(tools.base))
    yield f"in {ext.PNPM_WORKSPACE}", settings.workspace_file(tools.base)
    yield "in a pnpm_config_ variable", user.variables()


def _from_npmrc(entries: ext.npmrc.Entries) -> dict[str, Any]:
    return {
        user.camel_case(key.removesuffix("[]")): values if key.endswith("[]") else values[0]
        for key, values in entries.items()
    }


def _texts(value: object) -> list[str]:
    """One text stands for a list of one, and a variable holds a list as JSON."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = json.loads(value)
    items = value if isinstance(value, list) else [value]
    return [item.strip() for item in items if isinstance(item, str)]


def _covers(pattern: str, name: str, version: str) -> bool:
    names, versions = ext.split_name(pattern)
    listed = (one.strip().lstrip("=v") for one in versions.split("||"))
    return fnmatchcase(name, names) and (not versions or version in listed)
