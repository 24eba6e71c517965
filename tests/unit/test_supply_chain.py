"""How the rules weigh a release against the ones before it."""

import msgspec
import pytest

from codegenie_node.managers.protocol import ReleaseAge
from codegenie_node.managers.registry import Release
from codegenie_node.project.lockfile import LockedPackage
from codegenie_node.supply_chain.judge import review
from codegenie_node.supply_chain.locked import NewlyLocked
from codegenie_node.supply_chain.verdict import verdict

DAY = 86_400
NOW = 20_000 * DAY
OWN = "node setup.js"
PLATFORMS = {"optional": {"@p/linux-x64": "1", "@p/darwin-arm64": "1"}}
FLAGGED = {"install_scripts": None, "manifest": msgspec.Raw(b'{"hasInstallScript": true}')}
WEEK = ReleaseAge(seconds=7 * DAY, setting="a week's wait")


def at(version, days=100, facts=None, **scripts):
    published = None if days is None else NOW - days * DAY
    fields = {"published": published, "install_scripts": scripts} | (facts or {})
    return Release("p", version, **fields)


def attested(version, days=100):
    return at(version, days, {"attested": True})


def judged(*releases, locked=("1.0.0",), new=None, direct=False, ages=()):
    change = NewlyLocked(
        package=LockedPackage(name="p", version=new or releases[-1].version, line=7),
        path="package-lock.json",
        direct=direct,
        at_base=tuple(LockedPackage(name="p", version=version) for version in locked),
    )
    return verdict([review(change, releases, ages, NOW)])


def rules(signal):
    return [finding.rule for finding in signal.findings]


@pytest.mark.parametrize(
    "releases",
    [
        [at("1.0.0"), at("1.0.1", postinstall=OWN)],
        [at("1.0.0"), at("1.5.0", preinstall=OWN), at("2.0.0", preinstall=OWN)],
        [at("1.0.0"), at("1.0.1", facts=FLAGGED)],
        [at("1.0.0", postinstall="echo thanks"), at("1.0.1", postinstall="echo $(node a.js)")],
        [at("1.0.0", install=OWN), at("1.0.1", install=OWN, preinstall="node bundle.js")],
        [at("1.0.0", install=OWN), at("1.0.1", install=f"{OWN} && node more.js")],
        [at("1.0.0", install=OWN), at("1.0.1", 2, install="node telemetry.js")],
        [at("1.0.0", install="node-gyp rebuild"), at("1.0.1", install=f"node-gyp rebuild;{OWN}")],
        [at("1.0.0"), at("1.1.0", install=f"prebuild-install || {OWN}")],
        [at("1.0.0"), at("1.1.0", install="prebuild-install -d https://example.invalid/a.tgz")],
        [at("1.0.0"), at("1.1.0", install='node-gyp-build "node a.js"')],
        [at("1.0.0"), at("1.1.0", install="node-gyp-build node a.js")],
        [at("1.0.0"), at("1.0.1", 2, install="node-gyp rebuild")],
        [at("1.0.0", facts=PLATFORMS), at("1.0.1", facts=PLATFORMS, postinstall=OWN)],
    ],
)
def test_a_gained_install_script_fails(releases):
    assert rules(judged(*releases)) == ["install-script-gained"]


@pytest.mark.parametrize(
    "releases",
    [
        [at("1.0.0", postinstall=OWN), at("1.0.1", 5, postinstall=OWN)],
        [at("1.0.0", install=OWN), at("1.0.1", 5, postinstall=OWN)],
        [at("1.0.0", facts=FLAGGED), at("1.0.1", 5, facts=FLAGGED)],
        [at("1.0.0", install=OWN), at("1.0.1", install="node check.js || npm run build")],
        [at("1.0.0", install="node-gyp rebuild"), at("1.0.1", 5, install="node-gyp-build")],
        [at("1.0.0"), at("1.1.0", 5, install="prebuild-install -r napi || node-gyp rebuild")],
        [at("1.0.0"), at("2.0.0", install="node-pre-gyp install --fallback-to-build")],
        [at("1.0.0"), at("1.1.0", install="(node-gyp rebuild 2> builderror.log) || (exit 0)")],
        [at("1.0.0"), at("1.0.1", 5, postinstall="echo thanks")],
        [
            at("1.0.0", facts=PLATFORMS),
            at("1.1.0", facts=PLATFORMS, postinstall=OWN),
            at("1.2.0", 5, facts=PLATFORMS, postinstall=OWN),
        ],
    ],
)
def test_ordinary_native_packages_and_old_scripts_pass(releases):
    assert judged(*releases).passed


