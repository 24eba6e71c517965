"""Earlier releases were attested as built in CI, and this one is not."""

from codegenie_node.project.semver import version_key
from codegenie_node.supply_chain.arrival import DAY_S, Arrival, Remark, Remarks

_YEAR_S = 365 * DAY_S


def check(arrival: Arrival) -> Remarks:
    release, replaced = arrival.release, arrival.replaces
    if release.attested:
        return
    if replaced and replaced.attested:
        yield Remark("fault", f"has no provenance, which {replaced.version} had")
        return
    # Prereleases often come from another pipeline, and a later backport is no earlier release.
    earlier = [
        other
        for other in arrival.earlier
        if not version_key(other.version).is_prerelease
        if not (other.published and release.published and other.published > release.published)
    ]
    attested = [number for number, other in enumerate(earlier) if other.attested]
    if not attested:
        yield Remark("unknown", "provenance")
        return
    last, *since = earlier[attested[-1] :]
    given_up = any(other is replaced or arrival.has_stood(other) for other in since)
    long_ago = given_up or arrival.has_stood(release, _YEAR_S)
    yield Remark("note" if long_ago else "fault", f"has no provenance, which {last.version} had")
