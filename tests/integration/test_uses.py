"""`codegenie uses`, with the real npm, indexer and jail."""

import json
import subprocess
import sys

import pytest

from codegenie.gate.judge import GateOptions, gate_context
from codegenie.git import open_repository
from codegenie_node.impact.uses.find import find_uses
from codegenie_node.runtime.side import Sides
from support import Repo, codegenie, tarball

PACKAGES = {
    "mail": {
        "package.json": '{"name": "mail", "version": "1.0.0", "types": "dist/index.d.ts"}',
        "dist/package.json": '{"type": "commonjs"}',
        "dist/index.d.ts": (
            "export interface Options { retries?: number }\n"
            "export declare class Client { send(options?: Options): void; close(): void }\n"
            "export declare function connect(): Client\n"
        ),
    },
    "plain": {
        "package.json": '{"name": "plain", "version": "1.0.0"}',
        "index.js": "class Pad { left() {} }\nexports.make = function () { return new Pad() }\n",
    },
    "web": {"package.json": '{"name": "web", "version": "1.0.0"}', "index.js": ""},
    "@types/web": {
        "package.json": (
            '{"name": "@types/web", "version": "1.0.0", "dependencies": {"web-core": "*"},'
            ' "bundleDependencies": ["web-core"]}'
        ),
        "index.d.ts": "import {App} from 'web-core'\ndeclare function web(): App\nexport = web\n",
        "node_modules/web-core/package.json": '{"name": "web-core", "version": "1.0.0"}',
        "node_modules/web-core/index.d.ts": "export interface App { listen(): void }\n",
    },
}
SOURCES = {
    "tsconfig.json": (
        '// mine\n{"include": ["src"], "compilerOptions": '
        '{"module": "commonjs", "fromTheFuture": true, "paths": {"~/*": ["./src/*"]}}}'
    ),
    "src/barrel.ts": "export {connect as open, Client} from 'mail'\n",
    "src/app.ts": (
        "\ufeffimport {open, Client} from '~/barrel'\r\n"
        "import * as barrel from './barrel'\r\n"
        "const client = open() // 😀\r\n"
        "client.send({retries: 1})\r\n"
        "barrel.open()\r\n"
        "class Mine extends Client {\r\n"
        "  close() {}\r\n"
        "}\r\n"
        "const other = {send() {}}; other.send()\r\n"
    ),
    "src/deep.ts": "import * as deep from 'mail/dist'\ndeep.connect()\n",
    "src/web.ts": "import web from 'web'\nconst app = web()\napp.listen()\n",
    "test/old.js": "const mail = require('mail')\n'😀', mail.connect().close()\nmail.removed()\n",
    "test/plain.js": "const {make} = require('plain')\nconst pad = make()\npad.left()\n",
    "packages/a/package.json": {"name": "a", "version": "1.0.0", "main": "dist/index.js"},
    "packages/a/src/index.ts": "export * from 'mail'\n",
    "packages/b/package.json": {"name": "b", "version": "1.0.0"},
    "packages/b/main.mjs": "import {connect} from 'a'\nconnect()\n",
}


def locked(repo, manifest, files):
    repo.write({"package.json": {"name": "app", "version": "1.0.0", **manifest}, **files})
    npm = ["npm", "install", "--package-lock-only", "--ignore-scripts", "--no-audit"]
    subprocess.run(npm, cwd=repo.path, check=True, capture_output=True)
    repo.commit()
    return repo


@pytest.fixture(scope="module")
def side(tmp_path_factory):
    archives = {name: f"vendor/{name.replace('@types/', 'types-')}.tgz" for name in PACKAGES}
    manifest = {
        "workspaces": ["packages/*"],
        "dependencies": {name: f"file:{path}" for name, path in archives.items()},
    }
    files = SOURCES | {archives[name]: tarball(content) for name, content in PACKAGES.items()}
    repo = locked(Repo(tmp_path_factory.mktemp("uses")), manifest, files)
    with open_repository(repo.path) as repository:
        head = repository.snapshot("HEAD")
        with gate_context(repository, head, head, GateOptions()) as context:
            yield context.shared(Sides).head


def listed(found):
    assert (found.method, found.reason, found.notes) == ("scip", None, ())
    return [f"{use.path}:{use.line} {use.symbol}" for use in found.uses]


