"""The inventory of a project with no lockfile: that of a private one, placed in its manifests."""

import posixpath
from dataclasses import replace
from datetime import UTC, datetime

from codegenie import CodegenieError, Snapshot
from codegenie.ext import Dependency, Inventory, RunContext, tail
from codegenie_node.managers.inventory import NodeInventory
from codegenie_node.managers.protocol import lacks_lockfile, manager_of
from codegenie_node.managers.resolution import Resolution, resolution_of
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.formats import key_line
from codegenie_node.project.manifest import MANIFEST, SECTIONS, manifests
from codegenie_node.project.spec import parse_spec, split_name
from codegenie_node.runtime.node import tools_of


class ResolvingInventory(NodeInventory):
    def must_resolve(self, snapshot: Snapshot) -> bool:
        return lacks_lockfile(snapshot)

    def resolve(self, snapshot: Snapshot, context: RunContext) -> Inventory:
        try:
            resolution = resolution_of(snapshot, context.shared(tools_of))
        except StepFailed as failure:
            raise unresolved(snapshot, failure) from None
        inventory = self.read(snapshot.with_files(resolution.files))
        return _by_manifests(snapshot, inventory, resolution)


def unresolved(snapshot: Snapshot, failure: StepFailed) -> CodegenieError:
    remedy = "Check the network, and your settings for the registry and its credentials."
    if failure.patch_may_be_at_fault:
        remedy = f"Mend the manifest, until `{manager_of(snapshot).name} install` works."
    problem = (
        f"{snapshot.repository_path(MANIFEST)} has no lockfile, and its versions could not be "
        f"resolved: {failure.summary}.\n{tail(failure.output, 8)}"
    )
    return CodegenieError(problem.strip(), remedy)


def _by_manifests(snapshot: Snapshot, inventory: Inventory, resolution: Resolution) -> Inventory:
    """`inventory`, with no mention of the private lockfile."""
    name = snapshot.repository_path(MANIFEST)
    moment = datetime.fromtimestamp(resolution.time, UTC).strftime("%Y-%m-%d %H:%M UTC")
    note = (
        f"{name} has no lockfile, so {manager_of(snapshot).name} resolved its versions, as of "
        f"{moment}. An earlier or later install may have others."
    )
    places = _places(snapshot)

    def placed(dependency: Dependency) -> Dependency:
        direct = split_name(dependency.via[0])[0] if dependency.via else dependency.package
        path = posixpath.join(dependency.workspace, MANIFEST)
        line = places.get((path, direct))
        return replace(dependency, path=path if path in snapshot else MANIFEST, line=line)

    remedy = "Commit a lockfile, so that its versions are known."
    return replace(
        inventory,
        dependencies=tuple(map(placed, inventory.dependencies)),
        lockfile=None,
        notes=(note,),
        unchecked=tuple(replace(gap, path=name, remedy=remedy) for gap in inventory.unchecked),
    )


def _places(snapshot: Snapshot) -> dict[tuple[str, str], int | None]:
    """By a manifest's path and a package's real name, the line that asks for it."""
    places = {}
    for manifest in manifests(snapshot):
        text = snapshot.text(manifest.path)
        for section in SECTIONS:
            for name, spec in manifest.strings(section).items():
                package = parse_spec(spec).alias or name
                places[manifest.path, package] = key_line(text, section, name)
    return places
