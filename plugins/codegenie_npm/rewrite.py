"""Carrying changed entries into a lockfile of version 1, 2 or 3, in npm's own order."""

import copy
from collections.abc import Collection, Mapping
from typing import Any

from codegenie_npm.layout import Entries, reachable, wants

FLAGS = ("dev", "optional", "devOptional", "peer")
_FIRST = ("name", "version", "resolved", "integrity", "requires", "dependencies")
# npm sorts as English does, in which punctuation comes before digits and letters.
_COLLATION = str.maketrans("_-.@/", "\x01\x02\x03\x04\x05")


def flags(entries: Entries, importers: Collection[str]) -> dict[str, set[str]]:
    """For each entry in use, the kinds of dependency through which alone it is reached."""
    skips = {flag: [flag] for flag in FLAGS} | {"devOptional": ["dev", "optional"]}
    without = {flag: reachable(entries, importers, skip) for flag, skip in skips.items()}
    found = {}
    for key in reachable(entries, importers):
        own = {flag for flag in FLAGS if key not in without[flag]}
        found[key] = own - {"devOptional"} if own & {"dev", "optional"} else own
    return found


def with_flags(entry: Mapping[str, Any], wanted: Collection[str]) -> dict[str, Any]:
    """With exactly these flags, and its fields in npm's order."""
    merged = {k: v for k, v in entry.items() if k not in FLAGS} | dict.fromkeys(wanted, True)
    return dict(sorted(merged.items(), key=_field_order))


def rewritten(
    data: dict[str, Any], old: Entries, new: Entries, forced: Mapping[tuple[str, str], str]
) -> dict[str, Any]:
    """`data` is the whole file. `forced` has the overrides' new ranges, by dependent and name."""
    result = dict(data)
    if "packages" in data:
        result["packages"] = _in_order(old, new)
    if "dependencies" in data:
        result["dependencies"] = copy.deepcopy(data["dependencies"])
        links = {e["resolved"]: key for key, e in new.items() if e.get("link") and "resolved" in e}
        changed = [key for key in old.keys() | new.keys() if key and old.get(key) != new.get(key)]
        for key in sorted(changed, key=len):
            _update_legacy(result, key, new.get(key), links)
        for (owner, name), spec in forced.items() if "packages" in data else ():
            node = _legacy_node(result, _legacy_path(owner, links)) or {}
            if name in node.get("requires", ()):
                node["requires"][name] = spec
    return result


def legacy_entry(data: dict[str, Any], key: str) -> dict[str, Any]:
    """What a file of version 1 says about an install path."""
    return _legacy_node(data, _legacy_path(key, {})) or {}


def _legacy_path(key: str, links: Mapping[str, str]) -> list[str]:
    """The way to an entry through the nested `dependencies` that npm 6 reads."""
    folder, *names = f"/{key}".split("/node_modules/")
    return [*f"/{links.get(folder[1:], '')}".split("/node_modules/")[1:], *names]


def _legacy_node(root: dict[str, Any], names: list[str]) -> dict[str, Any] | None:
    node: dict[str, Any] | None = root
    for name in names:
        node = node and node.get("dependencies", {}).get(name)
    return node


def _update_legacy(
    root: dict[str, Any], key: str, entry: dict[str, Any] | None, links: Mapping[str, str]
) -> None:
    names = _legacy_path(key, links)
    node = _legacy_node(root, names[:-1])
    if node is None or not names:
        return
    table, name = node.get("dependencies", {}), names[-1]
    if entry is None:
        table = {other: value for other, value in table.items() if other != name}
    else:
        table = _in_order(table, table | {name: _legacy(key, entry, table.get(name, {}))})
    node["dependencies"] = table
    if not table and node is not root:
        del node["dependencies"]


def _legacy(key: str, entry: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    ranges = {n: spec for n, (kind, spec) in wants(entry).items() if kind != "peerDependencies"}
    if "node_modules/" not in key:  # a workspace, whose ranges alone can have changed
        return old | {"requires": {n: ranges.get(n, s) for n, s in old.get("requires", {}).items()}}
    marks = {flag: True for flag in FLAGS if entry.get(flag)}
    if old and all(old.get(field) == entry.get(field) for field in ("integrity", "version")):
        return with_flags(old, marks)
    alias = f"npm:{entry['name']}@" if "name" in entry else ""
    fields = {
        "version": alias + entry.get("version", ""),
        "resolved": entry.get("resolved"),
        "integrity": entry.get("integrity"),
        "bundled": entry.get("inBundle"),
        **marks,
        "requires": dict(sorted(ranges.items(), key=lambda item: _collated(item[0]))),
        "dependencies": old.get("dependencies"),
    }
    return {field: value for field, value in fields.items() if value}


def _in_order(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """The old keys as they were, and each new one where npm would put it."""
    keys = [key for key in old if key in new]
    for key in sorted(new.keys() - old.keys(), key=_collated):
        later = (n for n, other in enumerate(keys) if _collated(other) > _collated(key))
        keys.insert(next(later, len(keys)), key)
    return {key: new[key] for key in keys}


def _collated(key: str) -> str:
    return key.lower().translate(_COLLATION)


def _field_order(item: tuple[str, Any]) -> tuple[bool, int, str]:
    key, value = item
    return isinstance(value, dict), _FIRST.index(key) if key in _FIRST else len(_FIRST), key.lower()
