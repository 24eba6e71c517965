"""Keeping each request, and each credential, with the registry that it is meant for."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from codegenie import CodegenieError, Snapshot
from codegenie_bun.document import TEXT, entries_in
from codegenie_node import ext

_NO_ADDRESS = re.compile(r'\[\s*"((@[^/"]+/)?([^@"]+))@([^"+]+)[^"]*"\s*,\s*("")')


def registries(connection: ext.npmrc.Entries) -> dict[str, str]:
    """By scope, such as `@acme`. The one for all other packages is under ""."""
    return {
        key.rpartition(":")[0]: urls[-1].rstrip("/") + "/"
        for key, urls in connection.items()
        if ext.npmrc.REGISTRY_KEY.fullmatch(key)
    }


def hosts(urls: Iterable[str]) -> set[str]:
    return {ext.host_of(url) or url for url in urls}


def with_addresses(text: str, connection: ext.npmrc.Entries) -> str:
    """Where bun.lock has no address, Bun 1.2 asks the public registry, whatever its settings."""
    known, parts, position = registries(connection), [], 0
    for member in entries_in(text, TEXT).values():
        if entry := _NO_ADDRESS.match(text, member.start):
            name, scope, bare, version = entry.groups("")[:4]
            if registry := known.get(scope.removesuffix("/")) or known.get(""):
                url = f"{registry}{name}/-/{bare}-{version}.tgz"
                parts += [text[position : entry.start(5)], json.dumps(url)]
                position = entry.end()
    return "".join([*parts, text[position:]])


def with_exact_credentials(connection: ext.npmrc.Entries) -> ext.npmrc.Entries:
    """npm also takes a credential for a path above a registry's. Bun 1.3 does not."""
    exact: ext.npmrc.Entries = {}
    for url in registries(connection).values():
        place = f"//{url.partition('//')[2]}"
        for key in sorted(connection, key=len):
            above, _, setting = key.rpartition(":")
            if key.startswith("//") and place.startswith(above.rstrip("/") + "/"):
                exact[f"{place}:{setting}"] = connection[key]
    return connection | exact


def refuse_strange_hosts(download: ext.Download) -> None:
    """Before 1.5, Bun sends a registry's credential to any address that the lockfile has."""
    tools = download.tools
    if not ext.npmrc.secrets(tools.connection):
        return
    known = {*registries(tools.connection).values(), *(k for k in tools.connection if "//" in k)}
    with suppress(CodegenieError):
        known |= set(_addresses(tools.base))
    strange = hosts(_addresses(download.snapshot)) - hosts(known)
    if strange and ext.satisfies(download.toolchain.manager_version, "<1.5"):
        raise ext.StepFailed(
            "unsafe_download",
            f"Bun would send your registry's credential to {min(strange)}, which the patch names",
            "If that is a registry of yours, name it in your own .npmrc.",
            patch_may_be_at_fault=False,
        )


def _addresses(snapshot: Snapshot) -> Iterator[str]:
    if ext.MANIFEST in snapshot and (lockfile := ext.manager_of(snapshot).read_lockfile(snapshot)):
        published = (p for p in lockfile.packages.values() if p.source == "registry")
        yield from (package.resolved for package in published if package.resolved)
