"""Reading OpenVEX, and writing it and CycloneDX."""

import json
from copy import deepcopy

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

import ranked
from codegenie import CodegenieError, scan
from codegenie.advisories.vex import parse_vex
from codegenie.report.cyclonedx import cyclonedx
from codegenie.report.openvex import openvex
from npm_files import release
from ranked import APP, DEEP, WEB, statement, vex

OWN = '[scan]\nvex = ["app.vex.json"]\n'
IGNORE = '[[scan.ignore]]\nadvisory = "GHSA-tool"\nreason = "Only in CI."\nexpires = 2999-01-01\n'
LATER = "2025-01-01T06:00:01Z"


@pytest.fixture
def scanned(repo, tmp_path):
    advisories = ranked.advisories(tmp_path)

    def run(*statements, files=None, **flags):
        own = {"codegenie.toml": OWN, "app.vex.json": vex(*statements)}
        return scan(
            repo.write(ranked.FILES | own | (files or {})).path, advisories=advisories, **flags
        )

    return run


def excused(result):
    return [rule.finding.package for rule in result.ignored]


@pytest.mark.parametrize(
    "one",
    [
        statement(),
        statement("pkg:npm/deep", name="ghsa-deep", status="fixed"),
        statement(f"{DEEP}?vcs_url=x", vulnerability={"name": "X", "aliases": ["CVE-2024-0001"]}),
        statement(products=[{"@id": "urn:x", "identifiers": {"purl": DEEP}}]),
        statement(APP),
        statement("pkg:npm/app", DEEP),
        statement(WEB, DEEP),
    ],
)
def test_a_statement_excuses_its_finding_and_is_named(scanned, one):
    result = scanned(one)
    assert (excused(result), result.notes) == (["deep"], ())
    assert result.ignored[0].reason.startswith(f"VEX in app.vex.json: {one['status']}")


@pytest.mark.parametrize("purl", ["pkg:npm/%40acme/leaf@1.0.0", "pkg:npm/@acme/leaf"])
def test_a_scope_may_be_escaped_or_not(scanned, purl):
    assert excused(scanned(statement(purl, name="GHSA-leaf"))) == ["@acme/leaf"]


@pytest.mark.parametrize(
    "one",
    [
        statement("pkg:npm/deep@1.0.1"),
        statement("pkg:pypi/deep@1.0.0"),
        statement("pkg:npm/app@1.0.0", DEEP),
        statement("pkg:npm/other", DEEP),
        statement("pkg:npm/tool", DEEP),
        statement("pkg:oci/shop", DEEP),
        statement(APP, "pkg:npm/deep@0.9.0"),
        statement(APP, "deep"),
        statement(products=[]),
    ],
)
def test_a_statement_on_something_else_only_gets_a_note(scanned, one):
    result = scanned(one)
    assert excused(result) == []
    assert "covers no finding here" in result.notes[0]


def test_the_project_may_have_other_names(scanned):
    image = statement("pkg:oci/shop@sha256%3Aabc", DEEP)
    assert excused(scanned(image, settings=['scan.vex_products=["pkg:oci/shop"]'])) == ["deep"]


def test_a_dependency_excuses_only_what_is_there_for_its_sake(scanned):
    lockfile = deepcopy(ranked.FILES["package-lock.json"])
    lockfile["packages"]["node_modules/tool"]["dependencies"] = {"deep": "^1"}
    files = {"package-lock.json": lockfile}
    assert excused(scanned(statement(WEB, DEEP), files=files)) == []
    taken_back = statement(WEB, DEEP, status="affected")
    assert excused(scanned(statement(), taken_back, files=files)) == []


def test_the_latest_statement_wins_across_files(scanned, tmp_path):
    doubt = statement(status="under_investigation", name="GHSA-deep")
    assert excused(scanned(statement(), doubt)) == []
    assert excused(scanned(doubt, statement())) == ["deep"]
    assert excused(scanned(statement(timestamp=LATER), doubt)) == ["deep"]
    (tmp_path / "more.json").write_text(json.dumps(vex(doubt, timestamp=LATER)))
    assert excused(scanned(statement(), vex=[tmp_path / "more.json"])) == []


