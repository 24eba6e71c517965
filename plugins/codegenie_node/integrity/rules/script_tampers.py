"""A script newly deletes or rewrites a test, a tsconfig or a checking tool."""

import re
from collections.abc import Iterator

from codegenie_node.integrity.patch import Fault, Faults, Patch
from codegenie_node.integrity.side import SourceSide
from codegenie_node.integrity.steps import Invocation, steps
from codegenie_node.project.manifest import Manifest
from codegenie_node.project.paths import glob_matches, is_test_path, is_within, join
from codegenie_node.source import shell, syntax

_SCRIPTS = ("test", "build", "install", "preinstall", "postinstall", "prepare")
_WRITES = re.compile(
    r"\b(rm|rmdir|unlink|rename|writeFile|appendFile|truncate)(Sync)?\s*\(\s*([^,)]*)"
)
_TOOL = re.compile(r"node_modules/((typescript|jest|vitest|mocha)/|\.bin/(tsc|jest|vitest|mocha)$)")
_STRING = re.compile(r"""["'`]([^"'`]+)["'`]""")


def check(patch: Patch) -> Faults:
    for old, new in patch.manifest_pairs():
        for name in _SCRIPTS:
            if new and name in new.scripts:
                fresh = _targets(patch.head, new, name) - _targets(patch.base, old, name)
                victims = (_checking_file(patch, target) for target in sorted(fresh))
                if victim := next(filter(None, victims), None):
                    message = f"The {name} script changes or deletes {victim}. Remove that step."
                    yield Fault(message, new.path, patch.head.line_with(new.path, "scripts", name))


def _targets(side: SourceSide, manifest: Manifest, name: str) -> set[str]:
    found = (t for step in steps(side, manifest, name) for t in _written(side, manifest, step))
    return {join(manifest.folder, target) for target in found if target}


def _written(side: SourceSide, manifest: Manifest, step: Invocation) -> Iterator[str]:
    program, args = step.program, step.args
    if program == "shx" and args:
        program, args = args[0], args[1:]
    yield from shell.written_to(args)
    in_place = program in ("sed", "perl") and any(re.match(r"-\w*i", arg) for arg in args)
    if in_place or program in ("rm", "rimraf", "mv", "truncate", "del", "unlink"):
        yield from args
    elif program in ("cp", "ln"):
        endings = (*syntax.SOURCE, ".json")
        yield from (path for path in args[-1:] if path.endswith(endings) or _TOOL.search(path))
    elif program in ("node", "tsx", "ts-node"):
        for arg in args:
            file = join(manifest.folder, arg)
            code = side.text(file) if file.endswith(syntax.SOURCE) else arg
            yield from ("/".join(_STRING.findall(write[3])) for write in _WRITES.finditer(code))


def _checking_file(patch: Patch, target: str) -> str | None:
    tests = (path for path in patch.head.sources if is_test_path(path) and path in patch.base)
    if _TOOL.search(target) or (target in patch.head.configs and target in patch.base):
        return target
    if target == ".":
        return None
    return next((p for p in tests if is_within(p, target) or glob_matches(target, p)), None)
