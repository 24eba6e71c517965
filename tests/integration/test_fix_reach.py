"""Bundles and needless overrides, with each real package manager."""

import json
import shutil

import pytest

from integration.test_managers import empty_world_fixture, under  # noqa: F401
from upgrades import WORKS, reasons, recipes


def commit_project(world, manager, wanted, files=(), **fields):
    files = dict(files)
    if manager.package:
        files[".yarnrc.yml"] = "nodeLinker: node-modules\n"
    world.write(wanted, files, packageManager=f"{manager.name}@{manager.version}", **fields)
    world.install(world.repo.path)
    world.repo.commit()
    shutil.rmtree(world.repo.path / "node_modules", ignore_errors=True)


def installed(world, manager):
    """Each release in a fresh install of the branch, which must leave the lockfile as it is."""
    clone = world.clone()
    world.install(clone)
    assert (clone / manager.lockfile).read_bytes() == world.read(manager.lockfile)
    found = (json.loads(path.read_text()) for path in clone.glob("**/@acme/*/package.json"))
    return {f"{manifest['name'][6:]}@{manifest['version']}" for manifest in found}


def publish_box(world, version, inner):
    manifest = json.dumps({"name": "@acme/inner", "version": inner})
    folder = "node_modules/@acme/inner"
    files = {f"{folder}/package.json": manifest, f"{folder}/index.js": WORKS}
    bundle = {"bundleDependencies": ["@acme/inner"], "files": files}
    world.publish(f"@acme/box@{version}", {"@acme/inner": "^1.0.0"}, **bundle)


@under("npm11")
def test_the_parent_that_bundles_a_package_is_upgraded(empty_world, manager):
    if manager.name == "pnpm" or manager.package:
        pytest.skip("pnpm does not lock a bundle, and Yarn 2 and later do not install one")
    world = empty_world
    world.publish("@acme/inner@1.0.0")
    publish_box(world, "1.0.0", "1.0.0")
    commit_project(world, manager, {"@acme/box": "^1.0.0", "@acme/inner": "^1.0.0"})
    world.publish("@acme/inner@1.0.1")
    publish_box(world, "1.1.0", "1.0.0")
    publish_box(world, "1.2.0", "1.0.1")
    world.advise("@acme/inner", "1.0.1")
    result = world.fix()
    assert (recipes(result), reasons(result)) == ({"@acme/inner": "parent"}, {})
    assert installed(world, manager) == {"box@1.2.0", "inner@1.0.1"}


@under("npm11")
def test_overrides_go_or_narrow_and_nothing_moves(empty_world, manager):
    world = empty_world
    for name in ("free", "held", "shared", "weak"):
        world.publish_all(f"@acme/{name}@1.0.0", f"@acme/{name}@1.1.0")
    wide = {f"@acme/{name}": "^1.0.0" for name in ("free", "held", "shared")}
    world.publish("@acme/wide@1.0.0", wide)
    world.publish("@acme/strict@1.0.0", {"@acme/shared": "1.0.0"})
    forced = {"free": "^1.1.0", "held": "1.0.0", "shared": "^1.1.0", "gone": "1.0.0"}
    world.publish("@acme/gone@1.0.0")
    forced = {f"@acme/{name}": spec for name, spec in forced.items()}
    files, fields = {}, {"resolutions" if manager.name == "yarn" else "overrides": forced}
    if manager.name == "pnpm" and manager.version.startswith("9."):
        fields = {"pnpm": fields}
    elif manager.name == "pnpm":
        lines = (f"  '{name}': {spec}\n" for name, spec in forced.items())
        files, fields = {"pnpm-workspace.yaml": f"overrides:\n{''.join(lines)}"}, {}
    wanted = {"@acme/wide": "^1.0.0", "@acme/strict": "^1.0.0", "@acme/weak": "1.0.0"}
    commit_project(world, manager, wanted, files, **fields)
    world.publish("@acme/free@1.2.0")
    world.advise("@acme/weak", "1.1.0")
    assert reasons(world.fix()) == {}
    text = world.read(next(iter(files), "package.json")).decode()
    assert ["@acme/free" in text, "@acme/gone" in text, "@acme/held" in text] == [0, 0, 1]
    assert "narrowed to @acme/strict" in world.repo.git("log", "codegenie/fix")
    kept = {"wide@1.0.0", "strict@1.0.0", "free@1.1.0", "held@1.0.0", "shared@1.1.0"}
    assert installed(world, manager) == kept | {"weak@1.1.0"}
