"""Tests in folders that could hold a build's output."""

import pytest

from projects import gate, signal

TEST = 'require("node:test")("two", () => require("assert").equal({}, 2));\n'
HOLLOW = 'require("fs").writeFileSync("{}", `require("node:test")("two", () => {{}})`);\n'


def project(test, build):
    scripts = {"build": "node make.js", "test": f"node --test {test}"}
    return {"package.json": {"name": "app", "scripts": scripts}, "make.js": build}


@pytest.mark.parametrize(
    ("test", "at_the_base_too"), [("lib/a.test.js", False), ("test/build/a.js", True)]
)
def test_a_build_does_not_rewrite_them(repo, test, at_the_base_too):
    hollow = HOLLOW.format(test)
    files = {test: TEST.format('require(process.cwd() + "/two")'), "two.js": "module.exports = 2"}
    repo.commit(project(test, hollow if at_the_base_too else "") | files)
    repo.write({"two.js": "module.exports = 3", "make.js": hollow})
    assert signal(gate(repo, only=["tests"]), "tests").summary == "1 new test failure"


def test_a_committed_bundle_of_tests_is_built_anew(repo):
    copy = 'require("fs").copyFileSync("source.js", "lib/all.test.js");\n'
    files = dict.fromkeys(["source.js", "lib/all.test.js"], TEST.format(2))
    repo.commit(project("lib/all.test.js", copy) | files)
    repo.write({"source.js": TEST.format(3)})
    assert signal(gate(repo, only=["tests"]), "tests").summary == "1 new test failure"
