"""What a build leaves undone when its compiler reports errors."""

from codegenie import GateContext
from codegenie_node.project.scripts import Script
from codegenie_node.runtime.steps import build_scripts
from codegenie_node.testrun.outline import every, leaves, outline
from codegenie_node.typecheck.failed_build import steps_after_compiler


def unreached_steps(context: GateContext, script: Script) -> list[str] | None:
    """At the head, if `script` fails so. None if that is not known, or differs at the base."""
    old, new = (outline(side, script) for side in (context.base, context.head))
    in_turn = not any(
        s.moved or (s.call and (s.call.parallel or s.call.across)) for s in every(new)
    )
    commands = [step.words for step in leaves(new)]
    rest = steps_after_compiler(commands)
    if rest is None or not in_turn or commands != [step.words for step in leaves(old)]:
        return None
    scripts = build_scripts(context, context.head)
    later = map(str, scripts[scripts.index(script) + 1 :])
    return [*(f"`{' '.join(words)}`" for words in rest), *later]
