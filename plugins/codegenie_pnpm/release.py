"""Which release of pnpm installs a project."""

import re

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_pnpm.document import LOCKFILE, format_version

PINNED = {7: "7.33.7", 8: "8.15.9", 9: "9.15.9", 10: "10.34.10", 12: "12.30.1"}
# From version 10, these hashes are SHA-256.
_HASHES_OF_9 = re.compile(r"^( +hash: [a-z2-7]{26}|packageExtensionsChecksum: \w{32})$", re.M)
_NO_SWITCH_OR_INSTALL = {
    "manage_package_manager_versions": "false",
    "package_manager_strict": "false",
    "package_manager_strict_version": "false",
    "verify_deps_before_run": "false",
    "ignore_pnpmfile": "true",
    "update_notifier": "false",
}


def toolchain(snapshot: Snapshot, tools: ext.Tools) -> ext.Toolchain:
    version = choose_version(snapshot, tools.node.version)
    suffix, options = "cjs", _NO_SWITCH_OR_INSTALL
    if major(version) >= 11:
        # In version 12, the script starts a native program from a package beside it.
        suffix, options = "mjs", options | {"pm_on_fail": "ignore"}
    scripts = {name: f"bin/{name}.{suffix}" for name in ("pnpm", "pnpx")}
    return ext.release_toolchain(tools, "pnpm", version, scripts, as_variables(options, version))


def as_variables(options: dict[str, str], version: str) -> dict[str, str]:
    prefix = "pnpm" if major(version) >= 11 else "npm"
    return {f"{prefix}_config_{key}": value for key, value in options.items()}


def choose_version(snapshot: Snapshot, node: str) -> str:
    """What the project asks for; where that can't run on `node`, its nearest successor."""
    version = ext.declared_version(snapshot, "pnpm") or _default(snapshot)
    if major(version) == 11 and not ext.satisfies(node, ">=22.13"):
        return PINNED[12]
    # On Node 20 and later, every request of these fails with ERR_INVALID_THIS.
    if ext.satisfies(version, "<7.33 || >=8 <8.4"):
        return PINNED[max(major(version), 7)]
    return version


def major(version: str) -> int:
    return ext.version_key(version)[0]


def _default(snapshot: Snapshot) -> str:
    manifest = ext.read_manifest(snapshot)
    text = snapshot.text(LOCKFILE) if LOCKFILE in snapshot else ""
    declared = ext.table(manifest.data, "devEngines", "packageManager")
    wanted = str(declared.get("version", "")) if declared.get("name") == "pnpm" else ""
    wanted = wanted or manifest.strings("engines").get("pnpm", "*")
    if re.fullmatch(ext.EXACT_VERSION, wanted):
        return wanted
    majors = {5: [7], 6: [8, 9]}.get(format_version(text) or 9, [10, 9, 12])
    if text.startswith("---"):
        majors = [12]
    elif _HASHES_OF_9.search(text) and majors[0] == 10:
        majors = [9]
    fitting = (PINNED[number] for number in majors if ext.satisfies(PINNED[number], wanted))
    return next(fitting, PINNED[majors[-1]])
