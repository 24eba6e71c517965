"""pnpm behind the Node plugin's seam."""

import re

from codegenie_node.ext import PackageManager
from codegenie_pnpm import builds, connection, download, offline, policies, settings
from codegenie_pnpm.lockfile import read_lockfile
from codegenie_pnpm.release import toolchain
from codegenie_pnpm.sync import mismatches

PNPM = PackageManager(
    name="pnpm",
    project_faults=re.compile(
        r"ERR_PNPM_(OUTDATED_LOCKFILE|\w*LOCKFILE_\w+|BROKEN_LOCKFILE|NO_MATCHING_VERSION\w*"
        r"|FETCH_404|TARBALL_INTEGRITY|UNSUPPORTED_(ENGINE|PLATFORM)|\w*PATCH\w*|CATALOG_\w+"
        r"|WORKSPACE_PKG_NOT_FOUND|LINKED_PKG_DIR_NOT_FOUND|PEER_DEP_ISSUES|INVALID_\w+"
        r"|UNEXPECTED_PKG_CONTENT_IN_STORE|SPEC_NOT_SUPPORTED\w+)\b"
    ),
    editor="codegenie_pnpm.upgrade:PnpmEditor",
    lockfiles=settings.lockfiles,
    parse_lockfile=read_lockfile,
    mismatches=mismatches,
    toolchain=toolchain,
    download_inputs=download.inputs,
    download=download.install,
    resolve=download.resolve,
    can_resolve=lambda snapshot: not settings.has_several_lockfiles(snapshot),
    relocate=offline.relocate,
    relink=offline.relink,
    dependency_scripts=builds.dependency_scripts,
    trusted_settings=offline.trusted_settings,
    connection=connection.connection,
    release_age=policies.release_age,
    audit_exemptions=policies.audit_exemptions,
)
