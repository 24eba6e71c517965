"""A private registry on loopback, and a workspace that the real pnpm or Yarn locks against it."""

import base64
import hashlib
import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from codegenie.git import open_repository
from support import Repo, codegenie, tarball

TOKEN = "token-of-the-private-registry"
_BUILD = {"scripts": {"postinstall": "node -e \"require('fs').writeFileSync('built', '')\""}}
_PACKAGES = {
    ("leaf", "1.0.0"): {},
    ("leaf", "2.0.0"): {},
    ("tool", "1.0.0"): {"dependencies": {"@acme/leaf": "^1.0.0"}, "bin": {"tool": "cli.js"}},
    ("allowed", "1.0.0"): _BUILD,
    ("denied", "1.0.0"): _BUILD,
}
PATCH = """\
diff --git a/extra.js b/extra.js
new file mode 100644
--- /dev/null
+++ b/extra.js
@@ -0,0 +1 @@
+// added
"""
CHECK = """
const assert = require('assert'), fs = require('fs'), path = require('path');
const built = (name) => fs.existsSync(path.join(require.resolve(name), '../built'));
assert.equal(require('lib'), 'leaf 2.0.0');
assert.equal(require('old'), 'leaf 1.0.0');
assert(built('@acme/allowed'));
assert.equal(built('@acme/denied'), process.argv[2] === 'all');
console.log(['checked', 'everything'].join(' '), process.env);
for (const name of fs.readdirSync('.').filter((name) => /rc|yaml/.test(name)))
  console.log(fs.readFileSync(name, 'utf8'));
"""


def _archive(name, version):
    manifest = {"name": f"@acme/{name}", "version": version, **_PACKAGES[name, version]}
    files = {
        "package.json": json.dumps(manifest),
        "index.js": f"module.exports = '{name} {version}';\n",
        "cli.js": "#!/usr/bin/env node\nrequire('@acme/leaf');\n",
    }
    return manifest, tarball(files, 0o755)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.lower().replace("%2f", "/")
        self.server.requests.append(path)
        body = self.server.files.get(path)
        status = 200 if body else 404
        # Yarn 1 sends no token for the archive behind an alias.
        public = path.endswith("leaf-1.0.0.tgz")
        if self.headers.get("Authorization") != f"Bearer {TOKEN}" and not public:
            status = 401
        body = body if status == 200 else b"{}"
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextmanager
def private_registry(folder):
    """`env` makes it the user's registry for @acme, beside their own settings."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        server.files, listings = {}, {}
        for name, version in _PACKAGES:
            manifest, data = _archive(name, version)
            path = f"/@acme/{name}/-/{name}-{version}.tgz"
            server.files[path] = data
            dist = {
                "tarball": server.url + path,
                "shasum": hashlib.sha1(data).hexdigest(),
                "integrity": f"sha512-{base64.b64encode(hashlib.sha512(data).digest()).decode()}",
            }
            listing = listings.setdefault(f"@acme/{name}", {"versions": {}, "time": {}})
            listing["versions"][version] = manifest | {"dist": dist}
            listing["time"][version] = "2020-01-01T00:00:00.000Z"
            listing["dist-tags"] = {"latest": version}
        for name, listing in listings.items():
            server.files[f"/{name}"] = json.dumps({"name": name, **listing}).encode()
        own = Path(os.environ.get("NPM_CONFIG_USERCONFIG", "~/.npmrc")).expanduser()
        scope = f"{own.read_text() if own.is_file() else ''}\n@acme:registry={server.url}/\n"
        (folder / "anonymous").write_text(scope)
        (folder / ".npmrc").write_text(f"{scope}{server.url[5:]}/:_authToken={TOKEN}\n")
        server.home = folder
        server.env = {"NPM_CONFIG_USERCONFIG": str(folder / ".npmrc")}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(scope="module", name="registry")
def registry_fixture(tmp_path_factory):
    with private_registry(tmp_path_factory.mktemp("home")) as server:
        yield server


def canary(registry):
    """JavaScript that the registry hears from, if it is ever loaded with the network."""
    call = json.dumps(f"require('http').get('{registry.url}/canary').on('error', () => {{}})")
    return f"require('child_process').spawnSync(process.execPath, ['-e', {call}]);\n"


def workspace(manager, link, test):
    """`link` is the root's spec for its workspace."""
    root = {
        "name": "root",
        "private": True,
        "packageManager": manager,
        "scripts": {"test": test, "check": "tool && node check.js"},
        "dependencies": {"lib": link, "old": "npm:@acme/leaf@^1.0.0"},
        "devDependencies": {f"@acme/{name}": "^1.0.0" for name in ("allowed", "denied", "tool")},
    }
    lib = {"name": "lib", "version": "1.0.0", "dependencies": {"@acme/leaf": "^2.0.0"}}
    return {
        ".gitignore": "node_modules\n.yarn/*.gz\n.yarn/cache\n",
        "package.json": root,
        "check.js": CHECK,
        "packages/lib/package.json": lib,
        "packages/lib/index.js": "module.exports = require('@acme/leaf');\n",
    }


