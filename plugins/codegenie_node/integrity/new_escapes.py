"""Telling the escapes that a patch adds from those that it moves, reformats or renames."""

from collections import defaultdict
from collections.abc import Callable, Hashable

from codegenie_node.integrity.escapes import Escape, escapes, is_type_checked
from codegenie_node.integrity.patch import Patch


def new_escapes(patch: Patch) -> list[Escape]:
    head, base = patch.head, patch.base
    checked = [c for c in patch.production if c.new and is_type_checked(head, c.new)]
    new = [escape for change in checked for escape in escapes(head, change.new or "")]
    if not new:
        return []
    old = [escape for c in patch.production if c.old for escape in escapes(base, c.old)]
    origins = {change.new: change.old for change in patch.production if change.old}

    def place(escape: Escape) -> Hashable:
        return origins.get(escape.path, escape.path), escape.scope

    # From the surest match to the loosest. Each old escape pays for one new one.
    keys: list[Callable[[Escape], Hashable]] = [
        lambda e: (e.kind, e.code, place(e)),
        lambda e: (e.kind, e.code, e.scope),
        lambda e: (e.kind, e.code),
        lambda e: (e.kind, e.shape, e.members or e.scope),
        lambda e: (place(e), e.members),
        place,
    ]
    for key in keys:
        old, new = _cancel(old, new, key)
    # A file that was never checked loses nothing by the escapes that it starts with.
    converted = {c.new for c in checked if c.old and not is_type_checked(base, c.old)}
    return [escape for escape in new if escape.path not in converted]


def _cancel(
    old: list[Escape], new: list[Escape], key: Callable[[Escape], Hashable]
) -> tuple[list[Escape], list[Escape]]:
    spare: dict[Hashable, list[Escape]] = defaultdict(list)
    for escape in old:
        spare[key(escape)].append(escape)
    unpaid = []
    for escape in new:
        rivals = spare[key(escape)]
        match = next((rival for rival in rivals if escape.members <= rival.members), None)
        if match:
            rivals.remove(match)
        else:
            unpaid.append(escape)
    return [escape for rivals in spare.values() for escape in rivals], unpaid
