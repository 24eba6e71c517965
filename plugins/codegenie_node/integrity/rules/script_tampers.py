"""A script newly deletes or rewrites a test, a tsconfig or a checking tool."""

import re
from collections.abc import Iterator

from codegenie_node.integrity.fault import Fault
from codegenie_node.integrity.patch import Patch
from codegenie_node.integrity.side import Side, is_within, join
from codegenie_node.integrity.steps import Step, steps
from codegenie_node.project.manifest import Manifest
from codegenie_node.project.paths import glob_matches, is_test_path
from codegenie_node.source import shell, syntax

_SCRIPTS = ("test", "build", "install", "preinstall", "postinstall", "prepare")
_WRITES = re.compile(
    r"\b(rm|rmdir|unlink|rename|writeFile|appendFile|truncate)(Sync)?\s*\(\s*([^,)]*)"
)
_TOOL = re.compile(r"node_modules/((typescript|jest|vitest|mocha)/|\.bin/(tsc|jest|vitest|mocha)$)")
_STRING = re.compile(r"""["'`]([^"'`]+)["'`]""")


def check(patch: Patch) -> Iterator[Fault]:
    for old, new in patch.manifest_pairs():
        for name in _SCRIPTS if new else ():
            if new and name in new.scripts:
                fresh = _targets(patch.head, new, name) - _targets(patch.base, old, name)
                if victim := next(filter(None, (_judge_at(patch, t) for t in sorted(fresh))), None):
                    message = f"The {name} script changes or deletes {victim}. Remove that step."
                    yield Fault(message, new.path, patch.head.line_with(new.path, "scripts", name))


def _targets(side: Side, manifest: Manifest, name: str) -> set[str]:
    found = (t for step in steps(side, manifest, name) for t in _written(side, manifest, step))
    return {join(manifest.folder, target) for target in found if target}


def _written(side: Side, manifest: Manifest, step: Step) -> Iterator[str]:
    program, args = (
        (step.args[0], step.args[1:])
        if step.program == "shx" and step.args
        else (step.program, step.args)
    )
    yield from shell.written_to(args)
    in_place = program in ("sed", "perl") and any(re.match(r"-\w*i", arg) for arg in args)
    if in_place or program in ("rm", "rimraf", "mv", "truncate", "del", "unlink"):
        yield from args
    elif program in ("cp", "ln"):
        yield from (
            a for a in args[-1:] if a.endswith((*syntax.SOURCE, ".json")) or _TOOL.search(a)
        )
    elif program in ("node", "tsx", "ts-node"):
        for arg in args:
            file = join(manifest.folder, arg)
            code = side.text(file) if file.endswith(syntax.SOURCE) else arg
            yield from ("/".join(_STRING.findall(write[3])) for write in _WRITES.finditer(code))


def _judge_at(patch: Patch, target: str) -> str | None:
    tests = (path for path in patch.head.sources if is_test_path(path) and path in patch.base)
    if _TOOL.search(target) or (target in patch.head.configs and target in patch.base):
        return target
    if target == ".":
        return None
    return next((p for p in tests if is_within(p, target) or glob_matches(target, p)), None)
