"""Refusing a download that would ask for a package in another registry than its own."""

from collections.abc import Iterator
from contextlib import suppress

from codegenie import CodegenieError, Snapshot
from codegenie.ext import one_line
from codegenie_node.managers import unheeded
from codegenie_node.managers.protocol import manager_of
from codegenie_node.managers.toolchain import StepFailed, Tools
from codegenie_node.project.manifest import manifests
from codegenie_node.project.routes import Routes, key_for, routes_in, settings_files


def refuse_misrouted(snapshot: Snapshot, tools: Tools) -> None:
    if complaint := next(_complaints(snapshot, tools), None):
        raise StepFailed("registry_unreachable", *complaint, patch_may_be_at_fault=False)


def only_its_own(snapshot: Snapshot, tools: Tools) -> Routes:
    """The registries that this snapshot names, and neither the base nor the user."""
    named: Routes = {}
    for path in settings_files(snapshot):
        routes = routes_in(snapshot.text_or_none(path) or "", path)
        named |= unheeded.added(routes, tools.base.text_or_none(path), path)
    return unheeded.not_in_use(named, tools.trusted, tools.scratch)


def _complaints(snapshot: Snapshot, tools: Tools) -> Iterator[unheeded.Complaint]:
    named = only_its_own(snapshot, tools)
    if not named and not unheeded.why_blocked(tools.connection):
        return
    routes = named | unheeded.registries(tools.connection)
    known = {name for name, _ in _packages(tools.base)}
    for name, address in _packages(snapshot):
        key = key_for(name, routes)
        is_locked_there = named.get(key) and address.startswith(named[key])
        if key in named and name not in known and not is_locked_there:
            yield (
                f"only the patch names a registry for {one_line(name, 80)}, so none was asked",
                "Merge that setting first, or add the registry to your own settings.",
            )
        # The watchdog would stop the request, but it can't see into Bun or pnpm 12.
        elif not address and (complaint := unheeded.against(key, routes.get(key, ""))):
            yield complaint


def _packages(snapshot: Snapshot) -> list[tuple[str, str]]:
    """Each name that a registry may be asked for, with the address that is locked for it."""
    with suppress(CodegenieError):
        if lockfile := manager_of(snapshot).read_lockfile(snapshot):
            published = (p for p in lockfile.packages.values() if p.source == "registry")
            return [(package.name, package.resolved or "") for package in published]
    with suppress(CodegenieError):
        return [(name, "") for manifest in manifests(snapshot) for name in manifest.dependencies]
    return []
