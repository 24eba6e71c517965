"""A dependency or a workspace newly lies outside the repository."""

import re

from codegenie_node.lockfile_rules.comparison import Comparison, Fault, Faults, LockSide
from codegenie_node.lockfile_rules.declared import declared_specs
from codegenie_node.project.formats import key_line
from codegenie_node.project.manifest import MANIFEST, PNPM_WORKSPACE, workspace_patterns

_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:")


def check(change: Comparison) -> Faults:
    base, head = change.base, change.head
    known = {declared.local_path for declared in declared_specs(base)}
    known |= {package.resolved for package in base.packages}
    for declared in declared_specs(head):
        path = declared.local_path
        if path and path not in known and _escapes(head, path):
            known.add(path)
            yield declared.fault(head, f"now comes from {path}, outside the repository")
    for package in change.new_packages:
        path = package.resolved if package.source in ("link", "tarball") else None
        if path and path not in known and _escapes(head, path):
            yield change.fault(package, f"now comes from {path}, outside the repository")
    for pattern in sorted(_patterns(head) - _patterns(base)):
        if _escapes(head, pattern):
            file = PNPM_WORKSPACE if PNPM_WORKSPACE in head.snapshot else MANIFEST
            line = key_line(head.snapshot.text(file), "workspaces", "packages")
            yield Fault(f"The workspaces {pattern} are outside the repository.", file, line)


def _patterns(side: LockSide) -> set[str]:
    return set(workspace_patterns(side.snapshot, side.manifests[0]) if side.manifests else ())


def _escapes(side: LockSide, path: str) -> bool:
    path = path.replace("\\", "/")
    return bool(_ABSOLUTE.match(path)) or side.snapshot.repository_path(path).split("/")[0] == ".."
