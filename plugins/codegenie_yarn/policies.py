"""Berry's rules on how old a release must be, and on what its audit leaves out."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from codegenie import CodegenieError, Snapshot
from codegenie.ext import Exemption, one_line
from codegenie_node import ext
from codegenie_yarn import settings
from codegenie_yarn.lockfile import LOCKFILE, berry_version
from codegenie_yarn.version import choose_version

_GATE, _APPROVED = "npmMinimalAgeGate", "npmPreapprovedPackages"
_DURATION = re.compile(r"(\d*\.?\d+)(ms|s|m|h|d|w)?")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_FIRST_GATED_LOCKFILE = 10
"""For a project with an older lockfile, Yarn turns its default off."""


def age_settings(base: Snapshot) -> settings.Settings:
    """The rule for the project as a whole, in Yarn's words."""
    own = settings.effective(base)
    found = {key: own[key] for key in (_GATE, _APPROVED) if key in own}
    if _GATE in found:
        found[_GATE] = ext.expanded(str(found[_GATE])) or found[_GATE]
    return found


def release_age(tools: ext.Tools) -> ext.ReleaseAge | None:
    base = tools.base
    version = choose_version(base).partition("-")[0]
    if ext.satisfies(version, "<4.10"):
        return None
    own = age_settings(base)
    written_by = berry_version(base.text_or_none(LOCKFILE) or "") or _FIRST_GATED_LOCKFILE
    by_default = ext.satisfies(version, ">=4.15") and written_by >= _FIRST_GATED_LOCKFILE
    general = _seconds(own.get(_GATE, "1d" if by_default else "0"))
    scopes = ext.table(settings.effective(base), "npmScopes")
    gates = {f"@{s}": _seconds(scopes[s][_GATE]) for s in scopes if _GATE in ext.table(scopes, s)}
    approved = [ext.split_name(entry) for entry in settings.strings(own.get(_APPROVED))]

    def exempts(name: str, version: str) -> bool:
        return not gates.get(name.partition("/")[0], general) or any(
            _matches(name, glob) and (not wanted or ext.satisfies(version, wanted))
            for glob, wanted in approved
        )

    # There is room for one age only, so the longest stands for all that have one.
    seconds = max([general, *gates.values()])
    named = f"{_GATE} in {settings.BERRY}" if _GATE in own or gates else f"Yarn's default {_GATE}"
    return ext.ReleaseAge(seconds=seconds, setting=named, exempts=exempts) if seconds else None


def audit_exemptions(snapshot: Snapshot) -> Iterator[Exemption]:
    own = settings.inherited(snapshot)
    for glob in settings.strings(own.get(key := "npmAuditIgnoreAdvisories")):
        yield Exemption(setting=f"{key} in {settings.BERRY}", advisory=glob)
    for glob in settings.strings(own.get(key := "npmAuditExcludePackages")):
        # To Yarn a single star stops at a scope's slash, and in an exemption it would not.
        narrow = f"[!@]{glob}" if glob.startswith("*") and "**" not in glob else glob
        yield Exemption(setting=f"{key} in {settings.BERRY}", package=narrow)


def _matches(name: str, glob: str) -> bool:
    return fnmatchcase(name, glob) and ("**" in glob or name.count("/") == glob.count("/"))


def _seconds(value: object) -> float:
    if match := _DURATION.fullmatch(str(value)):
        return float(match[1]) * _SECONDS[match[2] or "m"]
    raise CodegenieError(
        f"{_GATE} in Yarn's settings is not a duration: {one_line(str(value), 60)}",
        'Give it in minutes, or with a unit, as in "3d".',
    )
