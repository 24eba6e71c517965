"""What `init` has to say about its trials: settings, proposals, and what needs no setting."""

import math
from collections.abc import Iterator, Sequence

from codegenie.ext import Inferred, first_few
from codegenie_node.commands.init_file import Entry, inline
from codegenie_node.commands.init_trials import Outcome

_TITLES = {
    "install": "The install",
    "typecheck": "The type check",
    "build": "The build",
    "tests": "The tests",
}
_ROOM = 4
"""How many times slower a busy machine may be."""


def header(inferred: Sequence[Inferred]) -> Iterator[str]:
    yield "Settings for codegenie. They are read from the base, so commit this file."
    if inferred:
        yield "These follow from the project's own files, and need no line here:"
    variables: dict[tuple[str, str], list[str]] = {}
    for found in inferred:
        step, is_variable, name = found.setting.partition(".env.")
        if is_variable:
            variables.setdefault((step, found.source), []).append(name)
        else:
            yield f"  {found.setting} = {inline(found.value)} ({found.source})"
    for (step, source), names in variables.items():
        yield f"  {step}.env: {first_few(names)} ({source})"


def entries(outcome: Outcome, typecheck_s: float | None) -> list[Entry]:
    """Each table's own keys come before its subtables."""
    kept = {
        name: Entry(name, value, extra.reason)
        for extra in outcome.kept
        for name, value in extra.settings.items()
    }
    found = [*kept.values(), *_cap(typecheck_s), *_proposals(outcome)]
    tables = ["node", *_TITLES]

    def place(entry: Entry) -> tuple[int, list[str]]:
        table, *inner, _ = entry.setting.split(".")
        return tables.index(table), inner

    return sorted(found, key=place)


def _cap(seconds: float | None) -> Iterator[Entry]:
    if seconds is not None:
        reason = f"The type check took {math.ceil(seconds)} s. This leaves room for a busy machine."
        yield Entry("typecheck.timeout_s", max(60, 30 * math.ceil(_ROOM * seconds / 30)), reason)


def _proposals(outcome: Outcome) -> Iterator[Entry]:
    installs = outcome.steps["install"].passed is not False
    for step, signal in outcome.steps.items():
        title, is_stuck = _TITLES[step], signal.passed is False
        if hosts := signal.details.get("refused_hosts"):
            result = "and could not finish" if is_stuck else "but passed without them"
            reason = (
                f"{title} tried to reach these hosts, {result}. List only those that you trust."
            )
            yield Entry(f"{step}.hosts", list(hosts), reason, proposed=True)
        if is_stuck and step != "install" and installs:
            reason = (
                f"{title} can't pass at the base: {signal.summary}. Mend that if you can. "
                "With the next line, patches are judged without this check."
            )
            yield Entry(f"{step}.enabled", False, reason, proposed=True)
    cause = outcome.steps["install"].details.get("degraded_reason")
    if not installs and cause != "registry_unreachable":
        reason = (
            f"The install fails at the base: {outcome.steps['install'].summary}. "
            "If a script is the cause, the next line leaves all install scripts out."
        )
        yield Entry("install.scripts", False, reason, proposed=True)
