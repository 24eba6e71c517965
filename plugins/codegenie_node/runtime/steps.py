"""Running the scripts of a step that later ones rest on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from codegenie import Completed
from codegenie_node.managers.toolchain import StepFailed, how_it_ended
from codegenie_node.project.scripts import Script
from codegenie_node.runtime.guard import is_judged, trust_settings
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.settings import StepSettings


@dataclass(frozen=True)
class Finished:
    """A sandbox after a step. It can still be read and used where the step has failed."""

    sandbox: Sandbox
    failure: StepFailed | None = None

    def require(self) -> Self:
        """Raises the failure, if there is one."""
        if self.failure:
            raise self.failure
        return self


def run_scripts(
    sandbox: Sandbox, scripts: Sequence[Script], step: str, settings: StepSettings
) -> StepFailed | None:
    """Run each until one fails, then undo their edits to what judges the patch."""
    failure = None
    for script in scripts:
        sandbox.context.progress(f"Running {script} at the {sandbox.side}")
        if failure := failure_of(sandbox.run_script(script, step, settings), step, str(script)):
            break
    if scripts:
        sandbox.checkout.restore(is_judged)
        trust_settings(sandbox.context.base, sandbox.checkout)
    return failure


def failure_of(done: Completed, step: str, what: str) -> StepFailed | None:
    if done.ok:
        return None
    return StepFailed(f"{step}_failed", f"{what} {how_it_ended(done)}", done.output)
