"""yarn.lock as a graph, for Yarn 1 and Berry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from codegenie_node.ext import EdgeKind, LockedPackage, Lockfile, Manifest
from codegenie_yarn.entries import YarnEntry


@dataclass(frozen=True, kw_only=True)
class YarnLockfile(Lockfile):
    berry: bool
    entries: Sequence[tuple[YarnEntry, LockedPackage]]
    """What the file says, each record with the package that it stands for."""
    recorded: Mapping[str, YarnEntry]
    """Berry's record of each workspace, by folder."""


def declared(manifest: Manifest, *, berry: bool) -> dict[str, tuple[str, EdgeKind]]:
    """What Yarn installs for a manifest. Of two ranges for one name, Berry takes the dev one."""
    sections: tuple[tuple[str, EdgeKind], ...] = (
        ("devDependencies", "dev"),
        ("dependencies", "prod"),
        ("optionalDependencies", "optional"),
    )
    preferred = manifest.strings("devDependencies") if berry else {}
    return {
        name: (preferred.get(name, spec), kind)
        for section, kind in sections
        for name, spec in manifest.strings(section).items()
        if name != "//"
    }
