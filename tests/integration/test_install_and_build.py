"""The install and the build, with the real npm."""

import base64
import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from codegenie.exec import select_jail
from projects import gate, javascript_project, locked, signal
from support import tarball

TOKEN = "canary-token-5f2a9c"


@pytest.fixture
def private(tmp_path, monkeypatch):
    """A project with one dependency, on a loopback registry that wants the user's token."""
    package = {"name": "@corp/lib", "version": "1.0.0", "scripts": {"install": "env > seen.txt"}}
    archive = tarball({"package.json": json.dumps(package)})
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode()

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == f"Bearer {TOKEN}"
            self.send_response(200 if allowed else 401)
            self.end_headers()
            self.wfile.write(archive if allowed else b"{}")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        host = f"//127.0.0.1:{server.server_port}/"
        (tmp_path / "npmrc").write_text(
            f"@corp:registry=http:{host}\n{host}:_authToken=${{CORP}}\n"
        )
        monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
        monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm-cache"))
        monkeypatch.setenv("CORP", TOKEN)
        root = {"name": "app", "dependencies": {"@corp/lib": "1.0.0"}}
        entry = {
            "version": "1.0.0",
            "resolved": f"http:{host}@corp/lib/-/lib-1.0.0.tgz",
            "integrity": integrity,
            "hasInstallScript": True,
        }
        packages = {"": root, "node_modules/@corp/lib": entry}
        dump = (
            "cat node_modules/@corp/lib/seen.txt && env && npm config ls -l && cat .npmrc ~/.npmrc"
        )
        yield {
            "package.json": root
            | {"scripts": {"build": f"{dump}; test -s node_modules/@*/*/seen.txt"}},
            "package-lock.json": {"name": "app", "lockfileVersion": 3, "packages": packages},
        }
        server.shutdown()


def test_a_private_registry_works_and_its_token_reaches_no_script_or_log(repo, private):
    repo.commit(private)
    result = gate(repo)
    assert result.verdict == "pass"
    logs = "".join(path.read_text() for path in result.logs.iterdir())
    assert "npm_package_name=@corp/lib" in logs
    assert TOKEN not in logs


def test_a_refused_token_is_not_the_patchs_fault(repo, private, monkeypatch):
    monkeypatch.setenv("CORP", "expired")
    repo.commit(javascript_project())
    result = gate(repo.write(private), only=["install"])
    assert signal(result, "install").details["degraded_reason"] == "registry_unreachable"


def test_an_unreachable_registry_is_never_a_failure(repo, tmp_path, monkeypatch):
    repo.commit(javascript_project())
    scripts = {"test": "node --test"}
    manifest = {"name": "app", "scripts": scripts, "dependencies": {"ms": "2.1.3"}}
    files = locked({"package.json": manifest})
    lockfile = json.loads(files["package-lock.json"])
    lockfile["packages"]["node_modules/ms"].pop("resolved", None)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{closed.getsockname()[1]}/")
        monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm-cache"))
        monkeypatch.setenv("npm_config_fetch_retries", "0")
        result = gate(repo.write(files | {"package-lock.json": lockfile}))
    assert (signal(result, "install").status, result.verdict) == ("degraded", "inconclusive")


def test_install_scripts_run_offline(repo):
    if select_jail().weakness:
        pytest.skip("this jail leaves the network open")
    with socket.create_server(("127.0.0.1", 0)) as outside:
        port = outside.getsockname()[1]
        reach = f"node -e 'net.connect({port}, \"127.0.0.1\", () => process.exit(0))'"
        repo.commit(javascript_project())
        result = gate(repo.write(javascript_project(postinstall=reach)), only=["install"])
    assert signal(result, "install").status == "failed"
    assert "ECONNREFUSED" in signal(result, "install").findings[0].message


def test_a_build_that_only_the_patch_breaks_fails(repo):
    repo.commit(javascript_project(build="node index.js"))
    repo.write({"index.js": "throw Error('no good')"})
    build = signal(gate(repo, only=["build"]), "build")
    assert (build.status, "no good" in build.findings[0].message) == ("failed", True)


def test_a_build_that_fails_at_the_base_too_is_degraded_until_a_setting_mends_it(repo):
    repo.commit(javascript_project(build='test "$MODE" = 1'))
    repo.write({"README.md": "Hello"})
    broken = gate(repo)
    assert (broken.verdict, signal(broken, "tests").status) == ("inconclusive", "passed")
    assert "--set build.env" in signal(broken, "build").remedy
    for setting in ("build.env.MODE=1", "build.command=true", "build.enabled=false"):
        result = gate(repo, setting)
        assert (result.verdict, setting.partition("=")[0] in result.settings) == ("pass", True)


def test_the_patchs_npmrc_cannot_make_scripts_succeed(repo):
    repo.commit(javascript_project(build="node index.js"))
    repo.write({".npmrc": "script-shell=/bin/true\n", "index.js": "process.exit(1)"})
    assert signal(gate(repo, only=["build"]), "build").status == "failed"


def test_a_build_cannot_swap_the_tests(repo):
    swap = """echo 'require("node:test")("ok", () => {})' > test/index.test.js"""
    repo.commit(javascript_project(build=swap))
    result = gate(repo.write({"index.js": "exports.double = (n) => n * 3;\n"}))
    assert signal(result, "tests").status == "failed"


def test_workspaces_build_after_those_that_they_depend_on(repo):
    first = {"name": "z", "version": "1.0.0", "scripts": {"build": "echo '' > index.js"}}
    second = {"name": "a", "dependencies": {"z": "1.0.0"}, "scripts": {"build": "node -r z -e 0"}}
    root = {"name": "app", "workspaces": ["packages/*"]}
    manifests = {"packages/z/package.json": first, "packages/a/package.json": second}
    repo.commit(locked({"package.json": root, **manifests}))
    assert signal(gate(repo), "build").status == "passed"


def test_a_token_that_ci_adds_to_the_checkout_reaches_no_script_or_report(repo):
    repo.commit(javascript_project(build="cat .npmrc; git show HEAD:.npmrc; git rev-parse HEAD"))
    repo.write({".npmrc": f"//registry.example.invalid/:_authToken={TOKEN}\n"})
    result = gate(repo, "build.env.API_TOKEN=hush")
    assert (result.verdict, result.settings["build.env.API_TOKEN"]) == ("pass", "***")
    assert TOKEN not in (result.logs / "head-build.log").read_text()


def test_an_old_esbuild_gets_its_program_without_the_network(repo):
    build = "echo 'let a: number' | esbuild --loader=ts"
    manifest = {"scripts": {"build": build}, "devDependencies": {"esbuild": "0.12.29"}}
    repo.commit(locked({"package.json": manifest}))
    repo.write({"README.md": "Words.\n"})
    result = gate(repo, only=["install", "build"])
    assert [signal(result, kind).status for kind in ("install", "build")] == ["passed", "passed"]
