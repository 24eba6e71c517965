"""A release is younger than the project allows."""

from datetime import UTC, datetime

from codegenie_node.settings import FixSettings
from codegenie_node.supply_chain.arrival import DAY_S, Arrival, Remark, Remarks

_USUAL_DAYS = FixSettings().min_release_age_days


def check(arrival: Arrival) -> Remarks:
    release = arrival.release
    ages = [a for a in arrival.ages if a.seconds and not a.exempts(release.name, release.version)]
    if release.published is None:
        yield Remark("unknown", "publication date")
        if ages:
            yield Remark("doubt", f"has no date in the registry, so {ages[0].setting} is unchecked")
        return
    longest = max(ages, key=lambda age: age.seconds, default=None)
    if longest and not arrival.has_stood(release, longest.seconds):
        when = f"was only published on {_moment(release.published)}"
        yield Remark("fault", f"{when}, which is too new for {longest.setting}")
    elif not arrival.ages and not arrival.has_stood(release, _USUAL_DAYS * DAY_S):
        yield Remark("doubt", f"is less than {_USUAL_DAYS:g} days old")


def _moment(published: float) -> str:
    try:
        return f"{datetime.fromtimestamp(published, UTC):%Y-%m-%d at %H:%M} UTC"
    except (ValueError, OverflowError):
        return "a day that has yet to come"
