import pytest

from codegenie import TrustSignal
from codegenie.trust import Registration
from codegenie.trust.confidence import assurance_of

KINDS = {
    "install": Registration("install", print),
    "types": Registration("types", print, proof=True, title="the type check"),
    "build": Registration("build", print, proof=True, assures="low", title="the build"),
    "tests": Registration("tests", print, proof=True, assures="high", title="the tests"),
}
PASSED = TrustSignal(True)
ABSENT = TrustSignal.not_applicable("there is none")
OFF = TrustSignal.skipped("turned off")
WEAK = TrustSignal(True, confidence="medium", caveat="a reason")


@pytest.mark.parametrize(
    ("signals", "level", "reason"),
    [
        ([PASSED, ABSENT, PASSED, ABSENT], "low", "only the build ran"),
        ([PASSED, PASSED, PASSED, ABSENT], "medium", "only the type check and the build ran"),
        ([PASSED, ABSENT, ABSENT, PASSED], "high", "the tests passed"),
        ([PASSED] * 4, "high", "the type check, the build and the tests passed"),
        ([PASSED, OFF, PASSED, PASSED], "medium", "the type check did not run"),
        ([PASSED, TrustSignal(None, caveat="a reason"), PASSED, PASSED], "medium", "a reason"),
        ([OFF, PASSED, ABSENT, PASSED], "high", "the type check and the tests passed"),
        ([WEAK, PASSED, PASSED, PASSED], "medium", "a reason"),
        ([PASSED, PASSED, PASSED, WEAK], "medium", "a reason"),
        ([WEAK, ABSENT, PASSED, ABSENT], "low", "only the build ran"),
    ],
)
def test_a_pass_is_as_good_as_its_best_proof_and_its_weakest_signal(signals, level, reason):
    assert assurance_of("pass", list(zip(KINDS.values(), signals, strict=True))) == (level, reason)
