"""Plug'n'Play, committed archives, git dependencies and private registries, with the real Yarn."""

import json
import os
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from codegenie_yarn.version import CLASSIC
from support import Repo, codegenie
from upgrades import Handler, World, new_world, reasons, recipes

BERRY = "4.12.0"


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tool")
    packages = [f"yarn@{CLASSIC}", f"@yarnpkg/cli-dist@{BERRY}"]
    flags = ["--ignore-scripts", "--prefer-offline", "--no-bin-links", "--prefix", folder]
    subprocess.run(["npm", "install", *flags, *packages], check=True, capture_output=True)
    return folder / "node_modules"


@pytest.fixture
def world(tmp_path, tool):
    """`yarn` is a user's run of Yarn, with a home folder of its own."""
    with new_world(tmp_path, "@acme") as world:
        scopes = {"acme": {"npmRegistryServer": world.url}}
        world.berry = {"npmScopes": scopes, "unsafeHttpWhitelist": ["127.0.0.1"]}

        def yarn(version, *args, folder=world.repo.path):
            env = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "CI"))}
            env |= {"HOME": str(tmp_path), "YARN_ENABLE_IMMUTABLE_INSTALLS": "false"}
            script = tool / ("yarn" if version == CLASSIC else "@yarnpkg/cli-dist") / "bin/yarn.js"
            argv = ["node", script, *args]
            done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

        def commit(version, needs, files=None, settings=None, **fields):
            own = {".yarnrc.yml": world.berry | (settings or {})} if version != CLASSIC else {}
            own[".gitignore"] = "node_modules\n.yarn\n.pnp.*\n"
            world.write(needs, own | (files or {}), packageManager=f"yarn@{version}", **fields)
            yarn(version, "install")
            world.repo.commit()

        world.yarn, world.commit = yarn, commit
        yield world


def judge(world, changes, kind):
    """One signal's result for `changes`, which are then undone."""
    world.repo.write(changes)
    args = "--base=HEAD", "--format=json", "--set=typecheck.timeout_s=300", "--keep-going"
    done = codegenie("verify", world.repo.path, *args)
    world.repo.git("checkout", "--", ".")
    world.repo.git("clean", "-fdq")
    assert done.stdout, done.stderr
    return next(signal for signal in json.loads(done.stdout)["signals"] if signal["kind"] == kind)


def rules(signal):
    return [finding["rule"] for finding in signal["findings"]]


def test_under_plug_n_play_an_undeclared_import_fails_and_install_scripts_run(world):
    cli = "#!/usr/bin/env node\nrequire('fs').writeFileSync('built.js', '');\n"
    world.publish("@acme/maker@1.0.0", bin={"make-it": "cli.js"}, files={"cli.js": cli})
    world.publish(
        "@acme/top@1.0.0",
        {"@acme/maker": "1.0.0"},
        code="require('./built.js');\n",
        scripts={"postinstall": "make-it"},
    )
    test = "require('node:test')('loads', () => require('./lib.js'));\n"
    files = {"test.js": test, "lib.js": "require('@acme/top');\n"}
    world.commit(BERRY, {"@acme/top": "1.0.0"}, files)
    signal = judge(world, {"lib.js": "require('@acme/maker');\n"}, "tests")
    assert signal["status"] == "failed", signal
    assert "loads" in signal["findings"][0]["message"]
    swap = "require('fs').appendFileSync('.pnp.cjs', '// mine');\n"
    assert judge(world, {"lib.js": swap}, "tests")["status"] == "failed"


def test_under_plug_n_play_the_compiler_sees_only_declared_packages(world):
    types = {"index.d.ts": "export const n: number;\n"}
    preset = json.dumps({"compilerOptions": {"strict": True, "types": [], "lib": ["es5"]}})
    world.publish("@acme/deep@1.0.0", files=types)
    world.publish("@acme/top@1.0.0", {"@acme/deep": "1.0.0"}, files=types | {"base.json": preset})
    source = "import { n } from '@acme/top';\nexport const old: string = n;\n"
    files = {"tsconfig.json": {"extends": "@acme/top/base.json"}, "a.ts": source}
    world.commit(BERRY, {"@acme/top": "1.0.0", "typescript": "5.8.3"}, files)
    signal = judge(
        world, {"a.ts": f"{source}export * from '@acme/deep';\n"}, "typecheck.typescript"
    )
    assert rules(signal) == ["TS2307"], signal
    assert signal["details"]["new_errors_before"] == 1


