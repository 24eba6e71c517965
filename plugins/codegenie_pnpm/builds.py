"""Which dependencies' install scripts pnpm would run, and when it would refuse to install."""

from collections.abc import Iterator
from typing import Any

from codegenie.ext import one_line
from codegenie_node import ext
from codegenie_pnpm import settings
from codegenie_pnpm.version import major

_REFUSE = ("node", "--eval", "console.error(process.argv[1]); process.exitCode = 1", "--")


def dependency_scripts(downloaded: ext.Downloaded) -> list[list[str]]:
    snapshot, version = downloaded.snapshot, major(downloaded.toolchain.manager_version)
    chosen = settings.effective(snapshot, version)
    in_npmrc = ext.npmrc.committed(snapshot).get("strict-dep-builds") == ["true"]
    if version >= 10 and chosen.get("strictDepBuilds", version >= 11 or in_npmrc) is True:
        pending = sorted(set(_pending(downloaded)))
        if undecided := [p for p in pending if decision(chosen, version, *p) is None]:
            return [[*_REFUSE, _refusal(undecided, version)]]
    return ext.install_commands(downloaded, lambda *p: decision(chosen, version, *p) is True)


def decision(chosen: dict[str, Any], major: int, name: str, version: str) -> bool | None:
    """Whether the package may run its scripts. None if the settings don't say."""

    def among(selectors: object) -> bool:
        pairs = map(ext.split_name, map(str, selectors)) if isinstance(selectors, list) else ()
        # A selector with a colon names a git or tarball source, and no versions.
        ranges = (versions for other, versions in pairs if other == name)
        return any(not r or ":" in r or ext.satisfies(version, r) for r in ranges)

    builds = ext.table(chosen, "allowBuilds")
    if chosen.get("dangerouslyAllowAllBuilds") is True:
        return True
    for answer in (False, True):
        if among([key for key in builds if builds[key] is answer]):
            return answer
    if major >= 11:
        return None
    if among(chosen.get("onlyBuiltDependencies")):
        return True
    if among(chosen.get("ignoredBuiltDependencies")) or among(chosen.get("neverBuiltDependencies")):
        return False
    by_default = major < 10 or "neverBuiltDependencies" in chosen
    return True if by_default and "onlyBuiltDependencies" not in chosen else None


def _pending(downloaded: ext.Downloaded) -> Iterator[tuple[str, str]]:
    """The packages that pnpm found scripts in, when it downloaded them without running any."""
    for folder in downloaded.folders:
        record = downloaded.project / folder / "node_modules/.modules.yaml"
        if record.is_file():
            keys = ext.parse_yaml_mapping(record.read_text(), record.name).get("pendingBuilds")
            releases = (ext.split_name(key.partition("(")[0]) for key in keys or ())
            yield from (release for release in releases if release[1])


def _refusal(packages: list[tuple[str, str]], major: int) -> str:
    names = one_line(", ".join(map("@".join, packages)), 1000)
    lists = "allowBuilds" if major >= 11 else "onlyBuiltDependencies or ignoredBuiltDependencies"
    return (
        f"Under strictDepBuilds, pnpm {major} refuses build scripts that nobody has approved or "
        f"denied: {names}. List each in {lists}, or run `pnpm approve-builds`. "
        "If the project uses another pnpm, name that in packageManager."
    )
