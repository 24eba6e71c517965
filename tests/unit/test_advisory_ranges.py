import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie.advisories.advisory import Advisory, severity_of
from codegenie.advisories.ranges import intervals_of
from codegenie_node.project.semver import NPM


def advisory(events, versions=()):
    ranges = [[dict([event.split(":")]) for event in events.split()]]
    intervals = intervals_of(NPM, ranges, versions)
    return Advisory(
        id="A", ecosystem=NPM, aliases=(), summary="", severity="low", intervals=intervals
    )


@pytest.mark.parametrize(
    ("events", "affected", "safe"),
    [
        ("introduced:0 fixed:1.0.0", "0.0.0-0 0.9.9 1.0.0-rc.1", "1.0.0 1.0.0+build 2.0.0"),
        ("introduced:1.0.0 last_affected:1.2.0", "1.0.0 1.2.0", "1.0.0-rc 1.2.1-0"),
        ("introduced:1.0.0 last_affected:1.0.0", "1.0.0", "0.9.0 1.0.1"),
        ("introduced:1.0.0-rc.2 fixed:1.0.0-rc.10", "1.0.0-rc.9", "1.0.0-rc.1 1.0.0-rc.10"),
        ("introduced:2.0.0 fixed:3.0.0 introduced:1.0.0 fixed:2.0.0", "1.0.0 2.0.0 2.9.0", "3.0.0"),
        ("introduced:1.0.0 fixed:1.0.0", "", "1.0.0 2.0.0"),
        ("introduced:0 limit:2.0.0", "1.9.9", "2.0.0"),
        ("introduced:0 limit:2.0.0 limit:*", "3.0.0", ""),
        ("introduced:4.0 fixed:4.16", "4.0.0 4.9.0", "3.9.0 4.16.0"),
        ("introduced:what fixed:soon", "0.0.1 9.0.0", ""),
    ],
)
def test_ranges_follow_the_osv_schema(events, affected, safe):
    versions = [*affected.split(), *safe.split()]
    assert list(filter(advisory(events).affects, versions)) == affected.split()


def test_listed_versions_are_affected_outside_any_range():
    listed = advisory("", ["1.2.3"])
    assert listed.affects("1.2.3")
    assert not listed.affects("1.2.4")


@given(st.lists(st.integers(1, 30), unique=True, max_size=8), st.integers(0, 31), st.randoms())
def test_the_order_of_events_does_not_matter(bounds, probe, chance):
    events = [f"{('introduced', 'fixed')[i % 2]}:{n}.0.0" for i, n in enumerate(sorted(bounds))]
    chance.shuffle(events)
    inside = sum(bound <= probe for bound in bounds) % 2 == 1
    assert advisory(" ".join(events)).affects(f"{probe}.0.0") == inside


def test_the_fix_is_the_nearest_one_above():
    backported = advisory("introduced:0 fixed:1.5.0 introduced:2.0.0 fixed:2.1.0 introduced:3.0.0")
    fixes = [backported.fixed_after(version) for version in ("1.0.0", "2.0.0", "3.0.0")]
    assert fixes == ["1.5.0", "2.1.0", None]


@pytest.mark.parametrize(
    ("id", "label", "vector", "severity"),
    [
        ("GHSA-1", "LOW", "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H", "low"),
        ("GHSA-1", "", "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H", "critical"),
        (
            "GHSA-1",
            "",
            "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:N/VI:N/VA:L/SC:N/SI:N/SA:N",
            "moderate",
        ),
        ("GHSA-1", "", "CVSS:3.1/nonsense", "unknown"),
        ("MAL-1", "", "", "critical"),
    ],
)
def test_severity_is_the_label_or_else_the_score(id, label, vector, severity):
    assert severity_of(id, label, vector) == severity
