"""Yarn behind the Node plugin's seam."""

import re

from codegenie_node.ext import PackageManager
from codegenie_yarn import committed, connection, download, offline, policies
from codegenie_yarn.reading import read_lockfile
from codegenie_yarn.release import toolchain
from codegenie_yarn.sync import mismatches
from codegenie_yarn.version import uses_berry

YARN = PackageManager(
    name="yarn",
    project_faults=re.compile(
        r"lockfile needs to be updated|Integrity check failed|Hashes don't match|Found incompatible"
        r"|Couldn't find any versions|Request failed \W*404|Response Code: 404"
        r"|refers to a non-exist|YN00(18|28|82)\b|Workspace not found|are quarantined"
        r"|YN0066(?!.*builtin<)"  # one of Yarn's own patches that doesn't apply is only a warning
    ),
    editor="codegenie_yarn.upgrade:YarnEditor",
    parse_lockfile=read_lockfile,
    mismatches=mismatches,
    toolchain=toolchain,
    download_inputs=download.inputs,
    hashes_folders=uses_berry,
    download=download.install,
    resolve=download.resolve,
    relocate=offline.private_lockfile,
    check_committed=committed.check,
    dependency_scripts=offline.dependency_scripts,
    trusted_settings=offline.trusted_settings,
    connection=connection.as_npm,
    release_age=policies.release_age,
    audit_exemptions=policies.audit_exemptions,
)
