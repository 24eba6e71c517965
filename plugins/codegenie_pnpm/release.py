"""Which release of pnpm installs a project."""

from dataclasses import replace

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_pnpm.version import PINNED, major, wanted_version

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
    release = ("pnpm", version, scripts, as_variables(options, version))
    try:
        return ext.release_toolchain(tools, *release)
    except ext.StepFailed as failure:
        is_npms = tools.connection.get("registry") == tools.npm_connection.get("registry")
        if is_npms or failure.reason != "no_tool":
            raise
    # A registry that only pnpm's settings name need not have pnpm itself.
    return ext.release_toolchain(replace(tools, manager_connection=lambda _: {}), *release)


def as_variables(options: dict[str, str], version: str) -> dict[str, str]:
    prefix = "pnpm" if major(version) >= 11 else "npm"
    return {f"{prefix}_config_{key}": value for key, value in options.items()}


def choose_version(snapshot: Snapshot, node: str) -> str:
    """What the project asks for; where that can't run on `node`, its nearest successor."""
    version = wanted_version(snapshot)
    if major(version) == 11 and not ext.satisfies(node, ">=22.13"):
        return PINNED[12]
    # On Node 20 and later, every request of these fails with ERR_INVALID_THIS.
    if ext.satisfies(version, "<7.33 || >=8 <8.4"):
        return PINNED[max(major(version), 7)]
    return version
