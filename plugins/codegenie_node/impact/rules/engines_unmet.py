"""A production package no longer supports a Node that the project promises to run on."""

from collections.abc import Iterator

from codegenie.ext import one_line
from codegenie_node.impact.change import Impact
from codegenie_node.impact.environment.installed import InstalledTree, Package
from codegenie_node.impact.environment.nodes import promised, shown, versions_in
from codegenie_node.impact.environment.wording import line_with, move_of
from codegenie_node.impact.outcome import Fault, Outcome
from codegenie_node.project.manifest import Manifest, manifests
from codegenie_node.project.semver import is_range, is_version, satisfies
from codegenie_node.runtime.side import Sides
from codegenie_node.settings import NodeSettings

_VERSION_FILES = (".nvmrc", ".node-version")


def check(impact: Impact) -> Iterator[Outcome]:
    if any(moved.production for moved in impact.moves.packages):
        for manifest in manifests(impact.context.head):
            if promise := _promise(impact, manifest):
                yield from _faults(impact, manifest, *promise)


def _promise(impact: Impact, manifest: Manifest) -> tuple[str, str] | None:
    """A range of versions, and where it is from."""
    context = impact.context
    if found := promised(context.head, manifest):
        return found[1], f"engines in {found[0].path}"
    is_written = all(found.setting != "node.version" for found in context.settings.inferred)
    pins = [("node.version", context.settings[NodeSettings].version if is_written else None)]
    pins += [(path, context.head.text_or_none(path)) for path in _VERSION_FILES]
    for source, text in pins:
        pin = (text or "").strip().removeprefix("v")
        # A bare major means its latest release.
        if is_version(pin) or pin.isdecimal():
            return pin if is_version(pin) else f"{pin}.999.0", source
    return None


def _faults(impact: Impact, manifest: Manifest, wanted: str, source: str) -> Iterator[Fault]:
    context, sides = impact.context, impact.context.shared(Sides)
    suspects = [
        (package, move)
        for package in sides.head.once(InstalledTree).production(manifest.folder)
        if _needs(package) and (move := move_of(impact.moves, package))
        if not all(satisfies(v, _needs(package)) for v in versions_in(wanted))
    ]
    base = sides.base.once(InstalledTree) if suspects else None
    if base is None or manifest.folder not in base.workspaces:
        return
    # A Node that some package of the base already rules out was no more than a stale promise.
    working = versions_in(wanted, filter(None, map(_needs, base.production(manifest.folder))))
    for package, move in sorted(suspects, key=lambda s: s[0].name not in manifest.dependencies):
        if lost := [version for version in working if not satisfies(version, _needs(package))]:
            what = (
                f"it needs Node {one_line(_needs(package), 80)}. The project allows "
                f"{shown(lost[0])} ({source}), which all of the base's packages support"
            )
            line = line_with(context.head, manifest.path, package.name, "node")
            yield Fault(f"{move}: {what}", manifest.path, line)
            working = [version for version in working if version not in lost]


def _needs(package: Package) -> str:
    range_ = package.manifest.strings("engines").get("node", "")
    return range_ if is_range(range_) else ""
