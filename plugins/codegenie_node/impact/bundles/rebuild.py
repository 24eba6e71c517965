"""Rebuilding the output that the base reproduces, and warning of all else that holds old code."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import msgspec

from codegenie import CodegenieError, Snapshot, ext
from codegenie_node.impact.bundles.contents import Leaving
from codegenie_node.impact.bundles.emitted import Emitted, changed_files
from codegenie_node.impact.bundles.outputs import Output, outputs_of
from codegenie_node.impact.bundles.scripts import scripts_that_may_write
from codegenie_node.impact.bundles.trial import Trial, try_scripts
from codegenie_node.impact.change import lockfile_of
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.bundled import is_bundled
from codegenie_node.project.scripts import Script
from codegenie_node.runtime.node import tools_of
from codegenie_node.runtime.recall import recalled
from codegenie_node.runtime.side import Side
from codegenie_node.settings import BuildSettings

_GROUP = "bundles"
_FORMAT = 1
_BY_HAND = "Rebuild it on this branch, and commit it."


class NodeBundler(ext.Bundler):
    def rebuild(self, context: ext.RunContext, upgraded: Snapshot) -> ext.Rebuild:
        if (work := _work_for(context, upgraded)) is None:
            return ext.Rebuild()
        if not work.outputs:
            return ext.Rebuild(tuple(work.bundles))
        with suppress(msgspec.DecodeError):
            known = ext.load_bytes(_GROUP, _key(context, upgraded.tree_id))
            return ext.Rebuild(msgspec.json.decode(known, type=tuple[ext.Bundle, ...]))
        work.run()
        bundles = tuple(work.bundles)
        if not work.met_a_failure:  # so that a second run, which finds them rebuilt, builds nothing
            key = _key(context, upgraded.tree_with(work.files))
            ext.store_bytes(_GROUP, key, msgspec.json.encode(bundles))
        return ext.Rebuild(bundles, work.files)

    def outdated(self, context: ext.RunContext, upgraded: Snapshot) -> list[ext.Bundle]:
        if (work := _work_for(context, upgraded)) is None:
            return []
        work.give_up("The work stopped before it was rebuilt. Run `codegenie fix` again.")
        return work.bundles


def _work_for(context: ext.RunContext, upgraded: Snapshot) -> "_Rebuilding | None":
    """None without lockfiles. The copies, which no build renews, are already among its bundles."""
    old, new = (lockfile_of(context, side) for side in (context.base, upgraded))
    if old is None or new is None:
        return None
    outputs = outputs_of(context.base)
    leaving = Leaving(context.base, old, new, outputs)
    return _Rebuilding(context, upgraded, outputs, leaving, list(_copies(context.base, leaving)))


def _key(context: ext.RunContext, tree: str) -> str:
    base, node = context.base, context.shared(tools_of).node.version
    folder = base.repository_path("")
    return ext.cache_key(_FORMAT, base.tree_id, tree, folder, context.settings.key, node)


def _copies(base: Snapshot, leaving: Leaving) -> Iterator[ext.Bundle]:
    names: dict[str, set[str]] = {}
    for path, name in leaving.copies():
        names.setdefault(path, set()).add(name)
    for path, held in names.items():
        message = f"It is a committed copy of the old {ext.first_few(sorted(held))}. Replace it."
        yield ext.Bundle(base.repository_path(path), False, message, tuple(sorted(held)))


@dataclass
class _Rebuilding:
    context: ext.RunContext
    upgraded: Snapshot
    outputs: Sequence[Output]
    leaving: Leaving
    bundles: list[ext.Bundle]
    files: dict[str, bytes | None] = field(default_factory=dict)
    met_a_failure: bool = False

    def give_up(self, why: str) -> None:
        for output in (output for output in self.outputs if output.sure):
            self._warn(output, why)

    def run(self) -> None:
        base, outputs = self.context.base, self.outputs
        if not (settings := self.context.settings[BuildSettings]).enabled:
            self.give_up(f"`build.enabled` is false. {_BY_HAND}")
            return
        scripts = scripts_that_may_write(base, outputs, settings.command)
        at_the_base = partial(self._try, base, scripts, outputs)
        before = recalled(self.context, _GROUP, at_the_base, lambda trial: not trial.failures)
        steps = {o: step for o in outputs if (step := before.reproducing(o)) is not None}
        for output in (output for output in outputs if output not in steps):
            self._explain(output, before)
        if not steps:
            return
        # An earlier rebuild on the branch may have added chunks.
        later = {output.name: output.scripts for output in outputs_of(self.upgraded)}
        own = [
            replace(o, scripts=tuple(sorted({*o.scripts, *later.get(o.name, ())}))) for o in steps
        ]
        own = [o if o.folder else old for o, old in zip(own, steps, strict=True)]
        needed = [script for script, _ in before.states[: max(steps.values()) + 1]]
        after = self._try(self.upgraded, needed, own)
        for output, step in steps.items():
            script, seen = before.states[step]
            if after.failures:
                self._warn(output, f"With the upgrades, {after.failures[0]}. {_BY_HAND}")
            else:
                self._take(script, seen[output.name], after.states[step][1][output.name])

    def _try(self, side: Snapshot, scripts: Sequence[Script], outputs: Sequence[Output]) -> Trial:
        if not scripts:
            return Trial()
        is_base = side is self.context.base
        with ExitStack() as cleanup:
            scratch = Path(tempfile.mkdtemp(dir=self.context.scratch, prefix=""))
            cleanup.callback(ext.remove, scratch)
            own = replace(self.context, scratch=scratch, cleanup=cleanup)
            try:
                built = Side(own, side, "base" if is_base else "head")
                trial = try_scripts(built, scripts, outputs, until_reproduced=is_base)
            except StepFailed as failure:
                trial = Trial(failures=[failure.summary])
            except CodegenieError as error:
                trial = Trial(failures=[ext.one_line(error.problem).removesuffix(".")])
        self.met_a_failure |= bool(trial.failures)
        return trial

    def _explain(self, output: Output, trial: Trial) -> None:
        written = [
            (s, seen[output.name]) for s, seen in trial.states if seen[output.name].is_written
        ]
        if written:
            script, emitted = written[0]
            paths = emitted.differing or emitted.unwritten
            self._warn(
                output,
                f"Even without the upgrades, {script} does not reproduce {self._listed(paths)}, "
                f"so a rebuild would ship other changes too. {_BY_HAND}",
            )
        elif output.sure and trial.failures:
            self._warn(output, f"At the base, {trial.failures[0]}. {_BY_HAND}")
        elif output.sure:
            remedy = "Name its command in `build.command`, or rebuild it on this branch."
            self._warn(output, f"No script was found that writes it. {remedy}")

    def _take(self, script: Script, base: Emitted, head: Emitted) -> None:
        output, snapshot = base.output, base.snapshot
        if not head.is_written:
            self._warn(output, f"With the upgrades, {script} no longer writes it. {_BY_HAND}")
            return
        files = changed_files(base, head)
        self.files |= files
        paths = {*files, *filter(output.holds, (*snapshot.paths, *self.upgraded.paths))}
        if files or any(snapshot.blob(path) != self.upgraded.blob(path) for path in paths):
            message = f"That took {script}, which reproduces the committed files at the base."
            if base.differing:
                message += (
                    f" Left alone, as it comes out otherwise: {self._listed(base.differing)}."
                )
            self.bundles.append(ext.Bundle(snapshot.repository_path(output.name), True, message))
        if unwritten := tuple(
            p for p in base.unwritten if output.sure and is_bundled(snapshot.read(p))
        ):
            why = (
                f"Running {script} does not write {self._listed(unwritten)}. Rebuild or delete it."
            )
            self._warn(Output("", unwritten, sure=True), why)

    def _warn(self, output: Output, why: str) -> None:
        """Unless none of the old releases can be in it."""
        if names := self.leaving.within(output):
            path = self.context.base.repository_path(output.name)
            message = f"It can include the old {ext.first_few(names, 3)}. {why}"
            self.bundles.append(ext.Bundle(path, False, message, tuple(names)))

    def _listed(self, paths: Sequence[str]) -> str:
        return ext.first_few([f"`{self.context.base.repository_path(p)}`" for p in paths], 3)
