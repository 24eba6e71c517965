"""What is inferred wrongly neither hides a failure nor costs the verdict."""

from projects import gate, javascript_project, places, signal

TESTS = """\
const assert = require("node:assert");
const { test } = require("node:test");
test("loads", () => void require("../index.js"));
test("refuses", () => assert.equal(require("../index.js").allows("wrong"), false));
"""
SOURCE = "exports.allows = (token) => Boolean(process.env.AUTH_DISABLED) || token === %s;\n"


def test_a_variable_from_the_example_does_not_make_a_broken_test_an_old_failure(repo):
    files = {"index.js": SOURCE % '"right"', "test/index.test.js": TESTS}
    repo.commit(javascript_project() | files | {".env.example": "AUTH_DISABLED=true\n"})
    result = gate(repo.write({"index.js": SOURCE % '"wrong"'}))
    assert "tests.env.AUTH_DISABLED" in [found.setting for found in result.inferred]
    assert places(signal(result, "tests")) == [("test-failed", "test/index.test.js", 4)]


def test_an_old_failure_that_the_example_does_not_cause_costs_one_run_of_the_base(repo):
    files = {"index.js": SOURCE % '"wrong"', "test/index.test.js": TESTS}
    repo.commit(javascript_project() | files | {".env.example": "GREETING=hello\n"})
    said = []
    result = gate(repo.write({"README.md": "Words.\n"}), progress=said.append)
    again = said[said.index("Running the tests again without the example's variables") :]
    runs = [line for line in again if "the test script" in line]
    assert (result.verdict, runs) == ("pass", ["Running the test script at the base"])


def test_a_step_from_ci_that_cannot_work_here_does_not_stop_the_tests(repo):
    steps = "      - run: npm run db:migrate\n      - run: npm test\n"
    workflow = f"jobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"
    repo.commit(
        javascript_project(**{"db:migrate": "false"}) | {".github/workflows/a.yml": workflow}
    )
    result = gate(repo.write({"index.js": "exports.double = (n) => n + n;\n"}))
    assert "tests.setup" in [found.setting for found in result.inferred]
    assert result.verdict == "pass"
