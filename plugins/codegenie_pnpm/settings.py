"""pnpm's settings in pnpm-workspace.yaml and package.json, and which of them a patch may change."""

import posixpath
import re
from typing import Any

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_pnpm.document import LOCKFILE

_LAYOUT = re.compile(
    r"packages|catalogs?|catalogMode|overrides|packageExtensions|patchedDependencies|nodeLinker"
    r"|peerDependencyRules|allowedDeprecatedVersions|allow(NonApplied|Unused)Patches|dedupe\w+"
    r"|ignoredOptionalDependencies|supportedArchitectures|shamefullyHoist|hoist(ingLimits)?"
    r"|(publicHoist|hoist)Pattern|(hoist|link|prefer|inject)WorkspacePackages|autoInstallPeers"
    r"|strictPeerDependencies|resolvePeersFromWorkspaceRoot|excludeLinksFromLockfile|save\w+"
    r"|peersSuffixMaxLength|resolutionMode|engineStrict|ignoreWorkspaceRootCheck"
    r"|sharedWorkspaceLockfile"
    # These choose among install scripts, which run offline in any case.
    r"|(only|never|ignored)BuiltDependencies|allowBuilds|dangerouslyAllowAllBuilds"
)
_NUMBER = re.compile(r"-?[0-9]{1,15}")
# These reach for the network, or start an install, before a script runs.
_NOT_FOR_SCRIPTS = re.compile(
    r"configDependencies|verifyDepsBeforeRun|managePackageManagerVersions|packageManagerStrict\w*"
    r"|pmOnFail|runtimeOnFail|useNodeVersion|executionEnv|(global|ignore)?[pP]npmfile"
    r"|(namedR|r)egistr(y|ies)|\w*[pP]roxy|(.*:)?_\w+|//.*"
)


def workspace_file(snapshot: Snapshot, path: str = ext.PNPM_WORKSPACE) -> dict[str, Any]:
    settings = ext.parse_settings(snapshot.text(path), path) if path in snapshot else {}
    return {k: int(v) if _NUMBER.fullmatch(str(v)) else v for k, v in settings.items()}


_FILTER = ext.SettingsFilter(
    read=workspace_file, layout_keys=_LAYOUT, withheld_keys=_NOT_FOR_SCRIPTS
)
layout, for_scripts = _FILTER.layout, _FILTER.for_scripts


def in_manifest(snapshot: Snapshot) -> dict[str, Any]:
    """pnpm 10 and earlier read these."""
    return ext.table(ext.read_manifest(snapshot).data, "pnpm")


def effective(snapshot: Snapshot, major: int) -> dict[str, Any]:
    """Those that this version of pnpm reads. pnpm-workspace.yaml wins."""
    return (in_manifest(snapshot) if major < 11 else {}) | workspace_file(snapshot)


def has_several_lockfiles(snapshot: Snapshot) -> bool:
    in_npmrc = ext.npmrc.committed(snapshot).get("shared-workspace-lockfile") != ["false"]
    shared = workspace_file(snapshot).get("sharedWorkspaceLockfile", in_npmrc)
    return shared is False and len(ext.manifests(snapshot)) > 1


def lockfiles(snapshot: Snapshot) -> list[str]:
    """The root's, then those of the workspaces if each has its own."""
    members = ext.manifests(snapshot)[1:] if has_several_lockfiles(snapshot) else ()
    paths = (LOCKFILE, *(posixpath.join(member.folder, LOCKFILE) for member in members))
    return [path for path in paths if path in snapshot]
