"""Running the rules over the releases that a patch newly locks."""

import importlib
import time
from collections.abc import Iterator, Sequence

from codegenie import CodegenieError, GateContext, TrustSignal
from codegenie.ext import one_line
from codegenie_node.managers.protocol import ReleaseAge, manager_of
from codegenie_node.managers.registry import Registry, Release
from codegenie_node.managers.toolchain import StepFailed, Tools
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.project.semver import is_newer
from codegenie_node.runtime.node import tools_of
from codegenie_node.settings import FixSettings
from codegenie_node.supply_chain import NOTHING_NEW, RULES
from codegenie_node.supply_chain.arrival import DAY_S, Arrival
from codegenie_node.supply_chain.locked import NewlyLocked, newly_locked
from codegenie_node.supply_chain.routing import Routing
from codegenie_node.supply_chain.verdict import Review, verdict

_OUR_AGE = "fix.min_release_age_days"


def judge_releases(context: GateContext) -> TrustSignal:
    tools = context.shared(tools_of)
    try:
        releases = newly_locked(context.head, tools)
    except (CodegenieError, StepFailed) as error:  # `install` stops at the same thing
        why = error.summary if isinstance(error, StepFailed) else error.problem
        return TrustSignal.skipped(one_line(f"the versions are not known: {why}"))
    if not releases:
        return TrustSignal.not_applicable(NOTHING_NEW)
    routing, registry = Routing(context.head, tools), Registry(tools)
    unknown = {n.package.name: why for n in releases if (why := routing.why_not_asked(n))}
    unknown |= registry.fetch_briefly({new.package.name for new in releases} - unknown.keys())
    ages = list(_ages(context, tools))
    return verdict(
        [
            Review(new, unchecked=why)
            if (why := unknown.get(new.package.name))
            else review(new, registry.releases(new.package.name), ages, time.time())
            for new in releases
        ]
    )


def review(
    new: NewlyLocked, published: Sequence[Release], ages: Sequence[ReleaseAge], now: float
) -> Review:
    """`published` are all the package's releases, the lowest first."""
    version = new.package.version
    release = next((release for release in published if release.version == version), None)
    if release is None:
        return Review(new, unchecked="the registry does not list it")
    earlier = [other for other in published if is_newer(version, other.version)]
    locked = {package.version for package in new.at_base}
    arrival = Arrival(
        release=release,
        earlier=earlier,
        replaces=next((other for other in reversed(earlier) if other.version in locked), None),
        direct=new.direct,
        now=now,
        ages=ages,
    )
    checks = {r: importlib.import_module(f"{__package__}.{RULES[r]}").check for r in RULES}
    return Review(new, [(rule, remark) for rule in checks for remark in checks[rule](arrival)])


def _ages(context: GateContext, tools: Tools) -> Iterator[ReleaseAge]:
    """Our default is for the releases that `fix` chooses. Others' patches never agreed to it."""
    if _OUR_AGE in context.settings.chosen:
        days = context.settings[FixSettings].min_release_age_days
        yield ReleaseAge(seconds=days * DAY_S, setting=_OUR_AGE)
    if MANIFEST in context.base and (age := manager_of(context.base).release_age(tools)):
        yield age
