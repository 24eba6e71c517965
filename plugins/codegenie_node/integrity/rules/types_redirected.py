"""A dependency's types newly come from a file in the repository."""

import re
from collections.abc import Iterator

from codegenie_node.integrity.patch import Fault, Faults, Patch, is_test_code
from codegenie_node.integrity.side import SourceSide, is_installed
from codegenie_node.project.manager_settings import table
from codegenie_node.project.paths import join
from codegenie_node.project.spec import parse_spec
from codegenie_node.project.typings import described_by
from codegenie_node.source import syntax

_PATCHED_TYPES = re.compile(r"^\+\+\+ .*\.d\.[cm]?ts\b", re.MULTILINE)
_ADVICE = "Use the package's own types."


def check(patch: Patch) -> Faults:
    base, head = patch.base, patch.head
    for change in patch.changes:
        path = change.new or ""
        if path.endswith((".patch", ".diff")) and not is_test_code(path):
            before, after = _type_edits(base.text(change.old)), _type_edits(head.text(path))
            if after - before:
                yield Fault(f"This patch rewrites a package's declarations. {_ADVICE}", path, 1)
    if patch.touches("package.json"):
        for manifest in head.manifests.values():
            for name, spec in manifest.dependencies.items():
                specs = base.dependencies.get(name, set())
                was_remote = specs and not any(parse_spec(old).path for old in specs)
                typed = described_by(name) in base.dependencies and not specs
                if parse_spec(spec).path and (was_remote or typed):
                    message = f"{name} now comes from the repository ({spec}). {_ADVICE}"
                    yield Fault(message, manifest.path, head.line_with(manifest.path, name))
    if patch.touches(".json") or any(c.new and not c.old for c in patch.code):
        known = {name for name, _, _ in _stand_ins(base)}
        for name, config, target in _stand_ins(head):
            if name not in known and name in base.dependencies:
                message = f'Imports of "{name}" now get their types from {target}. {_ADVICE}'
                yield Fault(message, config, head.line_with(config, "paths", name))


def _type_edits(text: str) -> set[str]:
    files = re.split(r"^(?=--- )", text, flags=re.MULTILINE)
    lines = (line for file in files if _PATCHED_TYPES.search(file) for line in file.split("\n"))
    return {line for line in lines if line.startswith(("+", "-"))}


def _stand_ins(side: SourceSide) -> Iterator[tuple[str, str, str]]:
    """Each dependency that a tsconfig leads elsewhere, with the tsconfig and the file."""
    for path, config in side.configs.items():
        options = config.options
        folders = [*options.get("typeRoots", ()), *filter(None, [options.get("baseUrl")])]
        places = [(name, join(f, name)) for f in folders for name in side.dependencies]
        for alias, targets in table(options, "paths").items():
            package, prefix = syntax.package_name(alias) or "", alias.removesuffix("*")
            if package in side.dependencies and "*" not in alias:
                places += [(package, target) for target in targets]
            elif alias.endswith("*"):
                names = [name for name in side.dependencies if name.startswith(prefix)]
                places += [(n, t.replace("*", n[len(prefix) :])) for n in names for t in targets]
        for name, place in places if not is_test_code(path) else ():
            if is_installed(f"{place}/"):
                if name not in place and name.replace("/", "__")[1:] not in place:
                    yield name, path, place
            elif target := syntax.resolve_file(place, side):
                yield name, path, target
