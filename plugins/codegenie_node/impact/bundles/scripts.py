"""The scripts that may write committed output, the likeliest first."""

import re
from collections.abc import Iterator, Sequence

from codegenie import Snapshot
from codegenie_node.impact.bundles.outputs import Output
from codegenie_node.project.manifest import Manifest, manifests
from codegenie_node.project.paths import is_within, join
from codegenie_node.project.scripts import Script, scripts_for

MOST_SCRIPTS = 4
"""Besides the build."""
# `bundle` tends to format the source, and then call `package`.
_NAMES = ("build", "package", "bundle", "dist", "pack", "ncc", "compile", "production", "prod")
_LAST = ("prepare", "prepack", "prepublishOnly")
_OTHER_ENDS = re.compile(r"watch|dev|serve|start|test|lint|check|clean|docs?\b|docker|publish")
_NEVER_ENDS = re.compile(r"--watch\b|\s-w(\s*$|\s+[-&])|\b(serve|nodemon|webpack-dev-server)\b")
_TARGET = re.compile(r"(?:--out[\w-]*|\s-o|>)[ =]*([\w./-]+)")
_FETCHED_CLEANER = re.compile(r"\bnpx (?:(?:-y|--yes) )?rimraf(?:@\S+)? ")


def scripts_that_may_write(
    snapshot: Snapshot, outputs: Sequence[Output], build_command: str | None
) -> list[Script]:
    """They are run in this order on one checkout, since `package` often needs `build` first."""
    build = scripts_for(snapshot, "build", build_command)
    owners = [m for m in manifests(snapshot) if any(is_within(o.name, m.folder) for o in outputs)]
    found = [script for manifest in reversed(owners) for script in _ranked(manifest, outputs)]
    return [*build, *[script for script in found if script not in build][:MOST_SCRIPTS]]


def offline(script: Script) -> Script:
    """GitHub's templates have `npx` download a program only to delete the old output."""
    command = _FETCHED_CLEANER.sub("rm -rf ", script.command)
    return script if command == script.command else Script(script.folder, None, command)


def _ranked(manifest: Manifest, outputs: Sequence[Output]) -> Iterator[Script]:
    def names_an_output(command: str) -> bool:
        targets = [join(manifest.folder, target) for target in _TARGET.findall(command)]
        return any(t == output.folder or output.holds(t) for t in targets for output in outputs)

    scripts = {
        name: command
        for name, command in manifest.scripts.items()
        if name in _LAST or not _OTHER_ENDS.search(name)
        if not _NEVER_ENDS.search(command)
    }
    names = [
        *(name for name in _NAMES if name in scripts),
        *(name for name, command in scripts.items() if names_an_output(command)),
        *(name for name in scripts if not set(re.split("[:_-]", name)).isdisjoint(_NAMES)),
        *(name for name in _LAST if name in scripts),
    ]
    return (Script(manifest.folder, name, scripts[name]) for name in dict.fromkeys(names))
