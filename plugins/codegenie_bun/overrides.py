"""What the root's manifest says in place of a dependent's range: overrides and catalogs."""

import re
from collections.abc import Iterator

from codegenie_node import ext

_PARENT = re.compile(r"(.*[^ |@<>=])>(.+)")
_PATH_PART = re.compile(r"(?:@[^/]+/)?[^/]+")


def catalog_entry(root: ext.Manifest, name: str, catalog: str) -> ext.Setting | None:
    """Catalogs stand in `workspaces`, or beside it."""
    catalog = catalog.strip() or "default"
    places = [*([("catalog",)] if catalog == "default" else []), ("catalogs", catalog)]
    for keys in (*(("workspaces", *place) for place in places), *places):
        if isinstance(spec := ext.table(root.data, *keys).get(name), str):
            return ext.Setting(ext.MANIFEST, (*keys, name), spec)
    return None


def expand(root: ext.Manifest, name: str, spec: str) -> str:
    """What a `$name` or `catalog:` reference stands for."""
    if spec.startswith("$"):
        spec = root.dependencies.get(spec[1:], spec)
    if spec.startswith("catalog:") and (entry := catalog_entry(root, name, spec[8:])):
        return entry.spec
    return spec


def rules(root: ext.Manifest) -> Iterator[ext.Forced]:
    """All that the newest Bun applies."""
    for field in ("overrides", "resolutions"):
        for keys, spec in ext.leaves(ext.table(root.data, field), 2):
            path = [part for key in keys if key != "." for part in _path(key)]
            if isinstance(spec, str) and len(path) in (1, 2):
                name, selector = ext.split_name(path[-1])
                parent, within = ext.split_name(path[0]) if len(path) == 2 else (None, "")
                setting = ext.Setting(ext.MANIFEST, (field, *keys), spec)
                yield ext.Forced(name, setting, parent, selector, within)


def is_universal(root: ext.Manifest, rule: ext.Forced) -> bool:
    """Whether Bun before 1.4 applies it too. That reads one of the two fields, and only names."""
    return rule.setting.keys[0] == field_in_use(root) and not rule.parent and not rule.selector


def field_in_use(root: ext.Manifest) -> str:
    only_yarns = "resolutions" in root.data and "overrides" not in root.data
    return "resolutions" if only_yarns else "overrides"


def _path(key: str) -> list[str]:
    """`parent>name`, `parent/name` and `**/name` as their parts."""
    if match := _PARENT.fullmatch(key):
        return [*_path(match[1]), *_path(match[2])]
    return [part for part in _PATH_PART.findall(key) if part != "**"]
