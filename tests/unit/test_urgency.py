"""Which findings come first, and which the filters for exploitation keep."""

from dataclasses import replace

import pytest

from codegenie import CodegenieError
from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.priority import threat_labels, urgency
from codegenie.report.documents import document_from
from codegenie.report.documents.scan import FindingDocument
from codegenie.scan.findings import ScanFilter

PLAIN = ScanFinding(
    package="leaf",
    version="1.0.0",
    advisory="GHSA-1",
    aliases=(),
    summary="",
    severity="high",
    fixed_version=None,
    production=True,
    bundled=False,
    workspace="",
    via=(),
    path="package-lock.json",
    line=1,
)
WORST_FIRST = [
    {"advisory": "MAL-1", "severity": "critical"},
    {"severity": "low", "known_exploited": True, "production": False},
    {"severity": "moderate", "epss": 0.9},
    {"severity": "critical", "epss": 0.1},
    {"severity": "critical", "production": False, "imported": False},
    {"imported": True, "epss": 0.05},
    {"imported": True, "epss": 0.01},
    {},
    {"imported": False},
    {"production": False, "imported": True},
    {"severity": "unknown"},
    {"severity": "moderate", "epss": 0.09},
]


def test_findings_and_their_documents_sort_alike():
    findings = [replace(PLAIN, **facts) for facts in WORST_FIRST]
    keys = list(map(urgency, findings))
    assert keys == sorted(set(keys))
    assert [urgency(document_from(FindingDocument, finding)) for finding in findings] == keys


def test_a_new_score_makes_no_new_finding():
    assert {PLAIN} == {replace(PLAIN, known_exploited=True, epss=0.5, imported=False)}


@pytest.mark.parametrize(
    ("facts", "by_kev", "by_epss"),
    [
        ({"known_exploited": True, "epss": 0.01}, True, True),
        ({"known_exploited": False, "epss": 0.2}, False, True),
        ({"known_exploited": False, "epss": 0.19}, False, False),
        ({"known_exploited": False}, False, True),
        ({"epss": 0.01}, True, False),
        ({"known_exploited": False, "epss": 0.01, "aliases": ("MAL-1",)}, True, True),
    ],
)
def test_no_filter_hides_what_is_exploited_or_unknown(facts, by_kev, by_epss):
    finding = replace(PLAIN, imported=False, **facts)
    assert ScanFilter().keeps(finding)
    assert ScanFilter(known_exploited=True).keeps(finding) is by_kev
    assert ScanFilter(min_epss=0.2).keeps(finding) is by_epss
    assert ScanFilter(known_exploited=True, min_epss=0.2).keeps(finding) is (by_kev or by_epss)


@pytest.mark.parametrize("chance", [-0.1, 10, float("nan")])
def test_a_score_is_a_chance(chance):
    with pytest.raises(CodegenieError, match="from 0 to 1"):
        ScanFilter(min_epss=chance)


@pytest.mark.parametrize(
    ("epss", "shown"), [(0.0, "<0.1%"), (0.0123, "1.2%"), (0.944, "94%"), (0.996, "99.6%")]
)
def test_a_score_is_not_rounded_to_never(epss, shown):
    assert threat_labels(replace(PLAIN, epss=epss)) == [f"EPSS {shown}"]
