"""A module that reaches a moved package loads at the base, and throws at the head."""

from collections.abc import Iterator

from codegenie.ext import first_few, one_line, plural
from codegenie_node.impact.change import Impact
from codegenie_node.impact.loading.breaks import faults_of
from codegenie_node.impact.loading.survey import Survey
from codegenie_node.impact.outcome import NotChecked, Outcome

_WHY = {
    "late": "took too long, or crashed Node",
    "stopped": "printed its usage, started a program or needed the network",
    "throws": "threw or exited with an error that the upgrade is not shown to cause",
}


def check(impact: Impact) -> Iterator[Outcome]:
    survey = impact.context.shared(Survey)

    yield from faults_of(impact.context, "load-fails")
    if unbuilt := [path for path in survey.sources if not survey.modules.runnable(path)]:
        yield _note(unbuilt, "Node can't run the source, and no built file was found")
    for status, why in _WHY.items():
        loads = [load for load in survey.loads if survey.head[load].status == status]
        if status == "throws" and _some_break(impact):
            loads = [load for load in loads if not survey.base[load].works]
        if loads:
            said = one_line(survey.head[loads[0]].message, 120)
            yield _note([survey.loads[load] for load in loads], f"each {why}", said)


def _some_break(impact: Impact) -> bool:
    rules = ("load-fails", "require-esm", "package-left")
    return any(any(faults_of(impact.context, rule)) for rule in rules)


def _note(paths: list[str], why: str, error: str = "") -> NotChecked:
    names = one_line(first_few(paths, 3))
    said = f", such as {error}" if error else ""
    return NotChecked(f"{plural(len(paths), 'module')} not loaded ({names}): {why}{said}")
