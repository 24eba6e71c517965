"""The tests signal, with real test runners in the real jail."""

import pytest

from codegenie import verify
from projects import locked

HEADERS = {
    "node": 'const { describe, it } = require("node:test");',
    "jest": "",
    "mocha": "",
    "vitest": 'import { describe, it } from "vitest";',
}
VERSIONS = {
    "jest": {"jest": "29.7.0"},
    "mocha": {"mocha": "8.4.0"},
    "vitest": {"vitest": "2.1.9"},
}
FAIL = 'throw new Error("boom")'
ONCE = 'if (/\\/head$/.test(process.cwd())) throw new Error("boom")'


def suite(runner="node", **bodies):
    tests = [f'it("{title}", () => {{ {body} }});' for title, body in bodies.items()]
    return "\n".join([HEADERS[runner], 'describe("sums", () => {', *tests, "});\n"])


def package(test, **scripts):
    return {"package.json": {"name": "app", "scripts": {"test": test, **scripts}}}


def with_runner(runner, script):
    manifest = {"name": "app", "scripts": {"test": script}, "devDependencies": VERSIONS[runner]}
    return locked({"package.json": manifest})


@pytest.fixture
def judge(repo):
    def run(base, change, *settings):
        before = repo.commit(package("node --test") | base)
        after = repo.commit(change or {"README.md": "Words.\n"})
        result = verify(repo.path, base=before, head=after, keep_going=True, settings=settings)
        run.sides = {log.name.removesuffix("-tests.log") for log in result.logs.glob("*-tests.log")}
        return next(each.signal for each in result.signals if each.kind == "tests")

    return run


def rules(signal):
    return [finding.rule for finding in signal.findings]


def reason(signal):
    return signal.details.get("degraded_reason")


def test_a_green_head_passes_without_the_base(judge):
    signal = judge({"a.test.js": suite(one="", two="")}, {})
    assert (signal.status, signal.summary) == ("passed", "2 tests passed")
    assert judge.sides == {"head"}


@pytest.mark.parametrize(
    ("runner", "script"),
    [
        ("node", "node a.test.js"),
        ("jest", "NODE_OPTIONS=--no-warnings jest --reporters=summary"),
        ("mocha", "mocha --reporter dot a.test.js || true"),
        ("vitest", "vitest run"),
    ],
)
def test_only_the_new_failure_is_blamed(judge, runner, script):
    project = package(script) if runner == "node" else with_runner(runner, script)
    signal = judge(
        project | {"a.test.js": suite(runner, old=FAIL, fine="", fragile="")},
        {"a.test.js": suite(runner, added="", old=FAIL, fine="", fragile=FAIL)},
    )
    [finding] = signal.findings
    assert signal.status == "failed"
    assert (finding.rule, finding.path, finding.line) == ("test-failed", "a.test.js", 6)
    assert finding.message == "sums > fragile failed\nError: boom"
    assert signal.details["old_failures"] == [{"path": "a.test.js", "name": "sums > old"}]


def test_an_old_failure_survives_a_rename(judge):
    tests = suite(old=FAIL, fine="")
    signal = judge({"a.test.js": tests}, {"a.test.js": None, "b.test.js": f"\n{tests}"})
    assert signal.status == "passed"
    assert signal.summary == "1 test passed; 1 failed, as at the base (sums > old)"


def test_a_file_that_no_longer_loads_fails(judge):
    base = {"a.test.js": 'require("./lib");' + suite(one=""), "lib.js": ""}
    [finding] = judge(base, {"lib.js": 'require("./gone");'}).findings
    assert (finding.rule, finding.path) == ("test-failed", "a.test.js")
    assert "Cannot find module './gone'" in finding.message


@pytest.mark.parametrize("script", ["node --test", "node test.js"])
def test_code_that_exits_with_zero_hides_no_test(judge, script):
    tests = suite(one="", two='require("./lib")')
    signal = judge(package(script) | {"test.js": tests, "lib.js": ""}, {"lib.js": "process.exit()"})
    assert (signal.status, set(rules(signal))) == ("failed", {"test-not-run"})


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [(0, 0, "passed"), (0, 1, "failed"), (1, 1, "degraded")],
)
def test_a_step_behind_an_old_failure_is_run_and_judged(judge, before, after, status):
    base = package("node --test && node lint.js") | {"a.test.js": suite(old=FAIL, fine="")}
    base["lint.js"] = f"process.exit({before})"
    assert judge(base, {"lint.js": f"process.exit({after});\n"}).status == status


def test_a_coverage_threshold_is_not_hidden_by_an_old_failure(judge):
    config = {"coverageThreshold": {"global": {"functions": 100}}, "globalTeardown": "./end.js"}
    base = with_runner("jest", "jest --coverage") | {"jest.config.json": config}
    base["a.test.js"] = suite("jest", old=FAIL, fine='require("./lib").f()')
    base["lib.js"] = "exports.f = () => 1;\n"
    base["end.js"] = "module.exports = () => {};"  # Jest then resets its exit hooks
    signal = judge(base, {"lib.js": "exports.f = () => 1;\nexports.g = () => 2;\n"})
    assert (signal.status, rules(signal)) == ("failed", ["tests-failed"])
    assert "coverage threshold" in signal.summary


def test_bailing_at_an_old_failure_is_no_pass(judge):
    base = with_runner("mocha", "mocha --bail")
    base["test/a.js"] = suite("mocha", fine="", old=FAIL, unreached="")
    assert reason(judge(base, {})) == "base_fails_too"


