"""A fleet for a terminal."""

from collections.abc import Iterator, Sequence

from click import style

from codegenie.report.fleet_summary import FleetSummary, Spread
from codegenie.text import one_line

_FEW_ADVISORIES = 5
_SHOWN = 10
_NOTES = 50


def fleet_text(summary: FleetSummary) -> str:
    limit = _SHOWN if len(summary.spreads) > _FEW_ADVISORIES else None
    colour = "green" if summary.is_all_clear else "red" if summary.exit_code == 1 else "yellow"
    ending = [
        style(f"{summary.headline}.", fg=colour, bold=True),
        *(style(f"Advisories: {source}", dim=True) for source in summary.sources),
    ]
    blocks = [
        *("\n".join(_spread(one, limit)) for one in summary.spreads),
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


def _spread(one: Spread, limit: int | None) -> Iterator[str]:
    name = style(one_line(f"{one.advisory} in {one.package}"), bold=True)
    about = one_line(", ".join([one.severity, *one.aliases]), 100)
    yield f"{name}  {about}  {style(one_line(one.summary, 100), dim=True)}"
    for label, colour in (("affected", "red"), ("ignored", "yellow"), ("fixed", "green")):
        if names := getattr(one, label):
            yield f"  {style(f'{len(names):,} {label}', fg=colour)}"
            yield from (f"    {one_line(name)}" for name in _first(names, limit))


def _branches(summary: FleetSummary) -> Iterator[str]:
    for one in summary.branches:
        left = f", {one.remaining} left" if one.remaining else ""
        where = f"{one.name} at {one.place}, built on {one.built_on}"
        yield one_line(f"{one.repository}: {one.fixed} fixed{left}; {where}", 1000)


def _first(items: Sequence[str], limit: int | None) -> list[str]:
    if limit is None or len(items) <= limit:
        return list(items)
    return [*items[:limit], f"… and {len(items) - limit:,} more; --format json lists all"]


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(one_line, _first(names, _SHOWN)))


def _section(title: str, lines: Sequence[str]) -> str:
    return "\n  ".join([style(title, bold=True), *lines]) if lines else ""