def test_re_exports_methods_workspaces_and_javascript_are_followed_and_no_file_is_left(side):
    before = set(side.installed.sandbox.checkout.root.rglob("*"))
    assert listed(find_uses(side, "mail")) == [
        "packages/a/src/index.ts:1 mail",
        "packages/b/main.mjs:1 connect",
        "packages/b/main.mjs:2 connect",
        "src/app.ts:1 Client",
        "src/app.ts:1 connect",
        "src/app.ts:3 connect",
        "src/app.ts:4 Client.send",
        "src/app.ts:4 Options.retries",
        "src/app.ts:5 connect",
        "src/app.ts:6 Client",
        "src/app.ts:7 Client.close",
        "src/barrel.ts:1 Client",
        "src/barrel.ts:1 connect",
        "src/barrel.ts:1 mail",
        "src/deep.ts:1 mail/dist",
        "src/deep.ts:2 connect",
        "test/old.js:1 mail",
        "test/old.js:2 Client.close",
        "test/old.js:2 connect",
        "test/old.js:3 removed",
    ]
    assert set(side.installed.sandbox.checkout.root.rglob("*")) == before


def test_methods_are_found_in_a_package_without_types(side):
    assert listed(find_uses(side, "plain")) == [
        "test/plain.js:1 make",
        "test/plain.js:1 plain",
        "test/plain.js:2 make",
        "test/plain.js:3 Pad.left",
    ]


def test_types_from_another_package_and_its_dependencies_count(side):
    found = listed(find_uses(side, "web"))
    assert found == ["src/web.ts:1 web", "src/web.ts:2 web", "src/web.ts:3 App.listen"]


def test_a_package_that_is_not_installed_is_said_to_be_so(side):
    found = find_uses(side, "absent")
    assert (found.method, found.uses) == ("imports", ())
    assert found.reason == "absent is not installed for the project"


def test_an_indexer_that_is_stopped_gives_way_to_imports(side, monkeypatch):
    monkeypatch.setattr("codegenie_node.impact.uses.indexer.TIMEOUT_S", 0.01)
    found = find_uses(side, "mail")
    assert found.method == "imports"
    assert "timed out" in found.reason
    assert {use.symbol for use in found.uses} == {
        "mail",
        "mail/dist",
        "connect",
        "Client",
        "removed",
    }
    assert not list(side.installed.sandbox.checkout.root.rglob(".codegenie-*"))


def test_the_command_reads_the_working_tree_and_knows_aliases(repo):
    locked(repo, {"dependencies": {"old": "npm:ms@2.1.3"}}, {})
    repo.write({"new.js": "const parse = require('old')\n  parse('1s')\n"})
    done = codegenie("uses", "ms", repo.path, "--format", "json")
    assert done.returncode == 0, done.stderr
    document = json.loads(done.stdout)
    assert (document["schema_version"], document["method"]) == (1, "scip")
    assert document["uses"][-1] == {
        "path": "new.js",
        "line": 2,
        "symbol": "old",
        "source": "parse('1s')",
    }
    assert repo.git("status", "--porcelain") == "?? new.js"


def test_the_text_says_when_only_imports_were_read(repo):
    repo.commit({"package.json": {}, "a.js": "require('p').run('\x1b[31m')\n"})
    done = codegenie("uses", "p", repo.path, "--set", "install.enabled=false")
    assert done.returncode == 0, done.stderr
    assert "run\n  a.js:1  require('p').run('')\n" in done.stdout
    assert "2 uses of p in 1 file, from imports alone: p is not installed" in done.stdout


def test_without_a_jail_imports_are_still_read(repo):
    repo.commit({"package.json": {}, "a.js": "require('p')\n"})
    foreign = "bubblewrap" if sys.platform == "darwin" else "sandbox-exec"
    done = codegenie("uses", "p", repo.path, "--jail", foreign, "--format", "json")
    document = json.loads(done.stdout)
    assert (document["method"], len(document["uses"])) == ("imports", 1)
    assert foreign in document["reason"]


@pytest.mark.parametrize("name", ["uuid@9", "uuid/v4", "../x", ""])
def test_what_is_not_a_packages_name_is_refused(repo, name):
    repo.commit({"package.json": {}})
    done = codegenie("uses", name, repo.path)
    assert done.returncode == 2
    assert "is not a package's name" in done.stderr
