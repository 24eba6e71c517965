"""Changes to a runner's settings and scripts that would let tests pass which should not.

All others stay, since a new release may well need another transform or a polyfill.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator

from codegenie_node.impact.moved import Moved
from codegenie_node.project.manifest import Manifest
from codegenie_node.source import syntax

_RUNNER_KEYS = ("jest", "mocha")
KEYS = ("scripts", *_RUNNER_KEYS)
"""Those of package.json."""
_TEST_SCRIPT = re.compile(r"(pre)?test\b.*")
_UPDATES_SNAPSHOTS = re.compile(
    r"(?i)\b(jest|vitest|ava)\b[^&;|]* -u\b|--(test-)?update(-?snapshots?)?(?![\w-])"
    r"|\bupdate(Snapshot)?\W?: *(true|.all)|\b\w*UPDATE\w*=|\bTAP_SNAPSHOT="
)


def newly_eases(old: str, new: str, variables: Collection[str]) -> bool:
    """Whether it now rewrites snapshots, or sets a variable that only now the source reads."""
    named = set(re.findall(r"\w+", new)) - set(re.findall(r"\w+", old))
    updates = _UPDATES_SNAPSHOTS.search(new) and not _UPDATES_SNAPSHOTS.search(old)
    return bool(updates or named.intersection(variables))


def redirections(
    path: str, text: str, moved: Callable[[str], Moved | None]
) -> Iterator[tuple[int, Moved]]:
    """Each line where the settings give the tests something else for such a package."""
    root = syntax.parse(f"{path}.ts", f"({text})" if path.endswith(".json") else text)
    for pair in syntax.find(root, ("pair",)):
        owners = {syntax.name_of(node) for node in syntax.ancestors(pair) if node.type == "pair"}
        if owners.isdisjoint(("moduleNameMapper", "alias")):
            continue
        key, target = syntax.name_of(pair), syntax.field(pair, "value")
        if key == "find":
            key, target = syntax.text_of(target), pair.parent
        name = syntax.package_name(re.sub(r"^[^\w@]+|[^\w./@-].*", "", key.replace("\\", "")))
        if name and (found := moved(name)):
            said = syntax.text_of(target).replace(key, "", target == pair.parent)
            if not re.search(rf"""(["'`]|node_modules/){re.escape(name)}["'`/]""", said):
                yield syntax.line_of(pair), found


def manifest_as_before(
    old: Manifest, new: Manifest, variables: Collection[str], *, redirects: bool
) -> bytes | None:
    """None if it can stay."""
    data = dict(new.data)
    eased = {
        name: old.scripts[name]
        for name, script in new.scripts.items()
        if _TEST_SCRIPT.fullmatch(name) and name in old.scripts
        if newly_eases(old.scripts[name], script, variables)
    }
    if eased:
        data["scripts"] = {**new.scripts, **eased}
    for key in _RUNNER_KEYS:
        before, after = (json.dumps(manifest.data.get(key)) for manifest in (old, new))
        if key in data and (redirects or newly_eases(before, after, variables)):
            data[key] = old.data.get(key, {})
    return json.dumps(data, indent=2).encode() if data != new.data else None
