"""A fleet for a terminal."""

from collections.abc import Iterator, Sequence

from click import style

from codegenie.report.documents.fleet import Spread
from codegenie.report.fleet_summary import FleetSummary, RepositoryLine
from codegenie.report.standing import STATES
from codegenie.report.wording import WORST_FIRST
from codegenie.text import one_line

_FEW_ADVISORIES = 5
_SHOWN = 10
_NOTES = 50
_REPOSITORIES = 100
_WIDEST_NAME = 50
_COLOURS = {"not_checked": "yellow", "ignored": "yellow", "fixed": "green", "clean": "green"}


def fleet_text(summary: FleetSummary) -> str:
    limit = _SHOWN if len(summary.spreads) > _FEW_ADVISORIES else None
    colour = "green" if summary.is_all_clear else "red" if summary.exit_code == 1 else "yellow"
    ending = [
        style(f"{summary.headline}.", fg=colour, bold=True),
        *(style(f"Advisories: {source}", dim=True) for source in summary.sources),
    ]
    blocks = [
        *("\n".join(_spread(spread, limit)) for spread in summary.spreads),
        _section("By repository", list(_by_repository(summary.repositories))),
        _section("Plans", [f"{one_line(name)}: {plan}" for name, plan in summary.plans]),
        _section("Branches", list(_branches(summary))),
        _section(
            "Findings left, by reason",
            [f"{one_line(why)}: {_some(names)}" for why, names in summary.held_back.items()],
        ),
        _section("Problems", [f"{one_line(name)}: {why}" for name, why in summary.problems]),
        _section("Notes", _first(summary.asides, _NOTES)),
        "\n".join(ending),
    ]
    return "\n\n".join(filter(None, blocks))


def _spread(spread: Spread, limit: int | None) -> Iterator[str]:
    name = style(one_line(f"{spread.advisory} in {spread.package}"), bold=True)
    about = one_line(", ".join([spread.severity, *spread.aliases]), 100)
    yield f"{name}  {about}  {style(one_line(spread.summary, 100), dim=True)}"
    for label, colour in (("affected", "red"), ("ignored", "yellow"), ("fixed", "green")):
        if names := getattr(spread, label):
            yield f"  {style(f'{len(names):,} {label}', fg=colour)}"
            yield from (f"    {one_line(name)}" for name in _first(names, limit))


def _by_repository(lines: Sequence[RepositoryLine]) -> Iterator[str]:
    """Those that were not checked, and then the worst. The clean ones share the last line."""
    clean = [line.name for line in lines if line.standing == ("clean", "")]
    others = sorted((line for line in lines if line.standing != ("clean", "")), key=_urgency)
    shown = others[:_REPOSITORIES]
    names = [one_line(line.name) for line in shown]
    name_width = max((len(name) for name in names if len(name) <= _WIDEST_NAME), default=0)
    state_width = max((len(STATES[line.standing.state]) for line in shown), default=0)
    for name, line in zip(names, shown, strict=True):
        state = line.standing.state
        label = style(STATES[state].lower().ljust(state_width), fg=_COLOURS.get(state, "red"))
        yield f"{name:{name_width}}  {label}  {_exposure(line)}".rstrip()
    if len(others) > len(shown):
        yield f"… and {len(others) - len(shown):,} more; --format html lists all"
    if clean:
        yield f"{style(f'{len(clean):,} clean', fg='green')}: {_some(clean)}"


def _urgency(line: RepositoryLine) -> tuple[int, ...]:
    worst = (-line.severities[severity] for severity in WORST_FIRST)
    return line.standing.state != "not_checked", -line.exploited, *worst


def _exposure(line: RepositoryLine) -> str:
    parts = [
        ", ".join(f"{n:,} {name}" for name in WORST_FIRST if (n := line.severities[name])),
        line.exploited and f"{line.exploited:,} known exploited",
        line.fixed and f"{line.fixed:,} of {line.severities.total():,} fixed",
        line.standing.caveat,
    ]
    return "; ".join(str(part) for part in parts if part)


def _branches(summary: FleetSummary) -> Iterator[str]:
    for branch in summary.branches:
        left = f", {branch.remaining} left" if branch.remaining else ""
        where = f"{branch.name} at {branch.place}, built on {branch.built_on}"
        yield one_line(f"{branch.repository}: {branch.fixed} fixed{left}; {where}", 1000)


def _first(items: Sequence[str], limit: int | None) -> list[str]:
    if limit is None or len(items) <= limit:
        return list(items)
    return [*items[:limit], f"… and {len(items) - limit:,} more; --format json lists all"]


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(one_line, _first(names, _SHOWN)))


def _section(title: str, lines: Sequence[str]) -> str:
    return "\n  ".join([style(title, bold=True), *lines]) if lines else ""
