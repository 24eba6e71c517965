"""Which moved packages belong to a tool that the gate has run."""

import posixpath
import re
from collections.abc import Collection, Iterator

import msgspec

from codegenie_node.impact.change import Impact
from codegenie_node.impact.moved import Moved
from codegenie_node.project.manifest import MANIFEST, Manifest, manifests
from codegenie_node.project.paths import is_test_path, is_tool_config
from codegenie_node.project.walk import reach
from codegenie_node.runtime.side import Sides
from codegenie_node.runtime.steps import build_scripts
from codegenie_node.settings import TypecheckSettings

_WORD = re.compile(r"[\w@][\w@/:.-]*")


class _Installed(msgspec.Struct):
    bin: str | dict[str, str] | None = None


def tooling_moves(impact: Impact, loaded: Collection[str], *, tests_ran: bool) -> set[Moved]:
    """`loaded` names the packages that a process of the test run has loaded."""
    context = impact.context
    has_types = any(posixpath.basename(path) == "tsconfig.json" for path in context.head.paths)
    checks_types = has_types and context.settings[TypecheckSettings].enabled
    tools = {
        (manifest.path, name)
        for manifest in manifests(context.head)
        for name in manifest.dependencies
        if name in loaded or (checks_types and (name == "typescript" or name.startswith("@types/")))
    }
    tools.update(_of_the_build(impact))
    names = {name for _, name in tools}
    for path, imported in impact.graph.packages.items():
        is_read = is_tool_config(path) and posixpath.basename(path).split(".")[0] in names
        if is_read or (tests_ran and is_test_path(path) and not path.startswith("e2e/")):
            tools.update((path, name) for name in imported)
    return {moved for path, name in tools for moved in impact.moves.reached(path, name)}


def _of_the_build(impact: Impact) -> Iterator[tuple[str, str]]:
    context = impact.context
    side, scripts = context.shared(Sides).head, build_scripts(context, context.head)
    if not scripts or not side.is_built:
        return
    every = list(manifests(context.head))

    def words_of(name: str) -> Iterator[str]:
        names = (name, f"pre{name}", f"post{name}")
        commands = (m.scripts[n] for m in every for n in names if n in m.scripts)
        return (word for command in commands for word in _WORD.findall(command))

    words = reach([w for s in scripts for w in (s.name or "", *_WORD.findall(s.command))], words_of)
    for manifest in every:
        for name in manifest.dependencies:
            if impact.moves.reached(manifest.path, name) and words & _programs(
                impact, manifest, name
            ):
                yield manifest.path, name


def _programs(impact: Impact, manifest: Manifest, name: str) -> set[str]:
    sandbox = impact.context.shared(Sides).head.installed.sandbox
    paths = (posixpath.join(f, "node_modules", name, MANIFEST) for f in (manifest.folder, ""))
    text = next(filter(None, map(sandbox.text_or_none, paths)), "")
    try:
        programs = msgspec.json.decode(text, type=_Installed).bin
    except msgspec.DecodeError:
        return set()
    return {posixpath.basename(name)} if isinstance(programs, str) else set(programs or ())
