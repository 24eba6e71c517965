"""How much of each move the tests have shown to work."""

from dataclasses import replace

from codegenie import TrustSignal
from codegenie_node.impact.change import Impact


def with_evidence(signal: TrustSignal, impact: Impact) -> TrustSignal:
    """Adds `details.packages`."""
    packages = [
        {
            "package": moved.name,
            "from": moved.before,
            "to": moved.after,
            "evidence": "unexercised",
            "sites": len(impact.sites(moved)),
            "sites_run": 0,
        }
        for moved in impact.moves.packages
    ]
    return replace(signal, details={**signal.details, "packages": packages})