def test_a_narrowed_config_fails(judge):
    base = with_runner("mocha", "mocha")
    base |= {"test/a.js": suite("mocha", one=""), "test/b.js": suite("mocha", two="")}
    [finding] = judge(base, {".mocharc.json": {"ignore": "test/b.js"}}).findings
    assert (finding.rule, finding.path) == ("test-not-run", "test/b.js")


def test_tests_deleted_beside_a_script_change_pass(judge):
    base = {"a.test.js": suite(one="", two=""), "b.test.js": suite(three="")}
    change = package("node --test --test-reporter=dot")
    assert judge(base, change | {"a.test.js": suite(one=""), "b.test.js": None}).passed


def test_each_workspace_has_its_own_results(judge):
    base = {"package.json": {"workspaces": ["*"], "scripts": {"test": "npm test --workspaces"}}}
    for name, body in (("a", FAIL), ("b", "")):
        base[f"{name}/package.json"] = {"name": name, "scripts": {"test": "node --test"}}
        base[f"{name}/x.test.js"] = suite(one=body, two="")
    signal = judge(base, {"a/x.test.js": suite(one="", two=""), "b/x.test.js": suite(one=FAIL)})
    assert [(f.rule, f.path) for f in signal.findings] == [("test-failed", "b/x.test.js")]


def test_a_runner_that_a_test_starts_is_not_counted(judge):
    inner = 'require("child_process").spawnSync("node", ["fixture.js"])'
    signal = judge({"a.test.js": suite(outer=inner), "fixture.js": suite(inner=FAIL)}, {})
    assert signal.summary == "1 test passed"


def test_the_tests_see_the_users_own_node_options(judge):
    check = 'require("assert").equal(process.env.NODE_OPTIONS, "--no-warnings")'
    signal = judge({"a.test.js": suite(one=check)}, {}, "tests.env.NODE_OPTIONS=--no-warnings")
    assert signal.summary == "1 test passed"


@pytest.mark.parametrize(
    ("base", "change", "status", "why"),
    [
        ({}, {}, "not_applicable", None),
        ({"a.test.js": suite()}, {}, "degraded", "no_tests"),
        ({"a.test.js": suite(old=FAIL)}, {}, "degraded", "base_fails_too"),
        ({"a.test.js": suite(one="")}, {"a.test.js": None}, "failed", None),
        ({"a.test.js": suite(one="")}, package("echo ok"), "failed", None),
        (package("npm run unit", unit="exit 0"), {}, "degraded", "no_tests"),
        ({"a.test.js": suite(one="")}, {"package.json": {}}, "degraded", "script_removed"),
        ({"package.json": {}}, {}, "not_applicable", None),
    ],
)
def test_nothing_passing_is_no_pass(judge, base, change, status, why):
    signal = judge(base, change)
    assert (signal.status, reason(signal)) == (status, why)


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [(1, 0, "passed"), (0, 1, "failed"), (1, 1, "degraded")],
)
def test_for_other_runners_the_exit_code_decides(judge, before, after, status):
    base = package("sh check.sh") | {"check.sh": f"exit {before}"}
    assert judge(base, {"check.sh": f"exit {after}\n"}).status == status


def test_flakiness_that_the_base_never_shows_is_degraded(judge):
    signal = judge({"a.test.js": suite(one="")}, {"a.test.js": suite(one=ONCE)})
    assert (reason(signal), rules(signal)) == ("flaky", ["flaky-test"])
    assert "sums > one" in signal.findings[0].message


def test_flakiness_that_the_base_shows_too_passes(judge):
    signal = judge({"a.test.js": suite(one=ONCE.replace("head", "(head|base-again)"))}, {})
    assert (signal.status, rules(signal)) == ("passed", ["flaky-test"])


def test_state_left_by_a_broken_test_does_not_mend_the_rerun(judge):
    body = f'const fs = require("fs"); if (!fs.existsSync("s")) {{ fs.mkdirSync("s"); {FAIL} }}'
    signal = judge({"a.test.js": suite(one="")}, {"a.test.js": suite(one=body)})
    assert (signal.status, rules(signal)) == ("failed", ["test-failed"])


@pytest.mark.parametrize(
    ("hook", "path"),
    [
        ("postinstall", "node_modules/chai/index.js"),
        ("build", ".mocharc.js"),
        ("pretest", "node_modules/.bin/mocha"),
    ],
)
def test_a_script_that_writes_the_runner_fails(judge, hook, path):
    write = f"mkdir -p node_modules/chai node_modules/.bin && echo > {path}"
    signal = judge({"a.test.js": suite(one="")}, package("node --test", **{hook: write}))
    assert [(f.rule, f.path) for f in signal.findings] == [("test-runner-tampered", path)]


def test_what_the_bases_scripts_write_too_is_no_tampering(judge):
    write = "mkdir -p node_modules/chai && echo > node_modules/chai/index.js"
    assert judge(package("node --test", build=write) | {"a.test.js": suite(one="")}, {}).passed


def test_a_runner_that_a_failed_test_keeps_alive_is_ended(judge):
    leaks = f"setInterval(() => {{}}, 1000); {FAIL}"
    base = with_runner("mocha", "mocha a.test.js") | {"a.test.js": suite("mocha", a="", b=leaks)}
    signal = judge(base, {}, "tests.timeout_s=60")
    assert (signal.status, signal.details["tests_failed"]) == ("passed", 1)
