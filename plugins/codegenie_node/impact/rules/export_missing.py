"""A subpath, an export or a method that the project uses is there at the base, and is gone."""

from collections.abc import Iterator

from codegenie.ext import first_few, one_line
from codegenie_node.impact.change import Impact
from codegenie_node.impact.loading.breaks import faults_of
from codegenie_node.impact.loading.survey import Survey
from codegenie_node.impact.outcome import NotChecked, Outcome


def check(impact: Impact) -> Iterator[Outcome]:
    survey = impact.context.shared(Survey)
    faults = list(faults_of(impact.context, "export-missing"))
    yield from faults
    unread = {
        use.chain.specifier
        for use, task in survey.tries.items()
        if use.role == "call" and impact.moved_by(use)
        if (status := survey.head[task].status) in ("late", "stopped", "unloadable")
        if status != "unloadable" or survey.base[task].status != "ok" or len(task.loaders) > 1
    }
    if unread and not faults:
        names = one_line(first_few(sorted(unread)))
        yield NotChecked(f"some uses of {names} were not looked up: Node could not try them here")
