"""What is particular to Bun, with the real one and a registry on loopback."""

import json
import os
import platform
import socket
import subprocess
from types import SimpleNamespace

import pytest

from codegenie import CodegenieError, scan
from codegenie_bun.release import PINNED, platform_package
from codegenie_node.runtime.node import find_node
from managed import PATCH, TOKEN, canary, files_with, private_registry, verify, workspace
from support import Repo
from upgrades import new_world, reasons, recipes

BINARY = {"bunfig.toml": "[install]\nsaveTextLockfile = false\n"}
TESTS = """\
import { describe, expect, test } from "bun:test";
import { double } from "./double";
describe("double", () => {
  test("of two", () => expect(double(2)).toBe(4));
  test("was always wrong", () => expect(double(1)).toBe(3));
});
"""


@pytest.fixture(scope="module")
def bun(tmp_path_factory):
    """Runs the release that codegenie takes for the lockfiles that it writes."""
    folder, version = tmp_path_factory.mktemp("bun"), PINNED[1]
    package = platform_package(version, find_node(folder).platform, platform.libc_ver()[0])
    install = ["npm", "install", "--ignore-scripts", "--prefer-offline", "--prefix", folder]
    subprocess.run([*install, f"{package}@{version}"], check=True, capture_output=True)

    def run(cwd, home, *args):
        own = {"HOME": str(home), "BUN_INSTALL_CACHE_DIR": str(cwd / "../bun-cache")}
        env = {k: v for k, v in os.environ.items() if not k.startswith("XDG_")} | own
        argv = [folder / "node_modules" / package / "bin/bun", *args]
        done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with private_registry(tmp_path_factory.mktemp("home")) as server:
        yield server


@pytest.fixture
def world(tmp_path, bun):
    with new_world(tmp_path, "@a") as world:

        def lock(dependencies, files=None, **fields):
            world.write(dependencies, files, **fields)
            bun(world.repo.path, world.folder, "install", "--lockfile-only")
            world.repo.commit()

        world.lock = lock
        yield world


def installed_on_the_branch(world, bun):
    clone = world.clone()
    bun(clone, world.folder, "install", "--frozen-lockfile")
    found = (json.loads(path.read_text()) for path in clone.rglob("node_modules/@a/*/package.json"))
    return {f"{manifest['name']}@{manifest['version']}" for manifest in found}


@pytest.mark.parametrize("linker", ["hoisted", "isolated"])
def test_a_workspace_installs_from_the_registry_in_bunfig(tmp_path, registry, bun, linker):
    files = workspace(f"bun@{PINNED[1]}", "workspace:*", "bunx tool && bun run check")
    files["package.json"] |= {
        "workspaces": {"packages": ["packages/*"], "catalog": {"@acme/leaf": "^2.0.0"}},
        "trustedDependencies": ["@acme/allowed"],
    }
    if linker == "hoisted":  # with the other one, this release of Bun can't apply a patch
        files["package.json"]["patchedDependencies"] = {"@acme/tool@1.0.0": "patches/tool.patch"}
        files["check.js"] += "require('@acme/tool/extra.js');\n"
    files["packages/lib/package.json"]["dependencies"] = {"@acme/leaf": "catalog:"}
    settings = f"""\
[install]
linker = "{linker}"
[install.scopes]
acme = {{ url = "{registry.url}", token = "$ACME_TOKEN" }}
"""
    repo = Repo(tmp_path / "repo").write(files | {"patches/tool.patch": PATCH})
    repo.write({"bunfig.toml": settings.replace("$ACME_TOKEN", TOKEN)})
    bun(repo.path, tmp_path, "install", "--lockfile-only")
    repo.commit({"bunfig.toml": settings})
    registry.requests.clear()
    changes = {
        "canary.js": canary(registry),
        "bunfig.toml": f'{settings}[install.security]\nscanner = "./canary.js"\n',
        ".env": f"BUN_CONFIG_REGISTRY={registry.url}/canary\nACME_TOKEN=wrong\n",
    }
    signals = verify(repo, SimpleNamespace(env={"ACME_TOKEN": TOKEN}), changes)
    assert signals["tests"]["status"] == "passed", json.dumps(signals["install"])
    assert not [path for path in registry.requests if "canary" in path]
    assert not files_with(TOKEN, repo)


@pytest.mark.parametrize(
    ("change", "status", "rules"),
    [
        ({"double.ts": "export const double = (n) => n + n;\n"}, "passed", []),
        ({"double.ts": "export const double = (n) => n;\n"}, "failed", ["test-failed"]),
        ({"double.ts": "process.exit(0);\nexport let double;\n"}, "failed", ["test-not-run"]),
    ],
)
def test_bun_test_is_compared_test_by_test_without_a_script(repo, change, status, rules):
    repo.commit(
        {
            "package.json": {"packageManager": f"bun@{PINNED[1]}", "overrides": {"a>b": "1"}},
            "double.ts": "export const double = (n) => 2 * n;\n",
            "double.test.ts": TESTS,
            "bunfig.toml": "[test]\nonlyFailures = true\n",
        }
    )
    flags = ("--keep-going", "--set=typecheck.enabled=false")
    tests = verify(repo, SimpleNamespace(env={}), change, *flags)["tests"]
    assert (tests["status"], [f["rule"] for f in tests["findings"]]) == (status, rules), tests
    if status == "passed":
        old = [{"path": "double.test.ts", "name": "double > was always wrong"}]
        assert tests["details"]["old_failures"] == old