def locked_repo(folder, files, registry, package, script, args, env=None):
    """Commit `files` with the lockfile that `script` of the npm `package` writes for them."""
    tool = folder / "tool"
    subprocess.run(
        ["npm", "install", "--ignore-scripts", "--prefer-offline", "--prefix", tool, package],
        check=True,
        capture_output=True,
    )
    repo = Repo(folder / "repo").write(files)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "CI"))}
    done = subprocess.run(
        ["node", tool / "node_modules" / package.rpartition("@")[0] / script, *args],
        cwd=repo.path,
        env=inherited | registry.env | {"HOME": str(registry.home)} | (env or {}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    repo.commit()
    return repo


def locked_workspace(folder, files, registry, *run, loads_canary=True):
    """As `locked_repo`. The plain manager shows that the canary works; its requests are dropped."""
    registry.requests.clear()
    repo = locked_repo(folder, files, registry, *run)
    if loads_canary:
        assert "/canary" in registry.requests, "a plain run loads the pnpmfile or the plugin"
    registry.requests.clear()
    return repo


def verify(repo, registry, changes, *args, env=None):
    """Judge `changes`, and undo them. Gives each signal's result by its kind."""
    repo.write(changes)
    try:
        done = codegenie(
            "verify", repo.path, "--format=json", *args, env=registry.env | (env or {})
        )
    finally:
        repo.git("checkout", "--", ".")
        repo.git("clean", "-fdq")
    assert done.stdout, done.stderr
    return {signal["kind"]: signal for signal in json.loads(done.stdout)["signals"]}


def files_with(text, repo):
    """The names of those in the cache and among the logs that hold `text`."""
    roots = [os.environ["CODEGENIE_CACHE_DIR"], repo.path / ".codegenie"]
    # Another worker's download may be under way in scratch, with its token.
    left_out = ["--exclude-dir=tools", "--exclude-dir=scratch"]
    done = subprocess.run(
        ["grep", "-rlsF", *left_out, text, *roots], capture_output=True, text=True
    )
    return {Path(line).name for line in done.stdout.splitlines()}


def check_the_lockfile(project, manager):
    with open_repository(project.path) as repository:
        snapshot = repository.snapshot(project.git("rev-parse", "HEAD"))
        lockfile = manager.read_lockfile(snapshot)
        assert list(manager.mismatches(snapshot, lockfile)) == []
    direct = {e.name: lockfile.packages[e.target] for es in lockfile.importers.values() for e in es}
    assert (direct["old"].name, direct["old"].version) == ("@acme/leaf", "1.0.0")
    assert (direct["lib"].source, direct["lib"].resolved) == ("link", "packages/lib")
    assert direct["@acme/leaf"].version == "2.0.0"
    assert (direct["@acme/tool"].version, direct["@acme/tool"].source) == ("1.0.0", "registry")


def check_a_harmless_patch(project, registry):
    signals = verify(project, registry, {"README.md": "Words.\n"})
    assert signals["install"]["status"] == "passed", signals
    assert signals["tests"]["status"] == "passed", signals["tests"]
    assert "/canary" not in registry.requests
    assert "head-tests.log" in files_with("checked everything", project)
    assert not files_with(TOKEN, project)


def check_a_refusing_registry(project, registry, tmp_path):
    env = {
        "NPM_CONFIG_USERCONFIG": str(registry.home / "anonymous"),
        "CODEGENIE_CACHE_DIR": str(tmp_path),
    }
    install = verify(project, registry, {"README.md": "Words.\n"}, env=env)["install"]
    assert install["details"]["degraded_reason"] == "registry_unreachable", install
