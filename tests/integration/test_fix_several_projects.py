"""`fix` at the root of projects in subfolders that are no workspaces."""

import pytest

from codegenie.report.as_json import fix_document
from codegenie.report.fix_markdown import fix_markdown
from codegenie.report.fix_text import fix_text
from upgrades import BRANCH, WORKS, new_world

PASSES = f"{WORKS}module.exports();\n"


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path) as world:
        yield world


def commit(world, files):
    """A project with a vulnerable `leaf` in each folder that has a `test.js`."""
    world.publish("leaf@1.0.0")
    manifest = {"scripts": {"test": "node test.js"}, "dependencies": {"leaf": "^1.0.0"}}
    world.repo.write({"package.json": manifest | {"name": "app"}})
    world.npm(world.repo.path, "install", "--package-lock-only")
    own = {n: (world.repo.path / n).read_text() for n in ("package.json", "package-lock.json")}
    world.repo.write(dict.fromkeys(own))
    folders = [path.removesuffix("test.js") for path in files if path.endswith("test.js")]
    world.repo.commit({f + name: text for f in folders for name, text in own.items()} | files)
    world.publish("leaf@1.0.1")
    world.advise("leaf", "1.0.1")


def left(result):
    return {r.finding.path.rpartition("/")[0]: r.reason for r in result.remaining}


def test_each_project_adds_to_one_branch_and_a_second_run_changes_nothing(world):
    folders = ("backend", "frontend", "examples/a", "old")
    settings = {"codegenie.toml": '[scan]\nexclude = ["old"]\n'}
    commit(world, {f"{folder}/test.js": PASSES for folder in folders} | settings)

    result = world.fix()
    changed = world.repo.git("diff", "--name-only", "HEAD", BRANCH).split()
    assert changed == [found.path for found in result.fixed]
    assert changed == ["backend/package-lock.json", "frontend/package-lock.json"]
    assert (result.exit_code, left(result)) == (1, {"examples/a": "other_lockfile"})
    gates = [(project.folder, project.verdict) for project in result.gate.projects]
    assert gates == [("backend", "pass"), ("frontend", "pass")]
    assert result.gate.head == result.commit == world.repo.git("rev-parse", BRANCH).strip()
    assert "1.0.1 in frontend" in world.repo.git("log", "-1", "--format=%s", BRANCH)
    assert all("In backend." in report(result) for report in (fix_text, fix_markdown))

    again = world.fix()
    assert (again.commit, again.changed, world.gate_runs) == (result.commit, False, 0)
    assert fix_document(again).upgrades == fix_document(result).upgrades


def test_a_project_that_is_unfit_or_misconfigured_does_not_stop_the_others(world):
    files = {"test.js": "process.exit(1);\n", "api/test.js": PASSES, "web/test.js": PASSES}
    commit(world, files | {"api/codegenie.toml": "no toml"})
    result = world.fix()
    assert [found.path for found in result.fixed] == ["web/package-lock.json"]
    assert left(result) == {"": "base_fails", "api": "inconclusive"}
    assert (result.exit_code, result.branch, result.unproven) == (3, BRANCH, False)
    assert "In api: " in result.stopped.message


def test_a_project_is_planned_with_its_own_settings(world):
    files = {"api/test.js": PASSES, "web/test.js": PASSES}
    commit(world, files | {"api/codegenie.toml": "[fix]\nmin_release_age_days = 1000\n"})
    assert left(world.fix(dry_run=True)) == {"api": "too_new", "web": "planned"}
