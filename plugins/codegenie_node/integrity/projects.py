"""Which tsconfig files a project's type check goes by."""

import posixpath
import re

from codegenie_node.integrity.patch import Patch
from codegenie_node.integrity.side import SourceSide
from codegenie_node.integrity.steps import steps
from codegenie_node.project.files import own_files
from codegenie_node.project.paths import join
from codegenie_node.project.tsconfig.choose import choose_projects
from codegenie_node.project.walk import reach


def active_configs(side: SourceSide) -> list[str]:
    """Those of the root and the workspaces, those that are named, and all that they refer to."""
    starts = []
    for manifest in side.manifests.values():
        starts += [join(manifest.folder, name) for name in ("tsconfig.json", "jsconfig.json")]
        for step in (s for name in manifest.scripts for s in steps(side, manifest, name)):
            named = [join(manifest.folder, arg) for arg in step.args if step.checks_types]
            starts += [path for n in named for path in (n, join(n, "tsconfig.json"))]
    if not any(path in side.configs for path in starts):
        starts = [path for path in side.configs if posixpath.basename(path) == "tsconfig.json"]
    starts += side.chosen
    found = reach(starts, lambda p: side.configs[p].references if p in side.configs else ())
    return sorted(found & side.configs.keys())


def judged_configs(side: SourceSide) -> list[str]:
    """Those, and all others that the gate's own type check would run."""
    chosen = choose_projects(
        own_files(side.snapshot), side.read_config, components=lambda _: side.checked_extensions
    )
    paths = {project.config.path for project in chosen} & side.configs.keys()
    return sorted(paths.union(active_configs(side)))


def may_change_checking(patch: Patch) -> bool:
    return patch.moves_files or patch.touches(".json", "pnpm-workspace.yaml")


def typescript_major(side: SourceSide) -> int:
    """The lowest that any manifest allows, or 5 if none says."""
    specs = sorted(side.dependencies.get("typescript", ()))
    versions = [version for spec in specs if (version := lowest_version(spec))]
    return min(versions)[0] if versions else 5


def lowest_version(spec: str) -> tuple[int, int] | None:
    match = re.match(r"(?:npm:.+@)?[\^~>=v ]*(\d{1,9})(?:\.(\d{1,9}))?", spec)
    return (int(match[1]), int(match[2] or 0)) if match else None
