"""What `upgrade` reads off files: which packages move, which file Node runs, and on which Node."""

import pytest

from codegenie import TrustSignal
from codegenie.ext import Move, Upgrade
from codegenie_node.impact.environment.nodes import promised, shown, versions_in
from codegenie_node.impact.loading.modules import Modules, is_product
from codegenie_node.impact.loading.tasks import Load
from codegenie_node.impact.moved import Moves
from codegenie_node.planner.evidence import evidence_for
from codegenie_node.project.lockfile import Edge, LockedPackage, Lockfile
from codegenie_node.project.manifest import manifests
from codegenie_node.source.graph import ImportGraph
from unit.memory import snapshot_of


def lockfile(importers, needs=None):
    """Each is a string of releases, such as `a@1 b@2`. A `+` marks one for development."""
    needs = needs or {}

    def edges(text):
        keys = ((word.lstrip("+"), "dev" if word[0] == "+" else "prod") for word in text.split())
        return tuple(Edge(key.split("@")[0], "*", kind, key) for key, kind in keys)

    keys = {edge.target for text in (*importers.values(), *needs.values()) for edge in edges(text)}
    packages = {
        key: LockedPackage(
            name=key[:-2], version=f"{key[-1]}.0.0", dependencies=edges(needs.get(key, ""))
        )
        for key in keys
    }
    direct = {folder: edges(text) for folder, text in importers.items()}
    return Lockfile(path="lock", packages=packages, importers=direct)


def test_moves_are_found_at_any_depth_and_for_what_they_are_installed():
    base = lockfile({"": "a@1 same@1 +tool@1"}, {"a@1": "gone@1", "same@1": "deep@1"})
    head = lockfile({"": "a@2 same@1 +tool@2"}, {"a@2": "fresh@1", "same@1": "deep@2"})
    moves = Moves(base, head)
    assert [(moved.name, moved.direct, moved.production) for moved in moves.packages] == [
        ("a", True, True),
        ("deep", False, True),
        ("tool", True, False),
    ]
    assert moves.left == {"gone"}
    assert moves.imported("index.js", "same") is None
    assert list(map(str, moves.reached("index.js", "same"))) == ["deep 1.0.0 → 2.0.0"]
    assert [n for n in ("a", "gone", "deep", "fs") if moves.is_undeclared("a.js", n)] == [
        "gone",
        "deep",
    ]


def test_a_move_belongs_to_its_workspace_even_if_another_already_has_that_version():
    moves = Moves(lockfile({"x": "a@1", "y": "a@2"}), lockfile({"x": "a@2", "y": "a@2"}))
    assert str(moves.imported("x/index.js", "a")) == "a 1.0.0 → 2.0.0"
    assert moves.imported("y/index.js", "a") is None


def modules(files, built=None, **manifest):
    snapshot = snapshot_of({"package.json": manifest, **files})
    return Modules(snapshot, lambda path: snapshot.text_or_none(path) or (built or {}).get(path))


@pytest.mark.parametrize(
    ("path", "files", "built", "runs"),
    [
        ("a.js", {}, {}, Load("a.js", False)),
        ("a.mjs", {}, {}, Load("a.mjs", True)),
        ("x/a.js", {"x/package.json": {"type": "module"}}, {}, Load("x/a.js", True)),
        ("x/a.cjs", {"x/package.json": {"type": "module"}}, {}, Load("x/a.cjs", False)),
        ("a.js", {"a.js": 'import b from "b";'}, {}, None),
        ("a.js", {"a.js": "export default 1;"}, {}, None),
        ("a.js", {"a.js": "exports = module.exports = 1;\nimports.a();"}, {}, Load("a.js", False)),
        ("src/a.ts", {}, {}, None),
        ("src/a.ts", {}, {"dist/a.js": ";"}, Load("dist/a.js", False)),
        ("src/a.mts", {}, {"build/src/a.mjs": ";"}, Load("build/src/a.mjs", True)),
        (
            "src/a.ts",
            {"tsconfig.json": {"compilerOptions": {"outDir": "made"}}},
            {"made/a.js": ";"},
            Load("made/a.js", False),
        ),
    ],
)
def test_the_file_that_node_runs_is_found(path, files, built, runs):
    assert modules({path: ";", **files}, built).runnable(path) == runs


def test_only_the_start_scripts_file_is_run_as_a_program():
    found = modules({"a.js": ";", "b.js": ";"}, scripts={"start": "node --inspect ./a"})
    assert [found.runnable(path).main for path in ("a.js", "b.js")] == [True, False]


def test_an_import_is_tried_as_its_file_would_load_it():
    files, built = {"a.js": ";", "b.mjs": ";", "src/c.ts": ";"}, {"dist/c.js": ";"}
    plain, bundled = modules(files, built), modules(files, scripts={"build": "vite build"})
    assert plain.loaders("a.js", "require") == ("require",)
    assert plain.loaders("a.js", "dynamic") == plain.loaders("b.mjs", "import") == ("import",)
    assert plain.loaders("src/c.ts", "import") == ("interop",)
    assert bundled.loaders("a.js", "require") == ("require", "import")


def test_tests_examples_and_settings_are_not_loaded():
    aside = ["test/a.js", "a.spec.ts", "examples/a.js", "vite.config.ts", ".eslintrc.js"]
    assert list(filter(is_product, [*aside, "src/config.js"])) == ["src/config.js"]


def test_a_command_without_an_extension_is_source_if_node_runs_it():
    files = {"package.json": {}, "bin/www": "#!/usr/bin/env node\n", "bin/setup": "#!/bin/sh\n"}
    assert ImportGraph(snapshot_of(files)).files == {"bin/www"}


@pytest.mark.parametrize(
    ("wanted", "needs", "first"),
    [
        (">=18", [], ["18.0.0", "18", "20"]),
        (">=18", [">=20.5"], ["20.5.0", "20", "22"]),
        ("^20.19 || ^22.12", [], ["20.19.0", "20", "22.12.0"]),
        ("18.x", [">=20"], []),
    ],
)
def test_the_nodes_that_a_range_promises(wanted, needs, first):
    assert list(map(shown, versions_in(wanted, needs)))[:3] == first


def test_a_workspace_without_engines_has_the_roots():
    root = {"workspaces": ["a", "b"], "engines": {"node": ">=18"}}
    own = {"a/package.json": {"engines": {"node": ">=22"}}, "b/package.json": {"name": "b"}}
    snapshot = snapshot_of({"package.json": root, **own})
    assert [promised(snapshot, m)[1] for m in manifests(snapshot)] == [">=18", ">=22", ">=18"]


def test_an_upgrade_has_the_weakest_evidence_of_its_moves():
    said = {"a": "exercised", "@types/a": "tooling", "b": "partial", "other": "unexercised"}
    packages = [{"package": name, "to": "2.0.0", "evidence": word} for name, word in said.items()]

    def evidence(*names):
        moves = tuple(Move(name, "1.0.0", "2.0.0") for name in names)
        upgrade = Upgrade(package=names[0], version="1.0.0", recipe="major", moves=moves)
        return evidence_for(upgrade, TrustSignal(True, {"packages": packages}))

    assert (evidence("a", "@types/a"), evidence("a", "b")) == ("exercised", "partial")
    assert evidence("unknown") is None
