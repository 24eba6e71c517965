"""How much of a suite ran, with real test runners in the real jail."""

import pytest

from projects import gate, javascript_project, locked, signal

RUNNERS = {
    "node": ("node --test", {}, 'const { describe, it, before } = require("node:test");'),
    "jest": ("jest", {"jest": "29.7.0"}, "const before = beforeAll;"),
    "mocha": ("mocha *.test.js", {"mocha": "8.4.0"}, ""),
    "vitest": (
        "vitest run",
        {"vitest": "2.1.9"},
        'import { describe, it, beforeAll as before } from "vitest";',
    ),
}
NO_VARIABLE = "throw new Error('Config validation error: \"MONGODB_URL\" is required');"
NO_SERVER = 'before(() => { throw new Error("connect ECONNREFUSED 127.0.0.1:5432"); });'


def suite(runner, tests, top="", hook=""):
    cases = "\n".join(f'it("case {number}", () => {{}});' for number in range(tests))
    return f'{RUNNERS[runner][2]}\n{top}\ndescribe("all", () => {{\n{hook}\n{cases}\n}});\n'


def judged(repo, runner, files):
    script, dependencies, _ = RUNNERS[runner]
    manifest = {"name": "app", "scripts": {"test": script}, "devDependencies": dependencies}
    repo.commit(locked({"package.json": manifest}) | files)
    return signal(gate(repo.write({"README.md": "Words.\n"})), "tests")


@pytest.mark.parametrize("runner", RUNNERS)
def test_files_that_never_get_going_are_checks_that_did_not_run(repo, runner):
    files = {"fine.test.js": suite(runner, 4), "db.test.js": suite(runner, 2, hook=NO_SERVER)}
    if runner != "mocha":
        files["config.test.js"] = suite(runner, 3, top=NO_VARIABLE)
    tests = judged(repo, runner, files)
    assert tests.details["degraded_reason"] == "suite_not_run"
    assert tests.details["not_loaded"] == sorted(files.keys() - {"fine.test.js"})
    assert tests.details["tests_not_run"] == (2 if runner == "mocha" else 5)
    cause = "ECONNREFUSED" if runner == "mocha" else "MONGODB_URL"
    lack = "tests.services.postgresql" if runner == "mocha" else "tests.env.MONGODB_URL"
    assert (cause in tests.summary, lack in tests.remedy) == (True, True)


def test_one_file_that_stops_all_of_mocha_is_named_with_what_it_lacks(repo):
    files = {"a.test.js": suite("mocha", 4), "b.test.js": suite("mocha", 1, top=NO_VARIABLE)}
    tests = judged(repo, "mocha", files)
    assert (tests.status, "MONGODB_URL" in tests.summary) == ("degraded", True)
    assert "tests.env.MONGODB_URL" in tests.remedy


def test_a_small_gap_passes_with_less_confidence(repo):
    files = {"a.test.js": suite("node", 9), "b.test.js": suite("node", 1, top=NO_VARIABLE)}
    tests = judged(repo, "node", files)
    assert (tests.status, tests.confidence, tests.details["share_run"]) == ("passed", "medium", 0.9)
    assert tests.caveat == "1 of 2 test files could not run (about 1 of 10 tests)"
    assert tests.summary == f"9 tests passed; {tests.caveat}, as at the base"


def test_a_runner_that_finds_no_tests_is_like_no_test_script(repo):
    tests = judged(repo, "jest", {"test/app.e2e-spec.js": suite("jest", 1)})
    assert tests.status == "not_applicable"


def test_a_runner_that_overlooks_the_tests_is_degraded(repo):
    assert judged(repo, "mocha", {"test/a.js": suite("mocha", 1)}).status == "degraded"


def test_an_exit_code_alone_earns_medium_confidence(repo):
    repo.commit(javascript_project(test="node index.js"))
    result = gate(repo.write({"README.md": "Words.\n"}))
    assert (result.verdict, result.confidence) == ("pass", "medium")


def test_a_set_up_step_that_only_the_patch_breaks_fails_though_the_bases_tests_do_too(repo):
    repo.commit(javascript_project(test="exit 1") | {"migrate.js": ""})
    result = gate(
        repo.write({"migrate.js": "process.exit(1);\n"}), 'tests.setup=["node migrate.js"]'
    )
    assert signal(result, "tests").summary == "`node migrate.js` exited with 1, unlike the base's"


def test_an_inferred_set_up_step_may_fail_only_as_at_the_base(repo):
    ci = "script: [node migrate.js, npm test]"
    repo.commit(javascript_project() | {".travis.yml": ci, "migrate.js": ""})
    result = gate(repo.write({"migrate.js": "process.exit(1);\n"}))
    assert signal(result, "tests").summary == "`node migrate.js` exited with 1, unlike the base's"
    repo.commit({})
    result = gate(repo.write({"notes.txt": "x"}))
    assert (result.verdict, result.confidence) == ("pass", "medium")
    assert "`node migrate.js` failed, as at the base" in signal(result, "tests").summary


def test_tests_that_only_another_script_runs_are_run_if_changed_and_else_named(repo):
    check = 'require("node:test").it("holds", () => require("assert").ok(require("./a.js")));'
    root = {"name": "app", "workspaces": ["lib"], "scripts": {"test": "node --test a.test.js"}}
    lib = {"name": "lib", "version": "1.0.0", "scripts": {"test": "node --test"}}
    files = {"a.test.js": check, "a.js": "", "lib/a.test.js": check, "lib/a.js": ""}
    repo.commit(locked({"package.json": root, "lib/package.json": lib}) | files)
    result = gate(repo.write({"notes.txt": "x"}))
    assert (result.verdict, result.confidence) == ("pass", "medium")
    assert signal(result, "tests").details["files_not_run"] == ["lib/a.test.js"]
    assert gate(repo.write({"lib/a.js": "module.exports = false;"})).verdict == "fail"
