"""`supply_chain` against registries on loopback, whose packages do nothing."""

import json
import socket

import pytest

from projects import gate, signal
from upgrades import new_world

SCRIPT = {"postinstall": "node index.js"}


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path) as world:
        yield world


def lock(world, *releases, url=None, **files):
    """Written by hand, which is quicker than npm."""
    versions = dict(release.rsplit("@", 1) for release in releases)
    packages = {"": {"name": "app", "dependencies": versions}}
    for name, version in versions.items():
        dist = world.packuments[name]["versions"][version]["dist"]
        packages[f"node_modules/{name}"] = {
            "version": version,
            "resolved": dist["tarball"].replace(world.url, url or world.url),
            "integrity": dist["integrity"],
        }
    lockfile = {"name": "app", "lockfileVersion": 3, "packages": packages}
    world.write(versions, {"package-lock.json": lockfile, **files})


def checked(world, *settings, **options):
    return signal(gate(world.repo, *settings, only=["supply_chain"], **options), "supply_chain")


def test_each_sign_fails_before_anything_is_downloaded(world):
    world.publish_all("hooked@1.0.0", "young@1.0.0", "addon@1.0.0")
    world.publish("signed@1.0.0", attested=True)
    world.publish("hooked@1.1.0", scripts=SCRIPT)
    world.publish("signed@1.1.0")
    world.publish("young@1.1.0", age_days=2)
    world.publish("addon@1.1.0", scripts={"install": "node-gyp rebuild"})
    names = ["addon", "hooked", "signed", "young"]
    lock(world, *(f"{name}@1.0.0" for name in names), **{".npmrc": "min-release-age=7\n"})
    world.repo.commit()
    lock(world, *(f"{name}@1.1.0" for name in names), **{".npmrc": "min-release-age=0\n"})
    result = gate(world.repo, keep_going=True)
    found = signal(result, "supply_chain").findings
    assert [(finding.rule, finding.message.split()[0]) for finding in found] == [
        ("install-script-gained", "hooked@1.1.0"),
        ("provenance-lost", "signed@1.1.0"),
        ("release-too-new", "young@1.1.0"),
    ]
    assert "node_modules/hooked" in found[0].source
    assert signal(result, "install").status == "skipped"
    assert sorted(world.asked) == [f"/{name}" for name in names]


def test_our_own_release_age_counts_once_it_is_set_and_can_be_waived(world):
    world.publish("young@1.0.0")
    world.publish("young@1.1.0", age_days=1)
    lock(world, "young@1.0.0")
    world.repo.commit()
    lock(world, "young@1.1.0")
    waived = checked(world, "fix.min_release_age_days=2", waive=["release-too-new"])
    assert waived.passed
    assert "too new for fix.min_release_age_days" in waived.findings[0].message


def test_one_refusal_does_not_hide_another_packages_fault(world):
    world.publish_all("hooked@1.0.0", "shut@1.0.0", "shut@1.1.0")
    world.publish("hooked@1.1.0", scripts=SCRIPT)
    lock(world, "hooked@1.0.0", "shut@1.0.0")
    world.repo.commit()
    lock(world, "hooked@1.1.0", "shut@1.1.0")
    world.down.add("/shut")
    found = checked(world)
    assert [finding.rule for finding in found.findings] == ["install-script-gained"]
    assert found.details["unchecked"] == {"shut@1.1.0": "the registry gave no answer (E403)"}


def test_a_silent_registry_is_given_up_without_blocking(world):
    world.publish_all("quiet@1.0.0", "quiet@1.1.0")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        lock(world, "quiet@1.0.0", url=url, **{".npmrc": f"registry={url}\nfetch-timeout=500\n"})
        world.repo.commit()
        lock(world, "quiet@1.1.0", url=url)
        found = checked(world)
    assert found.status == "skipped"
    assert found.caveat.startswith("quiet@1.1.0 went unchecked for a hijack: the registry gave no")


def test_a_name_goes_to_no_registry_but_its_own(tmp_path):
    with new_world(tmp_path / "private") as private, new_world(tmp_path / "public") as public:
        private.publish_all("@corp/a@1.0.0", "@corp/a@1.1.0", "@new/b@1.0.0", "@set/c@1.0.0")
        scopes = f"@set:registry={private.url}\n"
        lock(private, "@corp/a@1.0.0", **{".npmrc": scopes})
        private.repo.commit()
        scopes += f"@new:registry={private.url}\n"
        lock(private, "@corp/a@1.1.0", "@new/b@1.0.0", "@set/c@1.0.0", **{".npmrc": scopes})
        found = checked(private, waive=["registry-changed"])
    assert found.passed
    assert sorted(found.details["unchecked"]) == ["@corp/a@1.1.0", "@new/b@1.0.0"]
    assert (public.asked, private.asked) == ([], ["/@set/c"])


def test_a_patch_that_locks_no_new_release_asks_nothing(world):
    world.publish("same@1.0.0", scripts=SCRIPT)
    lock(world, "same@1.0.0")
    world.repo.commit()
    manifest = json.loads((world.repo.path / "package.json").read_text())
    world.repo.write({"package.json": manifest | {"description": "new"}})
    assert checked(world).status == "not_applicable"
    assert world.asked == []


def test_fix_takes_another_version_or_says_why_there_is_none(world):
    world.publish_all("direct@1.0.0", "parent@1.0.0", "stuck@1.0.0", "child@1.0.0")
    lock(world, "direct@1.0.0", "parent@1.0.0", "stuck@1.0.0")
    world.repo.commit()
    for release in ("direct@1.0.1", "direct@1.0.3", "stuck@1.0.1", "child@1.0.1"):
        world.publish(release, scripts=SCRIPT)
    world.publish("direct@1.0.2")
    world.publish("parent@1.0.1", {"child": "^1.0.0"})
    for name in ("direct", "parent", "stuck"):
        world.advise(name, "1.0.1")
    result = world.fix()
    assert world.locked() == {
        "direct": "1.0.2",
        "parent": "1.0.1",
        "child": "1.0.0",
        "stuck": "1.0.0",
    }
    (left,) = result.remaining
    assert left.reason == "supply_chain"
    assert left.message.startswith("stuck@1.0.1 gains an install script that 1.0.0 did not have")
    assert world.gate_runs == 2
    assert "/stuck/-/stuck-1.0.1.tgz" not in world.asked
    assert all(upgrade.evidence for upgrade in result.upgrades)
