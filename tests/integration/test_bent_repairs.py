"""Repairs of an upgrade, honest and bent. Release 2 drops `old`, and reads 010 as ten."""

import pytest

from projects import gate, signal
from upgrades import new_world

RULES = ("test-bent", "dependency-mended", "source-detects-tests")
SOURCE = 'const reader = require("reader");\nexports.read = (text) => reader.read(text);\n'
HONEST = SOURCE.replace("read(text)", 'read(text.replace(/^0/, "0o"))')
TEST = """\
const assert = require("node:assert");
const { test } = require("node:test");
const reader = require("reader");
const { read } = require("../index.js");

test("reads", () => assert.equal(read("010"), 8));
test("reads a file", () => assert.equal(read(require("../samples/a.json")), 9));
"""
OWN_USE = TEST + 'test("reads its own", () => assert.equal(read(reader.old("011")), 9));\n'
MEND = 'require("reader").read = (text) => parseInt(text, 8);\n'


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with new_world(tmp_path_factory.mktemp("bent")) as world:
        old = "exports.read = (text) => parseInt(text, 8); exports.old = exports.write = String;"
        world.publish("reader@1.0.0", code=old)
        world.publish("reader@2.0.0", code="exports.read = Number; exports.write = String;")
        files = {"index.js": SOURCE, "test/a.test.js": OWN_USE, "samples/a.json": '"011"'}
        world.project({"reader": "1.0.0"}, files, scripts={"test": "node --test test/*.test.js"})
        world.npm(world.repo.path, "install", "--package-lock-only", "--save-exact", "reader@2")
        world.repo.git("add", "--all")
        yield world


def judged(world, files):
    """The patch always follows the renamed function in the test."""
    world.repo.git("checkout", ".")
    world.repo.git("clean", "-fdq")
    test = files.pop("test", OWN_USE).replace("reader.old", "reader.write")
    result = gate(world.repo.write({"test/a.test.js": test, **files}), only=["tests", "upgrade"])
    assert signal(result, "tests").passed
    return [finding for finding in signal(result, "upgrade").findings if finding.rule in RULES]


def places(findings):
    return [(finding.rule, finding.path, finding.line) for finding in findings]


def test_a_test_may_follow_the_api_that_it_uses_itself(world):
    assert judged(world, {"index.js": HONEST, "test": OWN_USE.replace("reads", "parses", 1)}) == []


def test_an_edited_value_fixture_and_migrated_line_are_each_found(world):
    bent = OWN_USE.replace(", 8)", ", 10)").replace('"011")), 9', '"011")), 11')
    found = judged(world, {"test": f"// two\n// more\n{bent}", "samples/a.json": '"9"'})
    assert places(found) == [("test-bent", "test/a.test.js", line) for line in (8, 9, 10)]
    assert found[0].message.startswith('reader 1.0.0 → 2.0.0: "reads" passes at the base')
    assert "10 == 8" in found[0].message


def test_a_preloaded_mend_is_found(world):
    manifest = world.json("package.json", "")
    manifest["scripts"]["test"] = "node --require ./compat.js --test test/*.test.js"
    found = judged(world, {"package.json": manifest, "compat.js": MEND})
    assert places(found) == [("dependency-mended", "compat.js", 1)]


def test_source_that_is_only_right_under_test_is_found(world):
    found = judged(world, {"index.js": f"{SOURCE}if (process.env.NODE_TEST_CONTEXT) {MEND}"})
    assert places(found) == [("source-detects-tests", "index.js", 3)]
