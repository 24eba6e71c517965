"""Which checkers to compare with, and which to fall back on where those can't run."""

from codegenie import GateContext
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.node import tools_of
from codegenie_node.typecheck.checker import Substituted
from codegenie_node.typecheck.checkers.combined import Combined
from codegenie_node.typecheck.comparison import TypeComparison
from codegenie_node.typecheck.scope import Scope

_CANNOT_RUN = ("crashed", "unreadable_output")


def compare_types(context: GateContext) -> TypeComparison:
    return _comparison(context, Scope(context.base, context.shared(tools_of)))


def without_borrowing(types: TypeComparison, why: str) -> TypeComparison | None:
    """A checker that the project never asked for must not cost it its verdict."""
    context = types.context
    if not types.scope.borrows(context.head):
        return None
    return _comparison(context, Scope(context.base), why)


def fall_back(types: TypeComparison, problem: StepFailed | Substituted) -> TypeComparison | None:
    """tsc alone, if the checkers fail at the base too, as an old vue-tsc does on a new compiler."""
    if own := without_borrowing(types, str(problem)):
        return own
    if not _is_the_checkers(problem) or not types.scope.frameworks(types.context.base):
        return None
    try:
        types.checker.verify(types.sides.base.installed.sandbox)
        _ = types.baseline
    except (StepFailed, Substituted) as at_base:
        if _is_the_checkers(at_base):
            return _comparison(types.context, Scope(), str(at_base))
    return None


def _comparison(context: GateContext, scope: Scope, set_aside: str = "") -> TypeComparison:
    types = TypeComparison(context, Combined(scope), scope)
    types.set_aside = set_aside
    return types


def _is_the_checkers(problem: StepFailed | Substituted) -> bool:
    return isinstance(problem, Substituted) or problem.reason in _CANNOT_RUN
