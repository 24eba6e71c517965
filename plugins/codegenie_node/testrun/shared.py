"""The one run of the tests on each side, for every signal that reads it."""

from dataclasses import dataclass
from functools import cached_property

from codegenie import GateContext
from codegenie_node.runtime.side import Sides
from codegenie_node.testrun.machinery import rewritten_machinery
from codegenie_node.testrun.run import SuiteRun, run_suite


@dataclass(frozen=True)
class SuiteRuns:
    """Ask for it as `context.shared(SuiteRuns)`. Each property raises StepFailed."""

    context: GateContext

    @cached_property
    def rewritten_before(self) -> list[str]:
        """The parts of the test machinery that the head's install and build have written."""
        return rewritten_machinery(self.context.shared(Sides).head.built.sandbox, after_tests=False)

    @cached_property
    def head(self) -> SuiteRun:
        self.rewritten_before  # noqa: B018 - it can't be told once the tests have run
        return run_suite(self.context.shared(Sides).head)

    @cached_property
    def base(self) -> SuiteRun:
        return run_suite(self.context.shared(Sides).base, keep_going=self.keep_going)

    @property
    def keep_going(self) -> bool:
        """Whether runs after the head's first go on past a runner whose tests fail."""
        # A script that succeeds in spite of failed tests may depend on the runner's exit code.
        return self.head.stopped_at_failure or not self.head.failed
