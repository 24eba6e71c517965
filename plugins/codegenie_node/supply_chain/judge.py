"""Running the rules over the releases that a patch newly locks."""

import time
from collections.abc import Sequence

from codegenie import CodegenieError, GateContext, TrustSignal
from codegenie.ext import one_line
from codegenie_node.managers.protocol import ReleaseAge, manager_of
from codegenie_node.managers.registry import Registry, Release
from codegenie_node.managers.toolchain import StepFailed, Tools
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.runtime.node import tools_of
from codegenie_node.settings import FixSettings
from codegenie_node.supply_chain import NOTHING_NEW, RULES
from codegenie_node.supply_chain.arrival import DAY_S, Arrival, remarks_on
from codegenie_node.supply_chain.locked import NewlyLocked, newly_locked
from codegenie_node.supply_chain.routing import Routing
from codegenie_node.supply_chain.verdict import Review, not_checked, verdict

_OUR_AGE = "fix.min_release_age_days"


def judge_releases(context: GateContext) -> TrustSignal:
    tools = context.shared(tools_of)
    try:
        releases = newly_locked(context.head, tools)
    except (CodegenieError, StepFailed) as error:
        problem = error.summary if isinstance(error, StepFailed) else error.problem
        return not_checked(one_line(f"nothing was checked for a hijack: {problem}"))
    if not releases:
        return TrustSignal.not_applicable(NOTHING_NEW)
    routing, registry = Routing(context.head, tools), Registry(tools)
    unknown = {n.package.name: why for n in releases if (why := routing.why_not_asked(n))}
    unknown |= registry.fetch_briefly({new.package.name for new in releases} - unknown.keys())
    ages, doubt = _ages(context, tools)
    reviews = [
        Review(new, unchecked=why)
        if (why := unknown.get(new.package.name))
        else review(new, registry.releases(new.package.name), ages, time.time())
        for new in releases
    ]
    return verdict(reviews, doubt)


def review(
    new: NewlyLocked, published: Sequence[Release], ages: Sequence[ReleaseAge], now: float
) -> Review:
    """`published` are all the package's releases, the lowest first."""
    release = next((r for r in published if r.version == new.package.version), None)
    if release is None:
        return Review(new, unchecked="the registry does not list it")
    arrival = Arrival(
        release=release,
        earlier=published[: published.index(release)],
        locked={package.version for package in new.at_base},
        direct=new.direct,
        now=now,
        ages=ages,
    )
    return Review(new, list(remarks_on(arrival, RULES)))


def _ages(context: GateContext, tools: Tools) -> tuple[list[ReleaseAge], str]:
    """The project's, and what is wrong with one that can't be read."""
    ages = []
    # Our default is for the releases that `fix` chooses. No project has agreed to it for others.
    if _OUR_AGE in context.settings.chosen:
        days = context.settings[FixSettings].min_release_age_days
        ages.append(ReleaseAge(seconds=days * DAY_S, setting=_OUR_AGE))
    try:
        if MANIFEST in context.base and (age := manager_of(context.base).release_age(tools)):
            ages.append(age)
    except CodegenieError as error:
        return ages, one_line(f"the release age is unchecked: {error.problem}")
    return ages, ""
