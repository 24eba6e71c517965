"""A fleet for an issue or a job summary."""

from collections.abc import Sequence

from codegenie.report import markdown as md
from codegenie.report.fleet_summary import FleetSummary
from codegenie.report.scan_markdown import advisory_link

_NAMES = 500
"""About how many names of repositories the table of advisories has room for."""


def fleet_markdown(summary: FleetSummary) -> str:
    limit = max(3, _NAMES // max(1, len(summary.spreads)) // 2)
    columns = 5 if summary.action == "fix" else 4
    advisories = (
        [
            " ".join([advisory_link(spread.advisory), *map(md.code, spread.aliases[:3])]),
            md.code(spread.package),
            spread.severity,
            _names(spread.affected, limit)
            + (f"; ignored in {_names(spread.ignored, limit)}" if spread.ignored else ""),
            _names(spread.fixed, limit),
        ][:columns]
        for spread in summary.spreads
    )
    branches = (
        [*map(md.code, (b.repository, b.name, b.built_on, b.place)), str(b.fixed), str(b.remaining)]
        for b in summary.branches
    )
    reasons = ([md.code(why), _names(names, 10)] for why, names in summary.held_back.items())
    problems = ([md.code(name), md.prose(why)] for name, why in summary.problems)
    header = ["Advisory", "Package", "Severity", "Affected", "Fixed"][:columns]
    plans = ([md.code(name), md.code(plan, 600)] for name, plan in summary.plans)
    mark = "✅" if summary.is_all_clear else "❌" if summary.exit_code == 1 else "⚠️"
    return md.document(
        f"## {mark} {summary.headline}",
        md.table(header, advisories, 30_000),
        md.table(["Repository", "Branch", "Built on", "Where", "Fixed", "Left"], branches, 12_000),
        md.table(["Repository", "Plan"], plans, 12_000),
        md.table(["Findings left because", "In"], reasons, 4000),
        md.table(["Repository", "Problem"], problems, 8000),
        md.bullets(map(md.prose, summary.asides), 3000),
        md.bullets((f"Advisories: {md.text(source)}" for source in summary.sources), 1000),
    )


def _names(names: Sequence[str], limit: int) -> str:
    shown, room = [], 10_000
    for name in map(md.code, names[:limit]):
        if (room := room - len(name.encode())) < 0:
            break
        shown.append(name)
    more = f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else ""
    return f"**{len(names):,}**: {', '.join(shown)}{more}" if names else "0"
