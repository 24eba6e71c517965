"""How much speaks for one upgrade that has passed the gate."""

from codegenie.plugins.upgrades import Upgrade
from codegenie.trust.signal import Confidence

_RAN = ("exercised", "tooling")


def is_major(upgrade: Upgrade) -> bool:
    return upgrade.recipe == "major" or upgrade.crosses_major or upgrade.overrides_major


def is_unproven(upgrade: Upgrade) -> bool:
    """Whether it crosses a major version, and the tests do not speak for that."""
    if upgrade.overrides_major or upgrade.has_stale_types:
        return upgrade.evidence != "exercised"
    return is_major(upgrade) and upgrade.evidence not in (*_RAN, "partial")


def confidence_in(upgrade: Upgrade) -> Confidence:
    if is_unproven(upgrade):
        return "low"
    is_slight = (upgrade.recipe == "lockfile" or upgrade.keeps_ranges) and not is_major(upgrade)
    return "high" if upgrade.evidence in _RAN or is_slight else "medium"


def stands_alone(upgrade: Upgrade) -> bool:
    """Whether it gets a commit of its own, which a reviewer can drop."""
    return is_major(upgrade) or confidence_in(upgrade) != "high"


def doubt_about(upgrade: Upgrade) -> str:
    """Why the confidence in it is not high."""
    ran = {
        "partial": "the tests ran only some of the places that use it",
        "tooling": "only tools use it, so no test was seen to run it",
    }.get(upgrade.evidence or "", "no test was seen to run it")
    if upgrade.overrides_major:
        return f"it forces another major version on a package, and {ran}"
    if upgrade.has_stale_types:
        return f"it is a new major version, the type check saw the old one's types, and {ran}"
    return f"it is a new major version, and {ran}" if is_major(upgrade) else ran