def test_fix_keeps_a_zero_install_whole_and_the_gate_holds_a_patch_to_it(world):
    world.publish("@acme/leaf@1.0.0")
    files = {".gitignore": ".yarn/*\n!.yarn/cache\n"}
    settings = {"enableGlobalCache": False, "pnpEnableInlining": False}
    world.commit(BERRY, {"@acme/leaf": "^1.0.0"}, files, settings)
    world.publish("@acme/leaf@1.1.0")
    world.advise("@acme/leaf", "1.1.0")
    assert recipes(world.fix()) == {"@acme/leaf": "lockfile"}
    clone = Repo(world.clone())
    world.yarn(BERRY, "install", "--immutable", "--immutable-cache", folder=clone.path)
    assert clone.git("status", "--porcelain") == ""
    archive = next((world.repo.path / ".yarn/cache").glob("*.zip")).relative_to(world.repo.path)
    for change in (
        {"yarn.lock": world.read("yarn.lock").decode()},
        {".pnp.cjs": world.read(".pnp.cjs").decode() + "// mine\n"},
        {str(archive): "mine"},
        {".yarnrc.yml": world.berry, ".pnp.cjs": "// mine\n"},
    ):
        signal = judge(world, change, "install")
        assert rules(signal) == ["stale-install-files"], signal


def test_fix_fills_and_prunes_an_offline_mirror_and_the_gate_holds_a_patch_to_it(world):
    world.publish("@acme/leaf@1.0.0")
    settings = 'yarn-offline-mirror "./mirror"\nyarn-offline-mirror-pruning true\n'
    world.commit(CLASSIC, {"@acme/leaf": "^1.0.0"}, {".yarnrc": settings})
    world.publish("@acme/leaf@1.1.0")
    world.advise("@acme/leaf", "1.1.0")
    assert recipes(world.fix()) == {"@acme/leaf": "lockfile"}
    clone = world.clone()
    assert [file.name for file in (clone / "mirror").iterdir()] == ["@acme-leaf-1.1.0.tgz"]
    world.yarn(CLASSIC, "install", "--offline", "--frozen-lockfile", folder=clone)
    for change in (
        {"yarn.lock": world.read("yarn.lock").decode()},
        {"mirror/@acme-leaf-1.0.0.tgz": "x"},
    ):
        assert judge(world, change, "install")["status"] == "failed"


def test_a_patched_package_is_reported_whatever_its_file_is_called(world):
    world.publish_all("@acme/leaf@1.0.0", "@acme/other@1.0.0")
    patch = "diff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+x\n"
    needs = {"@acme/leaf": "patch:@acme/leaf@npm%3A1.0.0#./mine.diff", "@acme/other": "^1.0.0"}
    world.commit(BERRY, needs, {"mine.diff": patch})
    for name in needs:
        world.publish(f"{name}@1.1.0")
        world.advise(name, "1.1.0")
    result = world.fix()
    assert recipes(result) == {"@acme/other": "lockfile"}
    assert reasons(result) == {"@acme/leaf": "patched"}


class _Listening(Handler):
    def do_GET(self):
        self.server.heard.append((self.path, self.headers.get("Authorization")))
        super().do_GET()


