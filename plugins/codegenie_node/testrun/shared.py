"""The one run of the tests on each side, for every signal that reads it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from codegenie import GateContext
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.recall import has_the_bases_files, is_offline, known_of_the_base
from codegenie_node.runtime.side import Side, Sides
from codegenie_node.testrun.commands import is_lone_runner
from codegenie_node.testrun.compare import identity
from codegenie_node.testrun.instrument import Watch
from codegenie_node.testrun.machinery import rewritten_machinery
from codegenie_node.testrun.run import SuiteRun, run_suite

_BASES_RUN = "tests"


@dataclass
class SuiteRuns:
    """Ask for it as `context.shared(SuiteRuns)`. Each property raises StepFailed."""

    context: GateContext
    watch: Watch | None = None
    """What the head's first run is to observe. Set it before that is asked for."""

    @cached_property
    def rewritten_before(self) -> list[str]:
        """The parts of the test machinery that the head's install and build have written."""
        return rewritten_machinery(self.context.shared(Sides).head.built.sandbox, after_tests=False)

    @cached_property
    def first(self) -> SuiteRun:
        self.rewritten_before  # noqa: B018 - it can't be told once the tests have run
        run = run_suite(self.context.shared(Sides).head, watch=self.watch)
        known = self.context.shared(known_of_the_base)
        if has_the_bases_files(self.context, self.context.head):
            self._remember(run)
        elif _BASES_RUN in known and _is_outdone(known[_BASES_RUN], run):
            del known[_BASES_RUN]
        return run

    @cached_property
    def head(self) -> SuiteRun:
        """No failure in it can be the watcher's doing."""
        if self.watch is None or self.first.green:
            return self.first
        with suppress(StepFailed):
            if not self.first.troubled and _failures(self.first) <= _failures(self.base):
                return self.first
        return run_afresh(self.context.shared(Sides).head, "unwatched")

    @cached_property
    def base(self) -> SuiteRun:
        """It may be from an earlier gate of the same command."""
        keep_going = self.keep_going
        run: SuiteRun | None = self.context.shared(known_of_the_base).get(_BASES_RUN)
        return run if run and self._would_end_alike(run, keep_going=keep_going) else self.base_here

    @cached_property
    def base_here(self) -> SuiteRun:
        """One that has left its traces in the base's sandbox."""
        run = run_suite(self.context.shared(Sides).base, keep_going=self.keep_going)
        self._remember(run)
        return run

    def _remember(self, run: SuiteRun) -> None:
        """Unless the network or a busy machine may be why it has failed."""
        offline = is_offline(self.context)
        whole = not any(step.done.timed_out for step in (*run.steps, *run.failed_guesses))
        if whole and (offline or (run.green and not run.failed_guesses)):
            self.context.shared(known_of_the_base)[_BASES_RUN] = run

    def _would_end_alike(self, run: SuiteRun, *, keep_going: bool) -> bool:
        return all(
            step.kept_going == (keep_going or is_lone_runner(self.context.base, step.script))
            for step in run.steps
            if step.has_failures
        )

    @property
    def keep_going(self) -> bool:
        """Whether runs after the head's first go on past a runner whose tests fail."""
        # A script that succeeds in spite of failed tests may depend on the runner's exit code.
        return self.first.stopped_at_failure or not self.first.failed

    @property
    def upset(self) -> bool:
        """Whether the tests went otherwise without the watcher."""
        return _failures(self.first) != _failures(self.head)

    def head_again(self) -> SuiteRun:
        """A run of the head that is not `head`."""
        first = self.first
        if first is not self.head and first.failed and not (self.upset or first.stopped_at_failure):
            return first
        return run_afresh(self.context.shared(Sides).head, "again", keep_going=self.keep_going)

    def watch_the_base(self, watch: Watch) -> SuiteRun:
        """Call it at most once."""
        base = self.context.shared(Sides).base
        if "base_here" in vars(self):
            return run_afresh(base, "watched", keep_going=True, watch=watch)
        return run_suite(base, keep_going=True, watch=watch)


def run_afresh(
    side: Side, label: str, *, keep_going: bool = False, watch: Watch | None = None
) -> SuiteRun:
    """In a new sandbox, or a broken test could pass on what its first run left behind."""
    fresh = Side(side.context, side.snapshot, f"{side.name}-{label}")
    return run_suite(fresh, keep_going=keep_going, watch=watch)


def _is_outdone(base: SuiteRun, head: SuiteRun) -> bool:
    """Then the base's failure may have been a flaky one, which must not go on excusing others."""
    mended = base.troubled.keys() - head.troubled.keys()
    return bool(mended) or not set(map(identity, base.failed)) <= set(map(identity, head.failed))


def _failures(run: SuiteRun) -> set[object]:
    return {*map(identity, run.failed), *run.troubled}
