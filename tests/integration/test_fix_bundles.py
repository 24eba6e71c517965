"""`fix` on a project that commits its bundle, with the real npm and jail."""

import subprocess

import pytest

from codegenie.fix.bundles import not_rebuilt, with_bundles
from codegenie.gate.judge import GateOptions, run_context
from codegenie.git import open_repository
from codegenie.report.fix_markdown import fix_markdown
from codegenie.report.fix_text import fix_text
from codegenie.report.openvex import openvex
from upgrades import BRANCH, new_world

OLD, NEW = "module.exports = () => 'old';\n", "module.exports = () => 'new';\n"
# Like webpack, it names a chunk by its content and leaves a file alone that is up to date.
BUNDLER = """\
const fs = require("fs");
const { version } = require("leaf/package.json");
const write = (path, text) =>
  (fs.existsSync(path) && fs.readFileSync(path, "utf8") === text) || fs.writeFileSync(path, text);
write(`dist/${version}.js`, fs.readFileSync(require.resolve("leaf"), "utf8"));
write("dist/index.js", `// node_modules/leaf/index.js\\nrequire("./${version}.js");\\n`);
fs.writeFileSync("stamp.txt", String(Math.random()));
"""
FILES = {
    "bundler.js": BUNDLER,
    "stamp.txt": "",
    "dist/1.0.0.js": OLD,
    "dist/index.js": '// node_modules/leaf/index.js\nrequire("./1.0.0.js");\n',
}
LOG = "## 1.0.1\n- BREAKING: it answers otherwise, thanks @someone\n## 1.0.0\n"


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path) as world:
        yield world


def project(world, files, **scripts):
    world.publish("leaf@1.0.0", code=OLD)
    world.project({"leaf": "^1.0.0"}, files, scripts={"test": "node test.js", **scripts})
    world.publish("leaf@1.0.1", code=NEW, files={"CHANGELOG.md": LOG})
    world.advise("leaf", "1.0.1")


def changed(world):
    return world.repo.git("diff", "--name-only", "--no-renames", "main", BRANCH).split()


def test_a_bundle_that_the_base_reproduces_is_rebuilt_once(world):
    project(world, FILES, package="node bundler.js")
    result = world.fix()
    assert (result.exit_code, result.gate.passed, result.gate.head) == (0, True, result.commit)
    assert [(bundle.path, bundle.rebuilt) for bundle in result.bundles] == [("dist", True)]
    assert changed(world) == [
        "dist/1.0.0.js",
        "dist/1.0.1.js",
        "dist/index.js",
        "package-lock.json",
    ]
    assert world.read("dist/1.0.1.js").decode() == NEW
    subprocess.run(["node", "dist/index.js"], cwd=world.clone(), check=True)
    body = fix_markdown(result)
    assert "**Rebuilt:** `dist`" in body
    assert "it answers otherwise" in body
    assert [one["status"] for one in openvex(result)["statements"]] == ["fixed"]

    again = world.fix()
    assert (again.commit, again.bundles) == (result.commit, result.bundles)
    assert not [step for step in world.steps if "committed output" in step]


@pytest.mark.parametrize(
    ("files", "scripts", "why"),
    [
        ({"dist/1.0.0.js": "edited();"}, {"build": "node bundler.js"}, "does not reproduce"),
        ({}, {}, "No script was found"),
        ({}, {"bundle": "exit 3"}, "At the base, the bundle script"),
        ({}, {"bundle": "grep old node_modules/leaf/index.js && node bundler.js"}, "With the up"),
    ],
    ids=["edited", "unwritten", "unbuildable", "broken"],
)
def test_a_bundle_that_stays_as_it_was_is_reported(world, files, scripts, why):
    project(world, FILES | files, **scripts)
    result = world.fix()
    assert changed(world) == ["package-lock.json"]
    for report in (fix_text(result), fix_markdown(result)):
        assert "`dist` may still hold the vulnerable code" in report
        assert why in report
    assert "Before you merge, rebuild `dist`" in fix_markdown(result)
    assert [one["status"] for one in openvex(result)["statements"]] == ["under_investigation"]
    assert not result.bundles[0].may_ship("another")


def test_the_base_is_built_once_for_all_batches(world):
    project(world, FILES, package="node bundler.js")
    with open_repository(world.repo.path) as repository:
        base = repository.snapshot("HEAD")
        gate = GateOptions(progress=world.steps.append)
        with run_context(repository, base, gate) as context:
            for text in (b"one", b"another"):
                with_bundles(repository, context, base.edited({"notes": text}, "upgraded"))
    builds = [step for step in world.steps if "committed output" in step]
    assert ["at the base" in step for step in builds] == [True, False, False]


def test_with_no_time_to_build_the_bundle_is_still_named(world):
    project(world, FILES, package="node bundler.js")
    with open_repository(world.repo.path) as repository:
        base = repository.snapshot("HEAD")
        lockfile = base.read("package-lock.json").replace(b"1.0.0", b"1.0.1")
        head = base.edited({"package-lock.json": lockfile}, "upgraded")
        with run_context(repository, base, GateOptions(needs_jail=False)) as context:
            assert not_rebuilt(context, base) == ()
            (bundle,) = not_rebuilt(context, head)
    assert (bundle.path, bundle.rebuilt) == ("dist", False)
    assert "the old leaf" in bundle.message
