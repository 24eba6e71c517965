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