@pytest.mark.parametrize(
    ("document", "problem"),
    [
        ({"bomFormat": "CycloneDX"}, "@context"),
        (vex(statements=None), "statements"),
        (vex(statement(vulnerability="CVE-2024-0001")), "vulnerability"),
        (vex(statement(status="fine")), "status"),
        (vex(statement(justification=None)), "not why"),
        (vex(statement(products=[{"@id": APP, "subcomponent": []}])), "unknown field"),
        (vex(statement(), timestamp=""), "no timestamp"),
        (vex(statement(timestamp="yesterday")), "yesterday"),
    ],
)
def test_a_bad_document_is_an_error(document, problem):
    with pytest.raises(CodegenieError, match=problem):
        parse_vex(json.dumps(document).encode(), "f")


def test_a_missing_document_is_an_error(scanned):
    for flags in ({"vex": ["gone.json"]}, {"settings": ['scan.vex=["../gone.json"]']}):
        with pytest.raises(CodegenieError, match=r"gone\.json"):
            scanned(**flags)


def test_only_a_persons_statement_is_written_as_not_affected(scanned, tmp_path):
    result = scanned(statement(), files={"codegenie.toml": OWN + IGNORE})
    document = openvex(result)
    assert {one["vulnerability"]["name"]: one["status"] for one in document["statements"]} == {
        "GHSA-deep": "not_affected",
        "GHSA-tool": "under_investigation",
        "GHSA-leaf": "affected",
    }
    assert document["statements"][0]["products"] == [{"@id": APP, "subcomponents": [{"@id": DEEP}]}]
    (tmp_path / "written.json").write_text(json.dumps(document))
    assert excused(scanned(vex=[tmp_path / "written.json"])) == ["deep"]
    assert {one["status"] for one in openvex(scanned())["statements"]} == {"affected"}


def test_the_sbom_has_every_component_edge_and_finding(scanned, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    lockfile = deepcopy(ranked.FILES["package-lock.json"])
    lockfile["packages"]["node_modules/web"]["dependencies"]["fork"] = "u/r"
    lockfile["packages"]["node_modules/fork"] = release(
        "fork", "1.0.0", resolved="git+ssh://git@example.invalid/u/r.git#" + "a" * 40
    )
    files = {"package-lock.json": lockfile, "codegenie.toml": OWN + IGNORE}
    files |= {f"site/{name}": content for name, content in ranked.FILES.items()}
    result = scanned(statement(), files=files)
    bom = cyclonedx(result)
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(json.dumps(bom)) is None
    assert (bom, bom["metadata"]["component"]["purl"]) == (cyclonedx(result), APP)
    leaf, tool, fork = "pkg:npm/%40acme/leaf@1.0.0", "pkg:npm/tool@1.0.0", "pkg:npm/fork@1.0.0"
    assert {one["ref"]: one["dependsOn"] for one in bom["dependencies"]} == {
        "project": [leaf, tool, WEB, "project:site"],
        "project:site": [leaf, tool, WEB],
        WEB: [DEEP, f"unpublished:{fork}"],
        **{ref: [] for ref in (leaf, tool, DEEP, f"unpublished:{fork}")},
    }
    components = {one["name"]: one for one in bom["components"]}
    assert [components[name]["scope"] for name in ("web", "tool")] == ["required", "excluded"]
    assert ("purl" in components["fork"], len(components["web"]["hashes"])) == (False, 1)
    states = [(one["id"], one.get("analysis", {}).get("state")) for one in bom["vulnerabilities"]]
    assert states == [
        ("GHSA-leaf", None),
        ("GHSA-tool", "in_triage"),
        ("GHSA-deep", "not_affected"),
    ]


def test_an_sbom_says_what_it_lacks(scanned):
    bom = cyclonedx(
        scanned(files={"site/package.json": "{", "site/yarn.lock": ""}, severity="high")
    )
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(json.dumps(bom)) is None
    assert bom["compositions"][0]["aggregate"] == "incomplete"
    gaps = " ".join(one["value"] for one in bom["metadata"]["properties"])
    assert "site/yarn.lock" in gaps
    assert "Filters left out 1 finding" in gaps
