"""A registry on loopback that tests publish tiny packages to, and projects to fix against it."""

import base64
import hashlib
import json
import os
import subprocess
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest

import osv
from codegenie import fix
from support import Repo, tarball

BRANCH = "codegenie/fix"
# Each package is a function that calls those that it depends on.
WORKS = """\
const { dependencies = {} } = require("./package.json");
module.exports = () => Object.keys(dependencies).forEach((name) => require(name)());
"""
BROKEN = "module.exports = () => { throw new Error('this release is broken'); };\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path).removeprefix("/private")
        self.server.asked.append(path)
        body = self.server.files.get(path)
        down = path in self.server.down
        self.send_response(403 if down else 200 if body else 404)
        self.send_header("Content-Length", str(len(body or b"")))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


class World(ThreadingHTTPServer):
    """The registry, the advisories and the repository of one test."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder, self.repo = folder, Repo(folder / "repo")
        self.files, self.packuments, self.down = {}, {}, set()
        self.records, self.steps, self.asked = [], [], []

    def publish(self, release, needs=None, *, code=WORKS, age_days=100, files=None, **fields):
        name, _, version = release.rpartition("@")
        attested = fields.pop("attested", False)
        manifest = {"name": name, "version": version, "dependencies": needs or {}, **fields}
        content = {"package.json": json.dumps(manifest), "index.js": code, **(files or {})}
        data, path = tarball(content), f"/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        dist = {
            "tarball": self.url + path,
            "shasum": hashlib.sha1(data).hexdigest(),
            "integrity": f"sha512-{base64.b64encode(hashlib.sha512(data).digest()).decode()}",
        }
        if attested:
            dist["attestations"] = {
                "provenance": {"predicateType": "https://slsa.dev/provenance/v1"}
            }
        listing = self.packuments.setdefault(name, {"name": name, "versions": {}, "time": {}})
        listing["versions"][version] = manifest | {"dist": dist}
        moment = datetime.now(UTC) - timedelta(days=age_days)
        listing["time"][version] = moment.strftime("%Y-%m-%dT%H:%M:%S.000Z")
        listing["dist-tags"] = {"latest": version}
        self.files |= {path: data, f"/{name}": json.dumps(listing).encode()}

    def publish_all(self, *releases):
        for release in releases:
            self.publish(release)

    def advise(self, package, fixed=None, **more):
        self.records.append(osv.record(f"GHSA-{len(self.records)}", package, fixed, **more))

    def project(self, dependencies, files=None, *flags, **fields):
        """Commit a project with the lockfile that npm writes for what is published so far."""
        self.write(dependencies, files, **fields)
        self.npm(self.repo.path, "install", "--package-lock-only", *flags)
        self.repo.commit()

    def write(self, dependencies, files=None, **fields):
        manifest = {"name": "app", "scripts": {"test": "node test.js"}, **fields}
        self.repo.write(
            {
                "package.json": manifest | {"dependencies": dependencies},
                "test.js": f"{WORKS}module.exports();\n",
                ".gitignore": "node_modules\n.yarn\n",
                **(files or {}),
            }
        )

    def npm(self, folder, *args):
        done = subprocess.run(["npm", *args], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    @property
    def advisories(self):
        data = osv.zipped(self.records)
        path = self.folder / f"{hashlib.sha1(data).hexdigest()}.zip"
        path.write_bytes(data)
        return path

    def fix(self, **options):
        self.steps.clear()
        return fix(
            self.repo.path, advisories=self.advisories, progress=self.steps.append, **options
        )

    @property
    def gate_runs(self):
        return sum(step.startswith("Gating") for step in self.steps)

    def read(self, path, revision=BRANCH):
        argv = ["git", "show", f"{revision}:{path}"]
        return subprocess.run(argv, cwd=self.repo.path, capture_output=True, check=True).stdout

    def json(self, path, revision=BRANCH):
        return json.loads(self.read(path, revision))

    def locked(self):
        """The branch's version at each path, without `node_modules/`."""
        packages = self.json("package-lock.json")["packages"]
        return {
            key.replace("node_modules/", ""): entry["version"]
            for key, entry in packages.items()
            if "node_modules/" in key and not entry.get("link")
        }

    def clone(self):
        self.repo.git("clone", "--quiet", "--branch", BRANCH, ".", "../clone")
        return self.folder / "clone"

    def assert_npm_agrees(self, *flags):
        """A plain install on the branch leaves the lockfile as it is."""
        clone = self.clone()
        self.npm(clone, "install", *flags)
        assert (clone / "package-lock.json").read_text() == self.read("package-lock.json").decode()


@contextmanager
def new_world(folder, scope=None):
    """With a `scope`, the user's own registry still serves the rest, such as pnpm."""
    with World(folder) as world, pytest.MonkeyPatch.context() as patch:
        own = Path(os.environ.get("NPM_CONFIG_USERCONFIG", "~/.npmrc")).expanduser()
        if scope:
            settings = (
                f"{own.read_text() if own.is_file() else ''}\n{scope}:registry={world.url}/\n"
            )
        else:
            settings = f"registry={world.url}/\ncache={folder / 'npm'}\naudit=false\n"
            settings += "update-notifier=false\n"
            for name in [name for name in os.environ if name.lower().startswith("npm_config_")]:
                patch.delenv(name)
            patch.delenv("NODE_EXTRA_CA_CERTS", raising=False)  # it slows each start of npm
        (folder / ".npmrc").write_text(settings)
        patch.setenv("NPM_CONFIG_USERCONFIG", str(folder / ".npmrc"))
        threading.Thread(target=world.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield world
        finally:
            world.shutdown()


def reasons(result):
    return {one.finding.package: one.reason for one in result.remaining}


def recipes(result):
    return {upgrade.package: upgrade.recipe for upgrade in result.upgrades}