def test_a_package_that_is_new_here_is_held_to_its_own_past():
    def new(*releases, **more):
        return judged(*releases, locked=(), **more)

    assert new(at("1.0.0", postinstall=OWN), at("1.0.1", 5, postinstall=OWN)).passed
    assert new(at("1.0.0", 5, install="node-gyp rebuild")).passed
    assert new(at("1.0.0", 5, postinstall=OWN), direct=True).details["notes"]
    assert not new(at("1.0.0", 5, postinstall=OWN)).passed
    in_a_row = [at("1.0.0"), at("1.0.1", 5, postinstall=OWN), at("1.0.2", 5, postinstall=OWN)]
    assert not new(*in_a_row, direct=True).passed


def test_a_finding_names_both_versions_the_script_and_the_place():
    script = "curl https://me:hunter2@example.invalid\x1b[2J"
    (finding,) = judged(at("1.0.0"), at("1.0.1", postinstall=script)).findings
    assert (finding.path, finding.line) == ("package-lock.json", 7)
    assert finding.message == (
        "p@1.0.1 gains an install script that 1.0.0 did not have: "
        "postinstall runs `curl https://example.invalid`."
    )


def test_lost_provenance_fails():
    lost = ["provenance-lost"]
    assert rules(judged(attested("1.0.0"), at("1.0.1"), at("1.0.2"))) == lost
    assert rules(judged(at("1.0.0"), attested("1.1.0"), at("1.1.1", 5), at("1.1.2", 5))) == lost
    assert rules(judged(attested("1.0.0"), at("1.0.1", 5), locked=())) == lost


def test_provenance_that_this_line_never_had_or_gave_up_long_ago_is_not_lost():
    backport = [at("1.0.0"), at("1.0.1", 5), attested("2.0.0")]
    assert judged(*backport, locked=("1.0.0", "2.0.0"), new="1.0.1").passed
    assert judged(attested("0.9.0", 200), at("1.0.0"), at("1.0.1", 5)).passed
    assert judged(at("1.0.0"), attested("1.0.1-rc.1"), at("1.0.1", 5)).passed
    assert judged(attested("1.0.0", 500), at("1.0.1", 400), locked=()).passed


def test_the_projects_release_age_holds_unless_it_exempts_the_package():
    young = [at("1.0.0"), at("1.0.1", 6)]
    assert rules(judged(*young, ages=[WEEK])) == ["release-too-new"]
    assert judged(at("1.0.0"), at("1.0.1", 8), ages=[WEEK]).passed
    exempt = ReleaseAge(seconds=7 * DAY, setting="", exempts=lambda name, _: name == "p")
    assert judged(*young, ages=[exempt]).passed


def test_without_a_release_age_a_young_release_only_lowers_the_confidence():
    signal = judged(at("1.0.0"), at("1.0.1", 1))
    assert (signal.passed, signal.confidence) == (True, "medium")
    assert signal.caveat == "p@1.0.1 is less than 3 days old"


def test_facts_that_the_registry_lacks_are_named():
    signal = judged(at("1.0.0", None), at("1.0.1", None), ages=[WEEK])
    assert (signal.passed, signal.confidence) == (True, "medium")
    assert signal.details["not_given"] == {"provenance": 1, "publication date": 1}
    unlisted = judged(at("1.0.0"), new="1.0.1")
    assert unlisted.status == "skipped"
    assert unlisted.details["unchecked"] == {"p@1.0.1": "the registry does not list it"}
    assert "no sign" not in unlisted.summary
