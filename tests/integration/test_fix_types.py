"""Upgrades that break the real compiler."""

import pytest

from codegenie.fix.result import GateRuns
from upgrades import new_world, reasons

SOURCE = """\
import { parse } from "@acme/modern";
import { old } from "@acme/renamed";
import { fine } from "@acme/fine";
export const all = [parse, old, fine];
"""
ILL_TYPED = {"@acme/renamed": "gate_failed"}
CALLS_IT = "exports.throws = (given) => given.toFixed();"


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path, "@acme") as world:
        yield world


def publish(world, release, name, imports=""):
    declared = {"index.d.ts": f"{imports}export const {name}: number;"}
    world.publish(
        f"@acme/{release}", code=f"exports.{name} = 1;", types="index.d.ts", files=declared
    )


def test_each_error_leads_to_its_upgrade_and_a_newer_compiler_frees_one(world):
    for release, name in (("modern", "parse"), ("renamed", "old"), ("fine", "fine")):
        publish(world, f"{release}@1.0.0", name)
    config = {"compilerOptions": {"lib": ["es5"], "types": []}, "files": ["app.ts"]}
    world.project(
        {f"@acme/{name}": "^1.0.0" for name in ("modern", "renamed", "fine")},
        {"tsconfig.json": config, "app.ts": SOURCE},
        devDependencies={"typescript": "4.4.4"},
        scripts={},
    )
    publish(world, "modern@1.1.0", "parse", 'import { type parse as same } from "./index";\n')
    publish(world, "renamed@2.0.0", "recent")
    publish(world, "fine@1.0.1", "fine")
    for name, fixed in (("modern", "1.1.0"), ("renamed", "2.0.0"), ("fine", "1.0.1")):
        world.advise(f"@acme/{name}", fixed)
    result = world.fix(settings=["typecheck.timeout_s=300"])
    assert reasons(result) == {"@acme/renamed": "gate_failed"}
    assert result.gate_runs == GateRuns(whole=4, narrow=0)
    assert world.json("package.json")["devDependencies"] == {"typescript": "4.9.5"}
    (raised,) = (commit for commit in result.commits if commit.kind == "alone")
    assert [move.package for move in raised.upgrades[0].moves] == ["@acme/modern", "typescript"]


def two_breaks(world, build="tsc", main="", code="throw Error('no')", held=True, more=(), **flags):
    """One major fails the type check, and another has `code`. If `held`, an override would do."""
    declared = {"index.d.ts": "export function throws(given: number): string;"}
    typed = {"types": "index.d.ts", "files": declared}
    world.publish("@acme/throws@1.0.0", {"@acme/weak": "1.0.0"}, code=CALLS_IT, **typed)
    for name in ("renamed", "fine", "weak"):
        publish(world, f"{name}@1.0.0", name)
    imports = (f'import {{ {n} }} from "@acme/{n}";\n' for n in ("renamed", "throws", "fine"))
    options = {"lib": ["es5"], "types": [], "outDir": "dist"}
    files = {
        "tsconfig.json": {"compilerOptions": options, "files": ["app.ts"]},
        "app.ts": f"{''.join(imports)}{main}\nexport const all = [renamed, throws, fine];\n",
        "test.js": "// It calls nothing.\n",
        "data.json": "{}",
    }
    world.project(
        {f"@acme/{name}": "^1.0.0" for name in ("renamed", "throws", "fine")},
        files | dict(more),
        devDependencies={"typescript": "4.4.4"},
        scripts={"build": build, "test": "node test.js"},
    )
    publish(world, "renamed@2.0.0", "recent")
    publish(world, "fine@2.0.0", "fine")
    publish(world, "weak@2.0.0", "weak")
    world.publish("@acme/throws@2.0.0", code=code, **typed)
    for name in ("renamed", "weak" if held else "throws", "fine"):
        world.advise(f"@acme/{name}", "2.0.0")
    result = world.fix(settings=["typecheck.timeout_s=300"], **flags)
    return reasons(result), world.locked()["@acme/throws"], result.gate_runs


def test_a_break_behind_a_type_error_costs_no_run_and_no_second_build_of_the_base(world):
    assert two_breaks(world) == (ILL_TYPED, "1.0.0", GateRuns(whole=3))
    assert world.steps.count("Running the test script at the head") == 2
    assert "Running the build script at the base" not in world.steps


def test_a_build_that_type_errors_cut_short_is_not_loaded(world):
    main = 'declare const require: (path: string) => {};\nrequire("./data.json");'
    result = two_breaks(world, build="tsc && cp data.json dist", main=main)
    assert result == (ILL_TYPED, "1.0.0", GateRuns(whole=4))


@pytest.mark.parametrize(
    "main", ["[fine.valueOf(), renamed.valueOf()];", "const given = renamed;\nthrows(given);"]
)
def test_a_crash_that_the_type_error_causes_is_not_blamed_on_a_bystander(world, main):
    assert two_breaks(world, main=main, code=CALLS_IT) == (ILL_TYPED, "2.0.0", GateRuns(whole=3))


@pytest.mark.parametrize(("needs", "kept"), [("renamed", "2.0.0"), ("never", "1.0.0")])
def test_no_finding_is_left_on_a_hunch(world, needs, kept):
    code = f'require("@acme/renamed").{needs}.valueOf();\n{CALLS_IT}'
    left, version, runs = two_breaks(world, code=code, held=False)
    assert ("@acme/throws" in left, version, runs) == (kept == "1.0.0", kept, GateRuns(whole=4))


def test_a_hunch_is_gated_if_the_candidate_that_went_first_is_left_out(world):
    code = f'require("@acme/renamed").renamed.valueOf();\n{CALLS_IT}'
    options = {"lib": ["es5"], "types": [], "outDir": "dist", "sourceMap": True}
    used = {
        "tsconfig.json": {"compilerOptions": options, "files": ["app.ts"]},
        "app.ts": 'import { renamed } from "@acme/renamed";\n'
        'import { throws } from "@acme/throws";\n'
        "export const go = () => [renamed, throws(1)];\n",
        "lib.js": 'const dep = require("@acme/throws");\nexports.f = () => dep.throws(1);\n',
        "test.js": 'require("./dist/app").go();\nrequire("./lib").f();\n',
    }
    left, version, _ = two_breaks(world, code=code, more=used, min_confidence="medium")
    assert ("@acme/weak" in left, version) == (False, "2.0.0")
