"""Running scripts on one side, in the jail, to see what they make of committed output."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from codegenie_node.impact.bundles.emitted import Emitted
from codegenie_node.impact.bundles.outputs import Output
from codegenie_node.impact.bundles.scripts import offline
from codegenie_node.managers.toolchain import how_it_ended
from codegenie_node.project.paths import JAVASCRIPT
from codegenie_node.project.scripts import Script
from codegenie_node.runtime.checkout import Checkout
from codegenie_node.runtime.side import Side
from codegenie_node.runtime.writes import moment, written_since
from codegenie_node.settings import BuildSettings

_MARK = b"\n \t\n"


@dataclass
class Trial:
    states: list[tuple[Script, dict[str, Emitted]]] = field(default_factory=list)
    """After each script that succeeded, the outputs by name."""
    failures: list[str] = field(default_factory=list)

    def reproducing(self, output: Output) -> int | None:
        """The first state with the most of the output written, and that as it was committed."""
        emitted = [seen[output.name] for _, seen in self.states]
        fitting = (n for n, state in enumerate(emitted) if state.is_reproduced)
        return min(fitting, key=lambda n: len(emitted[n].unwritten), default=None)


def try_scripts(
    side: Side, scripts: Sequence[Script], outputs: Sequence[Output], *, until_reproduced: bool
) -> Trial:
    """Raises StepFailed if the side can't be installed."""

    def work(side: Side) -> Trial:
        sandbox = side.installed.require().sandbox
        checkout, trial = sandbox.checkout, Trial()
        # Some bundlers leave a file alone that is up to date, which would look like no work.
        marked = {
            path: side.snapshot.read(path) + _MARK
            for output in outputs
            for path in output.scripts
            if path in side.snapshot
        }
        for path, content in marked.items():
            checkout.write(path, content)
        started = moment(checkout)
        for script in scripts:
            side.context.progress(f"Running {script} at the {side.name}, for the committed output")
            done = sandbox.run_script(
                offline(script), "build", side.context.settings[BuildSettings]
            )
            if not done.ok:
                trial.failures.append(f"{script} {how_it_ended(done)}")
                continue
            paths = {*side.snapshot.paths, *written_since(checkout, started, dependencies=False)}
            seen = {o.name: _emitted(checkout, o, paths, marked) for o in outputs}
            trial.states.append((script, seen))
            if until_reproduced and all(e.is_reproduced and not e.unwritten for e in seen.values()):
                break
        return trial

    return side.attempt(work)


def _emitted(
    checkout: Checkout, output: Output, paths: set[str], marked: dict[str, bytes]
) -> Emitted:
    def is_a_new_chunk(path: str) -> bool:
        beside = not output.folder and "/" not in path
        return beside and path.endswith(JAVASCRIPT) and path not in checkout.snapshot

    own = sorted(path for path in paths if output.holds(path) or is_a_new_chunk(path))
    checkout.snapshot.preload(path for path in own if path in checkout.snapshot)
    read = ((path, checkout.read(path)) for path in own)
    files = {p: content for p, content in read if content is not None and content != marked.get(p)}
    return Emitted(checkout.snapshot, output, files)
