"""The records of package-lock.json, checked, and in one shape whatever its version."""

import itertools
from collections.abc import Iterator
from typing import Any

import msgspec

from codegenie import CodegenieError
from codegenie.ext import one_line, parse_json_object
from codegenie_node.ext import Manifest, is_version, normal_folder, object_lines, parse_spec

REMEDY = "Restore it from git, or run `npm install` to write it again."
_NEWEST_VERSION = 4
# Old packages publish `[]` or null where they have no dependencies.
Ranges = dict[str, str] | list[Any] | None


class _Patch(msgspec.Struct):
    path: str


class NpmEntry(msgspec.Struct, rename="camel"):
    """A value of `packages`."""

    name: str | None = None
    version: str | None = None
    resolved: str | bool | None = None
    integrity: str | None = None
    link: bool = False
    in_bundle: bool = False
    has_shrinkwrap: bool = False
    extraneous: bool = False
    patched: _Patch | None = None
    dependencies: Ranges = None
    dev_dependencies: Ranges = None
    optional_dependencies: Ranges = None
    peer_dependencies: Ranges = None
    bundle_dependencies: list[str] | bool | None = None
    accept_dependencies: Ranges = None
    engines: Any = None
    workspaces: list[str] | dict[str, Any] | None = None


class _OldEntry(msgspec.Struct):
    """A value of `dependencies`, in version 1."""

    version: str = ""
    resolved: str | bool | None = None
    integrity: str | None = None
    bundled: bool = False
    extraneous: bool = False
    peer: bool = False
    requires: dict[str, str] | bool | None = None
    dependencies: dict[str, "_OldEntry"] | None = None


def read_entries(
    text: str, name: str, root: Manifest
) -> tuple[dict[str, NpmEntry], dict[str, int]]:
    """Each entry and its line, by install path. Version 1 has no root, so `root` stands in."""
    data = parse_json_object(text, name)
    version = data.get("lockfileVersion", 1)
    if not isinstance(version, int) or version > _NEWEST_VERSION:
        raise CodegenieError(
            f"{name} has lockfileVersion {one_line(str(version), 20)}; codegenie reads 1 to 4.",
            "Upgrade codegenie.",
        )
    if not data.keys() & {"lockfileVersion", "packages", "dependencies"}:
        raise CodegenieError(f"{name} is not an npm lockfile.", REMEDY)
    try:
        if "packages" in data:
            entries = msgspec.convert(data["packages"], dict[str, NpmEntry])
            return {"": NpmEntry()} | entries, _lines(text, len(entries))
        old = msgspec.convert(data.get("dependencies") or {}, dict[str, _OldEntry])
    except msgspec.ValidationError as error:
        raise CodegenieError(f"{name} is not an npm lockfile: {error}.", REMEDY) from None
    lines = {
        "/".join(f"node_modules/{key}" for key in keys[1::2]): line
        for keys, line in object_lines(text)
        if len(keys) % 2 == 0 and set(keys[::2]) == {"dependencies"}
    }
    entries = {"": entry_of(root), **dict(_flatten(old, ""))}
    for link, folder in ((key, entry.resolved) for key, entry in entries.items() if entry.link):
        inside = (key for key in lines if key.startswith(f"{link}/"))
        lines |= {f"{folder}{key.removeprefix(link)}": lines[key] for key in inside}
    return entries, lines


def entry_of(manifest: Manifest) -> NpmEntry:
    return NpmEntry(
        dependencies=manifest.strings("dependencies"),
        dev_dependencies=manifest.strings("devDependencies"),
        optional_dependencies=manifest.strings("optionalDependencies"),
        peer_dependencies=manifest.strings("peerDependencies"),
        accept_dependencies=manifest.strings("acceptDependencies"),
    )


def _lines(text: str, count: int) -> dict[str, int]:
    found = ((k[1], line) for k, line in object_lines(text) if len(k) == 2 and k[0] == "packages")
    return dict(itertools.islice(found, count))


def _flatten(tree: dict[str, _OldEntry], parent: str) -> Iterator[tuple[str, NpmEntry]]:
    for name, old in tree.items():
        # Version 1 keeps an alias, a URL or a path where the version should be.
        spec = parse_spec(old.version)
        if spec.from_registry:
            version, resolved = spec.target if spec.alias else old.version, old.resolved
        else:
            version, resolved = "", spec.path if spec.kind == "file" else old.version
        requires = old.requires if isinstance(old.requires, dict) else {}
        key = f"{parent}node_modules/{name}"
        entry = NpmEntry(
            name=spec.alias,
            version=version,
            resolved=resolved,
            integrity=old.integrity,
            link=spec.kind == "file",
            in_bundle=old.bundled,
            extraneous=old.extraneous or old.peer,  # version 1 does not say whose peer it is
            bundle_dependencies=[n for n, e in (old.dependencies or {}).items() if e.bundled],
            dependencies=requires,
            # npm 5 wrote the version that it had chosen at the time, not the range.
            accept_dependencies={n: "*" for n, wanted in requires.items() if is_version(wanted)},
        )
        if entry.link and (folder := normal_folder(spec.path or "")):
            # Later versions keep what a linked folder needs under the folder's own path.
            yield key, NpmEntry(resolved=folder, link=True, extraneous=entry.extraneous)
            key, entry = folder, msgspec.structs.replace(entry, resolved=None, link=False)
        yield key, entry
        yield from _flatten(old.dependencies or {}, f"{key}/")
