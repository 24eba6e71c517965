"""The comparison by the project's own checkers, or by tsc where those can't run at the base."""

from codegenie import GateContext
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.typecheck.checker import Substituted
from codegenie_node.typecheck.checkers.combined import Combined
from codegenie_node.typecheck.comparison import TypeComparison
from codegenie_node.typecheck.scope import Scope

_CANNOT_RUN = ("crashed", "unreadable_output")


def compare_types(context: GateContext) -> TypeComparison:
    scope = Scope(context.base)
    return TypeComparison(context, Combined(scope), scope)


def fall_back(types: TypeComparison, problem: StepFailed | Substituted) -> TypeComparison | None:
    """tsc alone, if the checkers fail at the base too, as an old vue-tsc does on a new compiler."""
    if not _is_the_checkers(problem) or not types.scope.frameworks(types.context.base):
        return None
    try:
        types.checker.verify(types.sides.base.installed.sandbox)
        _ = types.baseline
    except (StepFailed, Substituted) as at_base:
        if _is_the_checkers(at_base):
            plain = TypeComparison(types.context, Combined(Scope()))
            plain.set_aside = str(at_base)
            return plain
    return None


def _is_the_checkers(problem: StepFailed | Substituted) -> bool:
    return isinstance(problem, Substituted) or problem.reason in _CANNOT_RUN
