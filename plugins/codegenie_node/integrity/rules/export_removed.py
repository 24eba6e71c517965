"""Something that a package offered to its users is gone."""

import re
from collections import defaultdict

from codegenie_node.integrity import exports
from codegenie_node.integrity.assertions import identifiers
from codegenie_node.integrity.patch import Fault, Faults, Patch, is_test_code, listing
from codegenie_node.integrity.side import SourceSide
from codegenie_node.project.manifest import Manifest
from codegenie_node.project.paths import glob_matches, is_within
from codegenie_node.source import syntax

_ADVICE = "Restore what is gone, and fix it instead."


def check(patch: Patch) -> Faults:
    shrunk = [c.old for c in patch.production if c.old and _shrinks(patch, c.old, c.new)]
    if not shrunk and not patch.touches("package.json"):
        return
    for old, new in patch.manifest_pairs():
        if is_test_code(old.path):
            continue
        if new is None:
            if old.data.get("private") is not True and patch.moved(old.path) is None:
                yield Fault(f"The published package {old.name} is gone. {_ADVICE}", old.path)
            continue
        before, after = exports.entry_points(old), exports.entry_points(new)
        affected = any(is_within(path, old.folder) for path in shrunk)
        for subpath, targets in before.items():
            if subpath not in after:
                if _is_dropped(subpath, after):
                    line = patch.head.line_with(new.path, "exports")
                    yield Fault(f'"{subpath}" is no longer exported. {_ADVICE}', new.path, line)
            elif affected or targets != after[subpath]:
                source = exports.entry_source(patch.base, old, targets)
                if source and not is_test_code(source):
                    successor = exports.entry_source(patch.head, new, after[subpath])
                    yield from _compare(patch, old, source, successor)


def _is_dropped(subpath: str, after: dict[str, list[str]]) -> bool:
    globs = (key.replace("*", "**") for key in after if "*" in key)
    covered = any(glob_matches(glob, subpath.removeprefix("./")) for glob in globs)
    return not covered and subpath != "./package.json" and "*" not in subpath and subpath[-1] != "/"


def _offers(side: SourceSide, path: str) -> set[object]:
    module = side.once(exports.read_module, path)
    members = {
        (name, m) for name, node in module.classes.items() for m in exports.own_methods(node)
    }
    values = {("value", name) for name in module.names.keys() - module.types}
    return {*module.names, *module.stars, *members, *values}


def _shrinks(patch: Patch, old: str, new: str | None) -> bool:
    return old != new or not _offers(patch.base, old) <= _offers(patch.head, old)


def _compare(patch: Patch, package: Manifest, old: str, new: str | None) -> Faults:
    head = patch.head
    before, unknown_before = exports.surface(patch.base, old)
    if new is None:
        if before and patch.moved(old) is None:
            yield Fault(f"The package's entry point is gone. {_ADVICE}", old)
        return
    after, unknown_after = exports.surface(head, new)
    if unknown_after - {patch.moved(path) for path in unknown_before} - unknown_before:
        return
    inherits = {name.partition(".*")[0] for name in after if ".*" in name and name not in before}
    gone: dict[str, list[str]] = defaultdict(list)
    for name, path in before.items():
        owner, dot, member = name.partition(".")
        owner_decides = dot and (owner not in after or owner in inherits)
        if name in after or member.startswith("*") or owner_decides:
            continue
        place = patch.moved(path)
        unreadable = place and head.tree(place).has_error
        if unreadable and re.search(rf"\b{re.escape(member or name)}\b", head.text(place)):
            continue
        if not _serves_other_workspaces(patch.base, package, member or name):
            gone[place or new].append(name)
    for path, names in gone.items():
        yield Fault(f"The package no longer exports {listing(names, 5)}. {_ADVICE}", path)


def _serves_other_workspaces(side: SourceSide, package: Manifest, name: str) -> bool:
    """All users of a private workspace are here, so the later signals show if they kept up."""
    if not package.folder or not package.name or package.data.get("private") is not True:
        return False
    others = (p for p in side.sources if not is_within(p, package.folder) and not is_test_code(p))
    return any(
        any(syntax.package_name(found.specifier) == package.name for found in side.imports(path))
        and name in identifiers(side.tree(path))
        for path in side.mentioning(name, side.mentioning(package.name, others))
    )
