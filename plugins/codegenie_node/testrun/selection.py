"""Which scripts are the tests, and which of their commands stay out. The base decides."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from codegenie import Snapshot
from codegenie.ext import RunContext
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.project.scripts import Script, scripts_for
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun import programs
from codegenie_node.testrun.outline import Step, leaves, outline
from codegenie_node.testrun.trimming import Cut, Trimmer

_EVIDENT = (
    *("test:unit", "test:ci", "test:run", "test-unit", "test-ci", "unit-test", "unit", "tests"),
    *("test:jest", "test:vitest", "jest", "vitest", "mocha", "test:coverage", "test:cov"),
)


@dataclass(frozen=True)
class Trimmed:
    script: Script
    steps: tuple[Step, ...]
    cuts: tuple[Cut, ...] = ()

    @property
    def is_hollow(self) -> bool:
        """Whether what is left only prints or exits, or prepares for a browser."""
        gone = leaves(cut.step for cut in self.cuts)
        idle = programs.is_no_test if self.has("browser") else programs.is_idle
        return all(idle(step.words) for step in leaves(self.steps) if step not in gone)

    def has(self, kind: str) -> bool:
        return any(cut.kind == kind for cut in self.cuts)


class Selection:
    """Ask for it as `context.shared(Selection)`."""

    def __init__(self, context: RunContext) -> None:
        self._settings = context.settings[TestsSettings]
        self._trimmer = Trimmer(context.base, has_services=bool(self._settings.services))
        self.evident: str | None = None
        """The script that stands in for a `test` script with no tests to run."""
        self.at_base = self._trim(context.base)
        asked = self._settings.command is not None or self._settings.scripts is not None
        if not asked and all(script.is_hollow for script in self.at_base):
            self.evident = self._find_evident(context.base)
            self.at_base = self._trim(context.base)

    def of(self, snapshot: Snapshot) -> list[Trimmed]:
        """A command stays out only where the base has one like it that does."""
        allowed = {cut.place for script in self.at_base for cut in script.cuts}
        return [
            Trimmed(found.script, found.steps, tuple(c for c in found.cuts if c.place in allowed))
            for found in self._trim(snapshot)
        ]

    def to_run(self, snapshot: Snapshot) -> list[Trimmed]:
        """One that only the patch has hollowed out runs, so that its lost tests are found."""
        empty = {str(found.script) for found in self.at_base if found.is_hollow}
        return [
            found
            for found in self.of(snapshot)
            if not (found.is_hollow and str(found.script) in empty and (found.cuts or self.evident))
        ]

    def emptied(self, head: Snapshot) -> Script | None:
        """A script with tests at the base that has none left to run at the head."""
        now = {str(found.script): found for found in self.of(head)}
        # Other scripts may take the place of `test`, but not of one that was chosen.
        chosen = self._settings.scripts is not None or not self.to_run(head)
        for old in (found.script for found in self.at_base if not found.is_hollow):
            kept = posixpath.join(old.folder, MANIFEST) in head
            if now[str(old)].is_hollow if str(old) in now else chosen and kept:
                return old
        return None

    def _scripts(self, snapshot: Snapshot) -> list[Script]:
        if self._settings.command is not None:
            return scripts_for(snapshot, "test", self._settings.command)
        names: Iterable[str | None] | None = self._settings.scripts
        names = dict.fromkeys(("test", self.evident) if names is None else names)
        return [script for name in names if name for script in scripts_for(snapshot, name)]

    def _trim(self, snapshot: Snapshot, scripts: Sequence[Script] | None = None) -> list[Trimmed]:
        found = []
        for script in self._scripts(snapshot) if scripts is None else scripts:
            steps = outline(snapshot, script)
            found.append(
                Trimmed(script, steps, tuple(self._trimmer.cuts(steps if script.name else ())))
            )
        return found

    def _find_evident(self, base: Snapshot) -> str | None:
        for name in _EVIDENT:
            if not all(found.is_hollow for found in self._trim(base, scripts_for(base, name))):
                return name
        return None


def test_scripts(context: RunContext, snapshot: Snapshot) -> list[Script]:
    return [found.script for found in context.shared(Selection).to_run(snapshot)]
