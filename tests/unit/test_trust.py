import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie import CodegenieError, TrustSignal, register_signal_kind
from codegenie.plugins.hooks import Plugin
from codegenie.plugins.scopes import scopes_match
from codegenie.trust import REGISTRY, TrustScorer

SIGNALS = {
    "passed": TrustSignal(True),
    "failed": TrustSignal(False),
    "degraded": TrustSignal.degraded("why", "it could not be checked"),
    "not_applicable": TrustSignal.not_applicable("nothing to check"),
    "skipped": TrustSignal.skipped("turned off"),
}


def verdict(*statuses, proof=None):
    return TrustScorer(proof).score({n: SIGNALS[s] for n, s in enumerate(statuses)}).verdict


def test_a_signal_knows_its_status():
    assert [signal.status for signal in SIGNALS.values()] == list(SIGNALS)
    assert [signal.passed for signal in SIGNALS.values()] == [True, False, False, None, None]


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        (["passed", "not_applicable", "skipped"], "pass"),
        (["passed", "degraded"], "inconclusive"),
        (["degraded", "failed"], "fail"),
        (["skipped"], "inconclusive"),
        ([], "inconclusive"),
    ],
)
def test_verdicts(statuses, expected):
    assert verdict(*statuses) == expected


@given(st.lists(st.sampled_from(list(SIGNALS))), st.sampled_from(["failed", "degraded"]))
def test_no_number_of_other_signals_makes_up_for_a_bad_one(others, bad):
    assert verdict(*others, bad) != "pass"


def test_a_pass_takes_a_signal_that_is_proof():
    assert verdict("passed", "not_applicable", proof=[1]) == "inconclusive"
    assert verdict("passed", "passed", proof=[1]) == "pass"


def test_a_kind_registered_twice_names_both_modules(monkeypatch):
    monkeypatch.setattr("codegenie.trust.registry.REGISTRY", dict(REGISTRY))
    first, second = (lambda context: None), (lambda context: None)
    first.__module__, second.__module__ = "one.module", "other.module"
    register_signal_kind("twice")(first)
    with pytest.raises(CodegenieError, match=r"one\.module and by other\.module"):
        register_signal_kind("twice")(second)


@pytest.mark.parametrize(
    ("plugin", "matches"),
    [
        ("fix--node--npm", True),
        ("fix--node--*", True),
        ("*--*--*", True),
        ("fix--node--yarn", False),
    ],
)
def test_scopes_match_part_by_part(plugin, matches):
    assert scopes_match(plugin, "fix--node--npm") is matches


def test_a_scope_has_three_parts():
    with pytest.raises(ValueError, match="task--language--build tool"):
        Plugin(scope="node")
