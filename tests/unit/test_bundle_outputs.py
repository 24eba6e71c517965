"""Which committed files count as output, which scripts may write them, and what may change."""

import json

import pytest

from codegenie.git import open_repository
from codegenie_node.impact.bundles.contents import Leaving
from codegenie_node.impact.bundles.emitted import Emitted, changed_files
from codegenie_node.impact.bundles.outputs import Output, outputs_of
from codegenie_node.impact.bundles.scripts import offline, scripts_that_may_write
from codegenie_node.project.lockfile import Edge, LockedPackage, Lockfile
from support import Repo

BUNDLE = "function __webpack_require__(id) {}\n"
DIST = Output("dist", ("dist/1.js", "dist/index.js"), sure=True)
COMMITTED = {"dist/index.js": b"a\n", "dist/1.js": b"b\n", "dist/1.js.map": b"c", "dist/x": b"d"}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("bundles"))
    repo.commit()
    with open_repository(repo.path) as repository:

        def make(files, **scripts):
            files = {"package.json": json.dumps({"scripts": scripts}), **files}
            encoded = {p: c if isinstance(c, bytes) else c.encode() for p, c in files.items()}
            return repository.snapshot("HEAD").edited(encoded, "tree")

        yield make


def test_output_is_told_from_source_and_from_the_work_of_others(tree):
    files = {
        "dist/post/index.js": "small();",
        "action.yml": "runs:\n  main: './lib/main.js'\n  post: cleanup.js\n",
        "lib/main.js": BUNDLE,
        "cleanup.js": "written();",
        "build/settings.js": "written();",
        "webpack.config.js": "module.exports = { output: { path: 'public/js' } };",
        "public/js/app.js": "x;" * 2000,
        "static/other.min.js": "x;" * 2000,
        "vendor/dist/other.js": BUNDLE,
        "test/fixtures/dist/index.js": BUNDLE,
    }
    found = {output.name: output.sure for output in outputs_of(tree(files))}
    assert found == {"dist": True, "lib": True, "public/js": False}


def test_the_build_comes_first_and_nothing_that_would_not_end(tree):
    scripts = {
        "bundle": "npm run format && npm run package",
        "make": "esbuild src --outdir=dist",
        "package": "npx rimraf ./dist && rollup -c",
        "package:watch": "npm run package",
        "pack": "rollup -c --watch",
        "start": "node dist/index.js",
        "build": "tsc",
    }
    found = scripts_that_may_write(tree({}, **scripts), [DIST], None)
    assert [script.name for script in found] == ["build", "package", "bundle", "make"]
    assert offline(found[1]).command == "rm -rf ./dist && rollup -c"


def test_only_what_the_base_reproduces_and_new_files_beside_it_change(tree):
    snapshot = tree(COMMITTED)
    emitted = {**COMMITTED, "dist/index.js": b"a\r\n", "dist/x.map": b"", "dist/old.log": b""}
    base = Emitted(snapshot, DIST, emitted)
    later = {"dist/index.js": b"e\r\n", "dist/2.js": b"f", "dist/1.js.map": b"c", "dist/x": b"d"}
    head = Emitted(snapshot, DIST, {**later, "dist/x.map": b"g", "dist/new.log": b""})
    assert base.is_reproduced
    assert changed_files(base, head) == {
        "dist/index.js": b"e\n",
        "dist/2.js": b"f",
        "dist/1.js": None,
        "dist/1.js.map": None,
    }


def test_a_source_map_may_differ_but_no_file_that_is_loaded(tree):
    snapshot = tree(COMMITTED)
    base = Emitted(snapshot, DIST, {**COMMITTED, "dist/1.js.map": b"/elsewhere"})
    head = Emitted(snapshot, DIST, {**COMMITTED, "dist/1.js.map": b"e", "dist/1.js": b"f"})
    assert (base.is_reproduced, changed_files(base, head)) == (True, {"dist/1.js": b"f"})
    assert not Emitted(snapshot, DIST, {**COMMITTED, "dist/x": b"e"}).is_reproduced
    assert not Emitted(snapshot, DIST, {"dist/x": b"d"}).is_reproduced


def leaving(snapshot):
    def locked(version):
        names = ("used", "tool")
        return Lockfile(
            path="package-lock.json",
            packages={name: LockedPackage(name=name, version=version) for name in names},
            importers={"": tuple(Edge(name, "*", "dev", name) for name in names)},
        )

    return Leaving(snapshot, locked("1.0.0"), locked("1.0.1"), outputs_of(snapshot))


@pytest.mark.parametrize(
    ("output", "held"),
    [(BUNDLE, ["used"]), ("inlined();", ["used"]), ('require("used");', [])],
    ids=["bundled", "inlined", "compiled"],
)
def test_output_holds_what_the_source_imports_unless_it_loads_that(tree, output, held):
    snapshot = tree({"src/index.js": 'require("used");', "dist/index.js": output})
    assert leaving(snapshot).within(outputs_of(snapshot)[0]) == held


def test_committed_copies_of_an_old_release_are_found(tree):
    files = {
        "node_modules/used/package.json": '{"version": "1.0.0"}',
        "node_modules/tool/package.json": '{"version": "1.0.1"}',
        "public/used.min.js": "/*! used v1.0.0 */",
        "public/tool.js": "/*! tool v11.0.0 */",
    }
    found = list(leaving(tree(files)).copies())
    assert found == [("node_modules", "used"), ("public/used.min.js", "used")]
