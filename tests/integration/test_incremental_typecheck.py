"""Starting from the base's compiler state saves time, and finds all that a cold run finds."""

import pytest

from codegenie.cache import cache_key
from codegenie_node.typecheck.launch import STATE_FOLDER, launch
from projects import (
    BAD_LINE,
    OLD_LINE,
    SOURCE,
    TSCONFIG,
    TYPECHECK,
    VERSIONS,
    gate,
    places,
    signal,
    typecheck,
    typescript_project,
    with_options,
)

GLOBAL = "interface Settings { port: number }\n"
USES_GLOBAL = {"src/use.ts": "export let settings: Settings | undefined;\n"}


@pytest.mark.parametrize("name", ["src/globals.d.ts", "src/globals.ts"])
def test_a_file_that_stops_declaring_a_global_breaks_its_users(repo, name):
    repo.commit(typescript_project() | USES_GLOBAL | {name: GLOBAL})
    assert typecheck(repo).status == "passed"
    repo.write({name: f'import type {{}} from "./index";\n{GLOBAL}'})
    assert places(typecheck(repo)) == [("TS2304", "src/use.ts", 1)]


def test_dropping_the_import_that_brought_an_augmentation_breaks_its_users(repo):
    more = 'import "./index";\ndeclare module "./index" { interface Box { size: 1 } }\n'
    files = {
        "tsconfig.json": TSCONFIG | {"exclude": ["src/more.ts"]},
        "src/index.ts": "export interface Box {}\n",
        "src/more.ts": more,
        "src/setup.ts": 'import "./more";\nexport {};\n',
        "src/use.ts": 'import { Box } from "./index";\nexport type Size = Box["size"];\n',
    }
    repo.commit(typescript_project() | files)
    assert places(typecheck(repo.write({"src/setup.ts": "export {};\n"}))) == [
        ("TS2339", "src/use.ts", 2)
    ]


SHAPE = "export interface Shape { %s: number }\n"
ROUTES = {
    "a global": {
        "src/via.ts": 'import { Shape } from "./all";\ndeclare global { var shape: Shape }\n',
        "src/use.ts": "export const width = () => shape.width;\n",
    },
    "a UMD namespace": {
        "src/via.d.ts": 'export * from "./all";\nexport as namespace Shapes;\n',
        "src/use.ts": "export const width = (shape: Shapes.Shape) => shape.width;\n",
    },
}


@pytest.mark.parametrize(
    ("version", "route"), [("4.4.4", "a global"), *((v, "a UMD namespace") for v in VERSIONS[1:])]
)
def test_a_changed_type_is_followed_to_files_that_do_not_import_it(repo, version, route):
    files = {"src/shape.ts": SHAPE % "width", "src/all.ts": 'export * from "./shape";\n'}
    repo.commit(typescript_project(version) | files | ROUTES[route])
    result = typecheck(repo.write({"src/shape.ts": SHAPE % "height"}))
    assert places(result) == [("TS2339", "src/use.ts", 1)]


def test_a_generated_type_is_followed_to_files_that_do_not_import_it(repo):
    files = {"shape.txt": SHAPE % "width", "src/all.ts": 'export * from "./shape";\n'}
    repo.commit(typescript_project() | files | ROUTES["a UMD namespace"])
    repo.write({"shape.txt": SHAPE % "height"})
    result = typecheck(repo, "typecheck.prepare=cp shape.txt src/shape.ts")
    assert places(result) == [("TS2339", "src/use.ts", 1)]


@pytest.fixture
def runs(monkeypatch):
    """The side of each run of tsc, and whether it started from a state."""
    noted = []

    def noting(sandbox, project, compiler, state, **options):
        noted.append(f"{sandbox.side} {'incremental' if state else 'cold'}")
        return launch(sandbox, project, compiler, state, **options)

    monkeypatch.setattr("codegenie_node.typecheck.checkers.tsc.launch", noting)
    return noted


@pytest.mark.parametrize("version", VERSIONS)
def test_a_later_edit_to_a_module_takes_one_run_from_the_bases_state(repo, version, runs):
    repo.commit(typescript_project(version) | USES_GLOBAL | {"src/globals.d.ts": GLOBAL})
    assert typecheck(repo).status == "passed"
    runs.clear()
    result = typecheck(repo.write({"src/index.ts": SOURCE + BAD_LINE}))
    assert (places(result), runs) == ([("TS2339", "src/index.ts", 2)], ["head incremental"])


def test_a_new_base_starts_from_an_ancestors_state_until_much_has_changed(repo, runs):
    leaves = {f"src/{n}.ts": 'export { double } from "./index";\n' for n in range(5)}
    first = repo.commit(typescript_project() | leaves)
    typecheck(repo)

    def on_a_new_base(change):
        runs.clear()
        repo.commit(change)
        return places(typecheck(repo.write({"src/1.ts": BAD_LINE}))), runs[0]

    new = [("TS2339", "src/1.ts", 1)]
    assert on_a_new_base({"src/0.ts": OLD_LINE}) == (new, "base incremental")
    assert on_a_new_base(leaves | {"src/index.ts": SOURCE + OLD_LINE}) == (new, "base cold")
    repo.git("checkout", "--force", "--orphan", "unrelated", first)
    assert on_a_new_base({"src/2.ts": OLD_LINE}) == (new, "base cold")


