"""What the `upgrade` signal's evidence for each package says of one of `fix`'s upgrades."""

from codegenie import TrustSignal
from codegenie.ext import Upgrade

_WEAKEST_FIRST = ("unexercised", "partial", "exercised", "tooling")
"""`tooling` comes last, or an application's package would go by its `@types`."""


def evidence_for(upgrade: Upgrade, signal: TrustSignal) -> str | None:
    """The weakest among the vulnerable package and those that move for it."""
    arrivals = {(move.package, move.new) for move in upgrade.moves}
    found = set()
    for name in {upgrade.package, *(move.package for move in upgrade.moves)}:
        entries = [e for e in signal.details.get("packages", ()) if e["package"] == name]
        # A later upgrade may have taken the package further.
        own = [entry for entry in entries if (name, entry["to"]) in arrivals] or entries
        found |= {entry["evidence"] for entry in own}
    return next((word for word in _WEAKEST_FIRST if word in found), None)
