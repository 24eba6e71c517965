"""What is particular to pnpm in `fix` and in an install, against registries on loopback."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager

import pytest

import upgrades
from codegenie_pnpm.version import PINNED
from integration.test_managers import Manager, program_of
from support import codegenie
from upgrades import World, new_world, reasons, recipes

WORKSPACE, LOCK = "pnpm-workspace.yaml", "pnpm-lock.yaml"
BUILDS = {"scripts": {"postinstall": "exit 0"}}
PATCH = "diff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+x\n"


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    with new_world(tmp_path, "@acme") as world:
        yield world


@pytest.fixture
def pnpm(request, world, monkeypatch):
    """Runs that major version of the real pnpm."""
    major = request.param
    if major == 11:
        if not (node := os.environ.get("CODEGENIE_TEST_NODE")):
            pytest.skip("it needs a newer Node, which `scripts/setup test` installs")
        monkeypatch.setenv("PATH", node, prepend=os.pathsep)
    modules = program_of(Manager("pnpm", PINNED[major], LOCK)).parents[1]
    script = modules / f"pnpm/bin/pnpm.{'cjs' if major < 11 else 'mjs'}"

    def run(*args, folder=world.repo.path):
        env = {k: v for k, v in os.environ.items() if k == "XDG_CONFIG_HOME" or k[:4] != "XDG_"}
        env |= {"HOME": str(world.folder), "pnpm_config_pm_on_fail": "ignore"}
        argv = ["node", script, "install", *(args or ["--lockfile-only", "--no-frozen-lockfile"])]
        done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    run.release = f"pnpm@{PINNED[major]}"
    return run


def under(*majors):
    return pytest.mark.parametrize("pnpm", majors, indirect=True, ids="pnpm{}".format)


def raise_all(world, *names):
    for name in names:
        world.publish_all(f"{name}@1.1.0", f"{name}@1.2.0")
        world.advise(name, "1.1.0")


@under(9)
def test_own_peers_linked_pins_malware_and_patches(world, pnpm):
    names = [f"@acme/{name}" for name in ("peer", "pinned", "patched")]
    world.publish_all(*(f"{name}@1.0.0" for name in names), "@acme/bad@1.0.0", "@acme/bad@1.0.1")
    world.publish("@acme/plugin@1.0.0", peerDependencies={"@acme/peer": "^1.0.0"})
    patches = {"patchedDependencies": {"@acme/patched": "mend.diff"}}
    local = {"name": "local", "version": "1.0.0", "dependencies": {"@acme/pinned": "1.0.0"}}
    files = {"local/package.json": local, "local/index.js": upgrades.WORKS, "mend.diff": PATCH}
    wanted = {f"@acme/{name}": "^1.0.0" for name in ("plugin", "patched")}
    wanted |= {"@acme/bad": "^1.0.1", "local": "file:local"}
    if pnpm.release == f"pnpm@{PINNED[9]}":
        world.write(wanted, files, packageManager=pnpm.release, pnpm=patches)
    else:
        world.write(wanted, files | {WORKSPACE: patches}, packageManager=pnpm.release)
    pnpm()
    world.repo.commit()
    raise_all(world, *names)
    world.advise("@acme/bad", introduced="1.0.1", summary="Malware in @acme/bad")
    result = world.fix()
    assert reasons(result) == {"@acme/patched": "patched"}, result.remaining
    assert recipes(result) == {names[0]: "lockfile", names[1]: "direct", "@acme/bad": "direct"}
    assert world.json("package.json")["dependencies"] == wanted | {"@acme/bad": "1.0.0"}
    assert world.json("local/package.json")["dependencies"] == {"@acme/pinned": "1.1.0"}
    assert b"1.2.0" not in world.read(LOCK)
    clone = world.clone()
    pnpm(folder=clone)
    assert (clone / LOCK).read_bytes() == world.read(LOCK)


@under(11)
def test_an_override_goes_where_pnpm_11_reads_it_though_nothing_names_a_version(world, pnpm):
    world.publish("@acme/stuck@1.0.0")
    world.publish("@acme/user@1.0.0", {"@acme/stuck": "1.0.0"})
    world.write({"@acme/user": "^1.0.0"})
    pnpm()
    world.repo.commit()
    raise_all(world, "@acme/stuck")
    assert recipes(world.fix()) == {"@acme/stuck": "override"}
    pnpm("--frozen-lockfile", folder=world.clone())


@under(12)
def test_a_patch_that_brings_a_build_script_fails_until_someone_decides_on_it(world, pnpm):
    world.publish("@acme/native@1.0.0")
    world.write({"@acme/native": "1.0.0"}, packageManager=pnpm.release)
    pnpm()
    world.repo.commit()
    world.publish("@acme/native@1.0.1", **BUILDS)
    world.write({"@acme/native": "1.0.1"}, packageManager=pnpm.release)
    pnpm()
    install = install_signal(world)
    assert install["status"] == "failed"
    assert "@acme/native@1.0.1" in json.dumps(install)
    world.repo.write({WORKSPACE: {"allowBuilds": {"@acme/native": False}}})
    assert install_signal(world)["status"] == "passed"


def install_signal(world):
    done = codegenie("verify", world.repo.path, "--base=HEAD", "--format=json")
    return next(s for s in json.loads(done.stdout)["signals"] if s["kind"] == "install")


@under(12)
def test_workspaces_with_their_own_lockfiles_are_installed(world, pnpm):
    world.publish_all("@acme/a@1.0.0", "@acme/b@1.0.0")
    member = {"name": "lib", "version": "1.0.0", "dependencies": {"@acme/a": "^1.0.0"}}
    files = {"lib/package.json": member, "lib/index.js": upgrades.WORKS}
    files[WORKSPACE] = {"packages": ["lib"], "sharedWorkspaceLockfile": False}
    world.write({"lib": "workspace:*", "@acme/b": "^1.0.0"}, files, packageManager=pnpm.release)
    pnpm()
    world.repo.commit()
    assert (world.repo.path / "lib" / LOCK).exists()
    raise_all(world, "@acme/a", "@acme/b")
    result = world.fix()
    assert recipes(result) == {"@acme/b": "lockfile"}, result.remaining
    assert reasons(result) == {"@acme/a": "other_lockfile"}
    pnpm("--frozen-lockfile", folder=world.clone())


@contextmanager
def second_registry(world, monkeypatch):
    """Also gives the paths that the first is asked for, which the user's npm settings name."""
    asked, serve = [], upgrades.Handler.do_GET

    def record(handler):
        asked.extend([handler.path] * (handler.server is world))
        serve(handler)

    monkeypatch.setattr(upgrades.Handler, "do_GET", record)
    with World(world.folder / "private") as private:
        threading.Thread(target=private.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield private, asked
        finally:
            private.shutdown()


@under(12)
def test_a_private_name_goes_only_to_the_registry_in_pnpm_s_settings(world, pnpm, monkeypatch):
    with second_registry(world, monkeypatch) as (private, asked):
        private.publish("@acme/secret@1.0.0")
        registries = {f"{private.url}/": {"scopes": ["@acme"], "serverType": "npm"}}
        files = {WORKSPACE: {"registries": registries, "minimumReleaseAgeExclude": ["@acme/*"]}}
        world.write({"@acme/secret": "^1.0.0"}, files, packageManager=pnpm.release)
        pnpm()
        world.repo.commit()
        private.publish("@acme/secret@1.1.0", age_days=0.01)
        world.advise("@acme/secret", "1.1.0")
        result = world.fix(settings=["fix.min_release_age_days=0"])
        assert recipes(result) == {"@acme/secret": "lockfile"}
        assert asked == []


@under(12)
def test_no_registry_is_asked_for_a_scope_that_only_the_patch_routes(world, pnpm, monkeypatch):
    with second_registry(world, monkeypatch) as (private, asked):
        private.publish("@new/a@1.0.0")
        files = {WORKSPACE: {"registries": {"@old": private.url}}}
        world.write({}, files, packageManager=pnpm.release)
        pnpm()
        world.repo.commit()
        files[WORKSPACE]["registries"]["@new"] = private.url
        world.write({"@new/a": "1.0.0"}, files, packageManager=pnpm.release)
        pnpm()
        assert "only the patch names a registry for @new" in install_signal(world)["summary"]
        assert asked == []