@pytest.mark.parametrize("version", [CLASSIC, BERRY])
def test_a_scope_that_only_yarn_s_settings_name_is_looked_up_there_alone(world, version):
    with World(world.folder / "private") as private:
        threading.Thread(target=private.serve_forever, args=(0.01,), daemon=True).start()
        for server in (world, private):
            server.RequestHandlerClass, server.heard = _Listening, []
        private.publish("@own/secret@1.0.0")
        scope = {"npmRegistryServer": private.url, "npmAuthToken": "${NO_SUCH:-key}"}
        files = {".yarnrc": f'"@own:registry" "{private.url}"\n'} if version == CLASSIC else {}
        world.commit(version, {"@own/secret": "^1.0.0"}, files, {"npmScopes": {"own": scope}})
        private.publish("@own/secret@1.1.0")
        world.advise("@own/secret", "1.1.0")
        # The user's own settings send the scope elsewhere, as they would to a public registry.
        with (world.folder / ".npmrc").open("a") as file:
            file.write(f"@own:registry={world.url}/\n")
        private.heard.clear()
        assert recipes(world.fix()) == {"@own/secret": "lockfile"}
        private.shutdown()
    assert world.heard == []
    assert {token for _, token in private.heard} == {"Bearer key" if version == BERRY else None}


def test_fix_uses_the_project_s_own_registry_and_obeys_its_release_age(world):
    world.publish_all("young@1.0.0", "approved@1.0.0")
    settings = {"npmRegistryServer": world.url, "npmMinimalAgeGate": "30d"}
    settings["npmPreapprovedPackages"] = ["appr*"]
    world.commit(BERRY, {"young": "^1.0.0", "approved": "^1.0.0"}, None, settings)
    for name in ("young", "approved"):
        world.publish(f"{name}@1.1.0", age_days=20)
        world.advise(name, "1.1.0")
    result = world.fix()
    assert recipes(result) == {"approved": "lockfile"}
    assert list(reasons(result)) == ["young"]


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.heard.append(self.path)


@pytest.mark.parametrize(
    ("version", "script", "files"),
    [
        (CLASSIC, "prepare", {}),
        (CLASSIC, "test", {}),
        (BERRY, "prepack", {}),
        (BERRY, "test", {}),
        (BERRY, "prepare", {"package-lock.json": {"lockfileVersion": 3}}),
        (BERRY, "test", {"package-lock.json": {"lockfileVersion": 3}}),
    ],
)
def test_a_git_dependency_is_fetched_unless_it_must_run_a_script(world, version, script, files):
    handler = partial(_Files, directory=world.folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.heard, url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        call = f"node -e \"fetch('{url}/canary')\""
        manifest = {"name": "dep", "version": "1.0.0", "scripts": {script: call}}
        source = Repo(world.folder / "dep")
        commit = source.commit({"package.json": manifest, "index.js": "", **files})
        source.git("clone", "--quiet", "--bare", ".", "../dep.git")
        source.git("-C", "../dep.git", "update-server-info")
        world.commit(version, {"dep": f"{url}/dep.git#{commit}"})
        assert ("/canary" in server.heard) == (script != "test")
        server.heard.clear()
        signal = judge(world, {"README.md": "Words.\n"}, "install")
        server.shutdown()
    assert "/canary" not in server.heard
    assert signal["details"].get("degraded_reason") == (
        None if script == "test" else "unsafe_download"
    )
    assert (signal["status"] == "passed") == (script == "test"), signal


@pytest.mark.parametrize("version", [CLASSIC, BERRY])
def test_yarn_gives_up_on_a_registry_that_never_answers(world, version, monkeypatch):
    world.publish(f"@acme/silent@1.0.{world.server_port}")
    world.commit(version, {"@acme/silent": "^1.0.0"})
    monkeypatch.setenv("npm_config_fetch_timeout", "3000")
    world.shutdown()  # its socket still accepts
    signal = judge(world, {"README.md": "Words.\n"}, "install")
    assert f"{world.url} sent nothing" in signal["summary"]
    assert signal["details"]["degraded_reason"] == "registry_unreachable"


def test_a_folder_dependency_keeps_the_hash_that_berry_gives_it(world):
    local = {"name": "local", "version": "1.0.0", "scripts": {"test": "true"}}
    files = {"local/package.json": local, "local/index.js": "module.exports = () => {};\n"}
    world.publish("@acme/old@1.0.0")
    world.commit(BERRY, {"@acme/old": "^1.0.0", "local": "file:./local"}, files)
    world.publish("@acme/old@1.0.1")
    world.advise("@acme/old", "1.0.1")
    assert recipes(world.fix()) == {"@acme/old": "lockfile"}
    world.yarn(BERRY, "install", "--immutable", folder=world.clone())