@pytest.mark.parametrize("files", [{}, BINARY], ids=["text", "binary"])
def test_fix_takes_the_planned_releases_and_leaves_the_rest(world, bun, files):
    world.publish_all("@a/leaf@1.0.0", "@a/leaf@2.0.0", "@a/calm@1.0.0", "@a/direct@1.0.0")
    world.publish("@a/parent@1.0.0", {"@a/leaf": "^1.0.0", "@a/calm": "^1.0.0"})
    world.lock({"@a/parent": "^1.0.0", "@a/leaf": "^2.0.0", "@a/direct": "^1.0.0"}, files)
    world.publish("@a/new@1.0.0", age_days=200)
    world.publish("@a/leaf@1.0.1", {"@a/new": "^1.0.0"})
    world.publish_all("@a/direct@1.0.1", "@a/direct@1.1.0")
    for later in ("leaf@1.1.0", "leaf@2.1.0", "calm@1.1.0", "new@1.1.0"):
        world.publish(f"@a/{later}", age_days=50)
    world.advise("@a/leaf", "1.0.1")
    world.advise("@a/direct", "1.0.1")
    assert recipes(world.fix()) == {"@a/leaf": "lockfile", "@a/direct": "lockfile"}
    changed = world.repo.git("diff", "--name-only", "main", "codegenie/fix")
    assert changed == ("bun.lockb" if files else "bun.lock")
    expected = "parent@1.0.0 leaf@1.0.1 leaf@2.0.0 calm@1.0.0 direct@1.0.1 new@1.0.0"
    assert installed_on_the_branch(world, bun) == {f"@a/{one}" for one in expected.split()}


def test_fix_moves_a_catalog_and_writes_no_address_where_there_was_none(world, bun):
    world.publish("@a/leaf@1.0.0")
    member = {"name": "lib", "dependencies": {"@a/leaf": "catalog:"}}
    spaces = {"packages": ["lib"], "catalog": {"@a/leaf": "1.0.0"}}
    world.lock({}, {"lib/package.json": member}, workspaces=spaces)
    text = world.read("bun.lock", "main").decode()
    world.repo.commit({"bun.lock": text.replace(f"{world.url}/@a/leaf/-/leaf-1.0.0.tgz", "")})
    world.publish_all("@a/leaf@1.0.1", "@a/leaf@1.1.0")
    world.advise("@a/leaf", "1.0.1")
    assert recipes(world.fix()) == {"@a/leaf": "direct"}
    assert world.url not in world.read("bun.lock").decode()
    assert world.json("package.json")["workspaces"]["catalog"] == {"@a/leaf": "1.0.1"}
    assert '["@a/leaf@1.0.1", "", {}, "sha512-' in world.read("bun.lock").decode()


@pytest.mark.parametrize("others", [{}, {"@a/leaf": "2.0.0"}])
def test_an_override_of_every_copy_never_takes_a_newer_one_back(world, bun, others):
    world.publish_all("@a/leaf@1.0.0", "@a/leaf@1.0.1", "@a/leaf@1.1.0", "@a/leaf@2.0.0")
    world.publish("@a/parent@1.0.0", {"@a/leaf": "1.0.0"})
    world.lock({"@a/parent": "1.0.0", **others})
    world.advise("@a/leaf", "1.0.1")
    result = world.fix()
    if others:
        assert reasons(result) == {"@a/leaf": "unresolvable"}
    else:
        assert world.json("package.json")["overrides"] == {"@a/leaf": "^1.0.1"}
        assert installed_on_the_branch(world, bun) == {"@a/parent@1.0.0", "@a/leaf@1.0.1"}


def test_no_token_goes_to_an_address_that_only_the_patch_names(world, registry):
    world.publish("@a/leaf@1.0.0")
    world.lock({"@a/leaf": "1.0.0"})
    with (world.folder / ".npmrc").open("a") as settings:
        settings.write(f"{world.url[5:]}/:_authToken=secret\n")
    moved = world.read("bun.lock", "main").decode().replace(world.url, registry.url)
    registry.requests.clear()
    flags = ("--waive=lockfile-foreign-host", "--keep-going")
    signals = verify(world.repo, SimpleNamespace(env={}), {"bun.lock": moved}, *flags)
    assert "would send your registry's credential" in signals["install"]["summary"]
    assert not registry.requests


def test_a_damaged_binary_lockfile_is_no_clean_scan(world):
    world.publish("@a/leaf@1.0.0")
    world.advise("@a/leaf", "1.0.1")
    world.lock({"@a/leaf": "1.0.0"}, BINARY)
    assert len(scan(world.repo.path, advisories=world.advisories).findings) == 1
    world.repo.commit({"bun.lockb": world.read("bun.lockb", "main")[:200]})
    with pytest.raises(CodegenieError, match=r"Bun can't read bun\.lockb"):
        scan(world.repo.path, advisories=world.advisories)


def test_a_registry_that_never_answers_is_named(repo):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        manifest = {"packageManager": f"bun@{PINNED[1]}"}
        repo.commit(
            {"package.json": manifest, "bunfig.toml": f'install.scopes.a = "http://{host}"'}
        )
        quiet = SimpleNamespace(env={})
        assert verify(repo, quiet, {"README.md": "Words."})["install"]["status"] == "passed"
        change = {"package.json": manifest | {"dependencies": {"@a/leaf": "1.0.0"}}}
        install = verify(repo, quiet, change, env={"npm_config_fetch_timeout": "1000"})["install"]
    assert install["status"] == "degraded"
    assert f"waited 1 s for an answer from {host}" in install["summary"]
