"""One rule per module: `check(impact)` yields its outcomes. The id is the module's name."""

import importlib
import pkgutil
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from codegenie_node.managers.toolchain import StepFailed

if TYPE_CHECKING:
    from codegenie_node.impact.change import Impact
    from codegenie_node.impact.outcome import Outcome

RULES = tuple(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


def outcomes(impact: "Impact", rules: Sequence[str] = RULES) -> Iterator[tuple[str, "Outcome"]]:
    from codegenie_node.impact.outcome import NotChecked

    for rule in rules:
        module = importlib.import_module(f"{__name__}.{rule.replace('-', '_')}")
        try:
            for outcome in module.check(impact):
                yield rule, outcome
        except StepFailed as failure:
            gap = "the two sides of the upgrade were not compared"
            yield rule, NotChecked(f"{gap}, because {failure.summary}", gap)