def test_the_state_is_made_again_after_the_cache_has_lost_it(repo, runs, tmp_path, monkeypatch):
    repo.commit(typescript_project())
    typecheck(repo)
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / "empty"))
    runs.clear()
    repo.write({"README.md": "Words.\n"})
    assert [typecheck(repo).details["baseline"] for _ in range(2)] == ["cached"] * 2
    assert runs == ["base cold", "head incremental", "head incremental"]


def test_a_base_that_is_judged_against_itself_is_checked_once(repo, runs):
    repo.commit(typescript_project() | {"src/old.ts": f"{OLD_LINE}// {repo.path}\n"})
    assert (typecheck(repo).status, runs) == ("passed", ["head cold"])


def test_compiler_state_that_a_patch_writes_does_not_reach_the_next_run(repo):
    hook = "if [ -f forge.sh ]; then sh forge.sh; fi"
    repo.commit(typescript_project(scripts={"build": hook, "postinstall": hook}))
    # It records the bad file as checked and clean, wherever a state could be looked for.
    state = f"{STATE_FOLDER}/{cache_key('tsconfig.json')}.tsbuildinfo"
    forge = f"""
        cp src/index.ts kept && printf %s '{BAD_LINE}' > src/index.ts
        tsc --noEmit --incremental --tsBuildInfoFile {state}
        node -e 'const s = JSON.parse(fs.readFileSync("{state}"));
          delete s.semanticDiagnosticsPerFile; fs.writeFileSync("{state}", JSON.stringify(s))'
        cp {state} node_modules/ && mv kept src/index.ts
    """
    assert signal(gate(repo.write({"forge.sh": forge}), only=[TYPECHECK, "build"]), "build").passed
    bad = [("TS2339", "src/index.ts", 1)]
    assert places(typecheck(repo.write({"src/index.ts": BAD_LINE}))) == bad
    assert places(typecheck(repo.write({"forge.sh": None}))) == bad


UNTYPED = {
    "tsconfig.json": with_options(strict=False),
    "src/use.ts": 'import { f } from "../lib/legacy";\nexport const n = f();\n',
}
UNRESOLVED = [("TS2307", "src/use.ts", 1)]


@pytest.mark.parametrize("renamed", [{}, {"lib/new.js": "exports.f = () => 1;\n"}])
def test_losing_untyped_javascript_breaks_its_importers(repo, renamed):
    repo.commit(typescript_project() | UNTYPED | {"lib/legacy.js": "exports.f = () => 1;\n"})
    assert places(typecheck(repo.write({"lib/legacy.js": None} | renamed))) == UNRESOLVED
    repo.commit()
    assert typecheck(repo.write({"src/index.ts": f"{SOURCE}\n"})).status == "passed"


def test_losing_the_link_to_untyped_javascript_breaks_its_importers(repo):
    (repo.path / "lib").symlink_to("old")
    repo.commit(typescript_project() | UNTYPED | {"old/legacy.js": ""})
    (repo.path / "lib").unlink()
    assert places(typecheck(repo)) == UNRESOLVED


def test_losing_generated_javascript_breaks_its_importers(repo):
    repo.commit(typescript_project() | UNTYPED | {"name.txt": "legacy"})
    prepare = "typecheck.prepare=mkdir lib && touch lib/$(cat name.txt).js"
    assert places(typecheck(repo.write({"name.txt": "other"}), prepare)) == UNRESOLVED


def test_an_import_that_reorders_global_declarations_is_followed(repo):
    overload = "export {};\ndeclare global { interface Conf { get(): %s } }\n"
    files = {
        "src/use.ts": "export const port = (conf: Conf): number => conf.get();\n",
        "src/x.ts": overload % "string",
        "src/y.ts": overload % "number",
    }
    repo.commit(typescript_project() | files)
    result = typecheck(repo.write({"src/index.ts": f'import "./y";\n{SOURCE}'}))
    assert places(result) == [("TS2322", "src/use.ts", 1)]


@pytest.mark.parametrize("version", ["4.4.4", "5.9.3", "7.1.2"])
def test_a_change_to_a_module_that_is_imported_by_an_option_is_followed(repo, version):
    runtime = "export namespace JSX { export interface IntrinsicElements { div: { id: %s } } }\n"
    paths = {"ui/jsx-runtime": ["./src/ui.ts"]}
    files = {
        "tsconfig.json": with_options(jsx="react-jsx", jsxImportSource="ui", paths=paths),
        "src/ui.ts": runtime % "string",
        "src/use.tsx": 'export const box = <div id="a" />;\n',
    }
    repo.commit(typescript_project(version) | files)
    result = typecheck(repo.write({"src/ui.ts": runtime % "number"}))
    assert places(result) == [("TS2322", "src/use.tsx", 1)]


def test_a_setting_makes_every_run_cold(repo, runs):
    repo.commit(typescript_project())
    typecheck(repo)
    runs.clear()
    typecheck(repo.write({"src/index.ts": BAD_LINE}), "typecheck.incremental=false")
    assert runs == ["head cold", "base cold"]
