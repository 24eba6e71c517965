"""A dependency newly comes from git or a tarball, which no registry and no advisory covers."""

import re
from collections.abc import Iterator

from codegenie_node.lockfile_rules.comparison import Comparison, Faults, LockSide
from codegenie_node.lockfile_rules.declared import Declared, declared_specs
from codegenie_node.project.spec import git_repository, parse_spec

_RELEASE = re.compile(r"\d+(\.\d+){2}|\b[0-9a-f]{7,64}\b")
_WORDS = {"git": "git", "tarball": "a tarball", "unknown": "a script"}


def check(change: Comparison) -> Faults:
    known = {_origin(d.name, d.spec.kind, d.spec.target) for d in _foreign(change.base)}
    reported = set()
    for declared in _foreign(change.head):
        kind, target = declared.spec.kind, declared.spec.target
        if _origin(declared.name, kind, target) not in known:
            reported.add(declared.name)
            yield declared.fault(change.head, f"now comes from {_WORDS[kind]}: {target}")
    known |= {_origin(p.name, p.source, p.resolved or "") for p in change.base.packages}
    for package in change.new_packages:
        source, url = package.source, package.resolved or ""
        if package.name in reported or _origin(package.name, source, url) in known:
            continue
        if source in _WORDS:
            yield change.fault(package, f"now comes from {_WORDS[source]}: {url}")
        elif source == "link" and not _is_asked_for(change.head, package.name, url):
            yield change.fault(package, f"now comes from the folder {url}, which no manifest names")


def _foreign(side: LockSide) -> Iterator[Declared]:
    for declared in declared_specs(side):
        if declared.spec.kind in ("git", "tarball") or declared.spec.target.startswith("exec:"):
            yield declared


def _origin(name: str, kind: str, target: str) -> tuple[str, ...]:
    """The same for a later commit of one repository, and for a later release at one address."""
    if kind == "git":
        return name, kind, git_repository(target)
    *host, path = target.partition("#")[0].split("/", 3)
    *folders, file = path.split("/")
    # The first folders often name an owner, whose name may look like a commit.
    return name, kind, *host, *folders[:1], *(_RELEASE.sub("", p) for p in [*folders[1:], file])


def _is_asked_for(side: LockSide, name: str, folder: str) -> bool:
    specs = (edge.spec for edge, p in side.edges() if (p.name, p.resolved) == (name, folder))
    return (
        folder in (".", *(manifest.folder for manifest in side.manifests))
        or any(not parse_spec(spec).from_registry for spec in specs)
        or any(declared.local_path == folder for declared in declared_specs(side))
    )
