"""Test scripts with steps that are no tests, or that can't work in the jail."""

import pytest

from codegenie import verify

TEST = 'require("node:test")("adds", () => {});\n'
# A project's own program, linked as npm links a workspace's.
LINTER = {
    "lint/package.json": {"name": "lint", "version": "1.0.0", "bin": {"eslint": "cli.js"}},
    "lint/cli.js": '#!/bin/sh\n! grep -n "var " index.js\n',
}


@pytest.fixture
def judge(repo):
    def run(scripts, files=None, change=None):
        manifest = {"name": "app", "workspaces": ["lint"], "scripts": scripts}
        base = {"package.json": manifest, "a.test.js": TEST, "index.js": "", **LINTER}
        (repo.write(base).path / "lint/cli.js").chmod(0o755)
        before = repo.commit(files)
        after = repo.commit(change or {"README.md": "Words.\n"})
        result = verify(repo.path, base=before, head=after)
        return result, next(each.signal for each in result.signals if each.kind == "tests")

    return run


def test_a_browser_run_is_left_out_and_lowers_the_confidence(judge):
    scripts = {"test": "npm run e2e && node --test --watch", "e2e": "cypress run"}
    _, signal = judge(scripts)
    assert signal.summary == "1 test passed; left out cypress in e2e (needs a browser)"
    assert (signal.confidence, signal.details["left_out"][0]["command"]) == (
        "medium",
        "cypress run",
    )


def test_browser_tests_alone_neither_pass_nor_block_the_verdict(judge):
    result, signal = judge({"test": "cypress run", "build": "true"})
    assert (signal.status, result.verdict) == ("skipped", "pass")


def test_lint_that_passes_at_the_base_still_counts(judge):
    _, signal = judge({"test": "eslint . && node --test"}, change={"index.js": "var a;\n"})
    assert signal.status == "failed"
    assert "1:var a;" in signal.findings[0].message


def test_lint_that_fails_at_the_base_is_left_out(judge):
    _, signal = judge({"test": "eslint . && node --test"}, {"index.js": "var a;\n"})
    assert signal.summary == "1 test passed; left out eslint in test (fails at the base too)"
    assert signal.confidence == "high"


def test_a_stand_in_script_that_fails_at_the_base_does_not_block_the_verdict(judge):
    result, signal = judge({"test:unit": "node missing.js", "build": "true"})
    assert (signal.status, result.verdict) == ("skipped", "pass")
    assert signal.summary.endswith("(in test:unit)")


def test_each_chosen_script_has_results_of_its_own(repo):
    scripts = {"old": "node -e 'throw 1'", "new": "node index.js"}
    base = repo.commit({"package.json": {"scripts": scripts}, "index.js": ""})
    head = repo.commit({"index.js": "throw 1;\n"})
    result = verify(repo.path, base=base, head=head, settings=['tests.scripts=["old", "new"]'])
    signal = next(each.signal for each in result.signals if each.kind == "tests")
    assert signal.summary == "the new script exited with 1, unlike the base's"
