"""Uses that a patch writes in place of others. They never ran at the base, but those did."""

from collections.abc import Iterable, Iterator

from codegenie_node.impact.answers.base_calls import base_graph
from codegenie_node.impact.loading.survey import Survey
from codegenie_node.source.usage import Use, uses_in


def replacements(survey: Survey, uses: Iterable[Use]) -> Iterator[tuple[Use, Use]]:
    """Those of `uses` that are new, each with a call that its file no longer makes."""
    impact = survey.impact
    edited = {c.new: c.old for c in impact.context.changes if c.new and c.old}
    suspects = [use for use in uses if use.path in edited and _is_certain(survey, use)]
    before = uses_in(impact.context.shared(base_graph), impact.concerns) if suspects else []
    known = set(map(_wording, before))
    for use in suspects:
        kept = {_wording(other) for other in impact.uses if other.path == use.path}
        lost = [
            old
            for old in before
            if (old.path, old.chain.package, old.role)
            == (edited[use.path], use.chain.package, "call")
            if _wording(old) not in kept
        ]
        if lost and _wording(use) not in known:
            yield use, min(lost, key=lambda old: abs(old.line - use.line))


def _is_certain(survey: Survey, use: Use) -> bool:
    """Plugins add members to an app or a request, and to a package once their file has loaded."""
    load = survey.modules.runnable(use.path)
    return (
        use.role not in ("read", "write")
        and bool(survey.impact.moved_by(use))
        and all(step.kind in ("get", "new") for step in use.chain.steps[:-1])
        and load is not None
        and load in survey.head
        and survey.head[load].works
    )


def _wording(use: Use) -> tuple[str, ...]:
    return use.chain.specifier, *use.chain.names
