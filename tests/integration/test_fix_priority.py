"""`fix` and a fleet follow the exploit data and VEX, and `fix` describes its branch."""

import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from codegenie import scan
from fleets import write_list
from ranked import FILES, KEV, advisories, statement, vex
from support import codegenie
from upgrades import new_world


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path) as world:
        yield world


def test_fix_takes_the_exploited_and_its_vex_excuses_nothing_at_the_base(world):
    names = ("leaf", "calm", "vouched")
    world.publish_all(*(f"{name}@1.0.0" for name in names))
    own = {
        "codegenie.toml": '[scan]\nvex = ["vex.json"]\n',
        "vex.json": vex(statement("pkg:npm/vouched", name="CVE-2024-0003")),
    }
    world.project(dict.fromkeys(names, "^1.0.0"), own)
    world.publish_all(*(f"{name}@1.0.1" for name in names))
    for name in names:
        world.advise(name, "1.0.1", aliases=[] if name == "calm" else ["CVE-2024-0003"])
    (kev := world.folder / "kev.json").write_text(KEV)
    flags = ("--advisories", world.advisories, "--kev", kev, "--known-exploited")
    done = codegenie("fix", world.repo.path, *flags, "--format=openvex")
    assert done.returncode == 0, done.stderr
    statements = json.loads(done.stdout)["statements"]
    assert [(one["status"], *one["products"][0]["subcomponents"]) for one in statements] == [
        ("fixed", {"@id": "pkg:npm/leaf@1.0.1"}),
        ("not_affected", {"@id": "pkg:npm/vouched@1.0.0"}),
    ]
    (written := world.folder / "written.json").write_text(done.stdout)
    again = scan(world.repo.path, advisories=world.advisories, vex=[written])
    assert [finding.package for finding in again.findings] == ["calm", "leaf"]

    sbom = codegenie("fix", world.repo.path, *flags, "--format=cyclonedx").stdout
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(sbom) is None
    bom = json.loads(sbom)
    assert bom["metadata"]["properties"][0]["value"] == "Filters left out 1 finding."
    assert [one["version"] for one in bom["components"]] == ["1.0.0", "1.0.1", "1.0.0"]
    assert [one["analysis"]["state"] for one in bom["vulnerabilities"]] == [
        "not_affected",
        "resolved",
    ]


def test_a_fleet_filters_and_says_once_what_it_lacks(repo, tmp_path):
    repo.commit(FILES)
    (tmp_path / "kev.json").write_text(KEV)
    listing = write_list(tmp_path, repo.path)
    args = ("fleet", "scan", listing, "--advisories", advisories(tmp_path), "--known-exploited")
    refused = codegenie(*args)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "needs the KEV catalog" in refused.stderr
    done = codegenie(*args, "--kev=kev.json", "--format=json", cwd=tmp_path)
    findings = json.loads(done.stdout)["repositories"][0]["result"]["findings"]
    assert [(one["package"], one["known_exploited"]) for one in findings] == [("tool", True)]
