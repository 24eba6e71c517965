"""Which pnpm a project uses. Versions 9 to 12 write one lockfile format, but read other files."""

import re
from collections.abc import Iterator
from contextlib import suppress

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_pnpm import settings
from codegenie_pnpm.document import LOCKFILE, format_version

PINNED = {7: "7.33.7", 8: "8.15.9", 9: "9.15.9", 10: "10.34.10", 11: "11.29.1", 12: "12.30.1"}
_LOCKED = re.compile(r"packageManagerDependencies:\n(?:      .*\n)*?      pnpm:\n.*\n.*: (\S+)\n")
# From version 10, these hashes are SHA-256.
_HASHES_OF_9 = re.compile(r"^( +hash: [a-z2-7]{26}|packageExtensionsChecksum: \w{32})$", re.M)
_PATCHES_OF_11 = re.compile(r"^patchedDependencies:\n  \S.*: \w{64}$", re.M)
_UP_TO_10 = re.compile(
    r"(only|never|ignored)BuiltDependencies(File)?|useNodeVersion|managePackageManagerVersions"
    r"|node-linker|shamefully-hoist|(public-)?hoist-pattern(\[\])?|auto-install-peers"
    r"|strict-peer-dependencies|(shared|link)-workspace-\w+"
)
# The last releases of 10 know allowBuilds too, but only 11 has no other way.
_FROM_11 = re.compile(
    r"allowBuilds|pmOnFail|runtimeOnFail|audit|update|namedRegistries|trustLockfile"
    r"|minimumReleaseAge(Strict|IgnoreMissingTime)"
)
_TOOL_FILES = re.compile(r"\.tool-versions|\.?mise\.toml|\.github/workflows/[^/]+\.ya?ml")
_IN_TOOL_FILE = re.compile(
    r"""(?:^pnpm[ =]+|pnpm/action-setup@.*\n(?:[^-\n]*\n){1,4}? +version: *)["']?(\d\d?)\b""", re.M
)


def wanted_version(snapshot: Snapshot) -> str:
    """Raises StepFailed if `packageManager` names pnpm without an exact version."""
    return ext.declared_version(snapshot, "pnpm") or _likeliest(snapshot)


def wanted_major(snapshot: Snapshot) -> int:
    with suppress(ext.StepFailed):
        return major(wanted_version(snapshot))
    return major(_likeliest(snapshot))


def may_be_11(snapshot: Snapshot) -> bool:
    """Whether nothing rules out pnpm 11 and later."""
    declared = ext.declared_version(snapshot, "pnpm")
    return major(declared) >= 11 if declared else max(map(major, _possible(snapshot))) >= 11


def major(version: str) -> int:
    return ext.version_key(version)[0]


def _likeliest(snapshot: Snapshot) -> str:
    return _possible(snapshot)[0]


def _possible(snapshot: Snapshot) -> list[str]:
    """The likeliest first. Each sign narrows the choice, unless a stronger one contradicts it."""
    text = snapshot.text(LOCKFILE) if LOCKFILE in snapshot else ""
    asked = _asked_for(snapshot)
    locked = _LOCKED.findall(text.rpartition("\n---\n")[0] + "\n")
    for exact in (asked, *locked):
        if re.fullmatch(ext.EXACT_VERSION, exact) and ext.satisfies(exact, asked):
            return [exact]
    majors = {5: [7], 6: [8, 9]}.get(format_version(text) or 9, [10, 9, 11, 12])
    versions = [PINNED[number] for number in majors]
    for sign in (asked, *_signs(snapshot, text)):
        versions = [version for version in versions if ext.satisfies(version, sign)] or versions
    return versions


def _asked_for(snapshot: Snapshot) -> str:
    manifest = ext.read_manifest(snapshot)
    named = ext.table(manifest.data, "devEngines").get("packageManager")
    for engine in map(ext.table, named if isinstance(named, list) else [named]):
        if engine.get("name") == "pnpm" and engine.get("version"):
            return str(engine["version"]).partition("+")[0]
    return (manifest.strings("engines") | manifest.strings("volta")).get("pnpm", "*")


def _signs(snapshot: Snapshot, lockfile: str) -> Iterator[str]:
    """Ranges of versions, the surest first."""
    if lockfile.startswith("---") or _PATCHES_OF_11.search(lockfile):
        yield ">=11"
    if _HASHES_OF_9.search(lockfile):
        yield "9"
    for path in filter(_TOOL_FILES.fullmatch, snapshot.paths):
        yield from _IN_TOOL_FILE.findall(snapshot.text_or_none(path) or "")
    keys = [*settings.workspace_file(snapshot), *ext.npmrc.committed(snapshot)]
    resolutions = ext.read_manifest(snapshot).strings("resolutions")
    if settings.in_manifest(snapshot) or resolutions or any(map(_UP_TO_10.fullmatch, keys)):
        yield "<11"
    if any(map(_FROM_11.fullmatch, keys)):
        yield ">=11"
