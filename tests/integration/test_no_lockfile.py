"""A project that keeps no lockfile gets a private one, the same for both sides."""

import pytest

from codegenie import CodegenieError, scan, verify
from codegenie_node.managers import resolution
from projects import signal
from upgrades import BRANCH, BROKEN, new_world, reasons, recipes


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path) as world:
        yield world


def commit(world, dependencies, files=None, **fields):
    world.write(dependencies, files, **fields)
    world.repo.commit()


def test_a_scan_resolves_the_project_and_nested_ones_but_no_example(world, monkeypatch):
    world.publish_all("leaf@1.0.0")
    world.publish("parent@1.0.0", {"leaf": "^1.0.0"})
    world.advise("leaf", "1.0.1")
    nested = {"dependencies": {"leaf": "^1.0.0"}}
    files = {"web/package.json": nested, "examples/a/package.json": nested}
    commit(world, {"parent": "^1.0.0"}, files, scripts={"preinstall": "exit 1"})

    result = scan(world.repo.path, advisories=world.advisories)
    assert [(found.path, found.via) for found in result.findings] == [
        ("package.json", ("parent@1.0.0",)),
        ("web/package.json", ()),
    ]
    lines = (world.repo.path / "package.json").read_text().splitlines()
    assert '"parent"' in lines[result.findings[0].line - 1]
    assert (result.lockfiles, result.unchecked) == ((), ())
    assert "package.json has no lockfile, so npm resolved its versions, as of 2" in result.notes[0]
    assert world.repo.git("status", "--porcelain", "--ignored") == ""

    world.publish("leaf@1.0.1")
    assert scan(world.repo.path, advisories=world.advisories).findings == result.findings
    monkeypatch.setattr(resolution, "KEPT_S", 0)
    assert scan(world.repo.path, advisories=world.advisories).exit_code == 0


def test_a_registry_that_refuses_is_an_error_and_never_a_clean_scan(world):
    world.publish("leaf@1.0.0")
    world.advise("leaf", "1.0.1")
    world.down.add("/leaf")
    commit(world, {"leaf": "^1.0.0"})
    with pytest.raises(CodegenieError, match=r"(?s)could not be resolved.*403"):
        scan(world.repo.path, advisories=world.advisories)

    world.write({}, {"web/package.json": {"dependencies": {"leaf": "^1.0.0"}}})
    result = scan(world.repo.path, advisories=world.advisories)
    assert (result.exit_code, [gap.path for gap in result.unchecked]) == (3, ["web"])


def test_only_the_ranges_that_a_patch_changes_get_new_versions(world):
    world.publish_all("stays@1.0.0", "widened@1.0.0", "widened@2.0.0")
    world.advise("widened", introduced="2.0.0")
    commit(world, {"stays": "^1.0.0", "widened": "^1.0.0"})
    assert scan(world.repo.path, advisories=world.advisories).exit_code == 0
    world.publish("stays@1.0.1", code=BROKEN)

    world.write({"stays": "^1.0.0", "widened": "^1.0.0 || ^2.0.0"})
    result = verify(world.repo.path, base="HEAD", advisories=world.advisories, keep_going=True)
    (added,) = signal(result, "cve_delta").findings
    assert (added.path, added.message.split()[0]) == ("package.json", "widened@2.0.0")
    assert signal(result, "tests").passed


def test_a_source_that_the_policy_refuses_is_not_fetched(world):
    world.publish("leaf@1.0.0")
    world.advise("leaf", "1.0.0")
    commit(world, {})
    world.write({"leaf": f"{world.url}/leaf/-/leaf-1.0.0.tgz"})
    result = verify(world.repo.path, base="HEAD", advisories=world.advisories, keep_going=True)
    assert signal(result, "lockfile_policy").passed is False
    assert "is not resolved" in signal(result, "cve_delta").summary


def test_fix_raises_ranges_and_gives_a_library_no_override(world):
    world.publish_all("direct@1.1.0", "direct@1.2.0", "deep@1.0.0", "deep@1.0.1")
    world.publish_all("stuck@1.0.0", "stuck@1.0.1")
    world.publish("parent@1.0.0", {"deep": "1.0.0"})
    world.publish("parent@1.1.0", {"deep": "1.0.1"})
    world.publish("asleep@1.0.0", {"stuck": "1.0.0"})
    for name, fixed in (("direct", "1.2.0"), ("deep", "1.0.1"), ("stuck", "1.0.1")):
        world.advise(name, fixed)
    commit(world, {"direct": "~1.1.0", "parent": "~1.0.0", "asleep": "^1.0.0"})

    result = world.fix()
    assert recipes(result) == {"direct": "direct", "deep": "parent"}
    assert reasons(result) == {"stuck": "out_of_range"}
    assert "an override would not reach" in result.remaining[0].message
    ranges = {"direct": "~1.2.0", "parent": "~1.1.0", "asleep": "^1.0.0"}
    assert world.json("package.json")["dependencies"] == ranges
    assert world.repo.git("diff", "--name-only", "HEAD", BRANCH).split() == ["package.json"]
    assert not (world.repo.path / "package-lock.json").exists()

    world.write(ranges, private=True)
    world.repo.commit()
    assert recipes(world.fix(dry_run=True)) == {"stuck": "override"}
