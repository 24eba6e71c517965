"""`fix` around the gate: splitting, the branch, second runs and reports."""

import json

import pytest

from codegenie import CodegenieError
from codegenie.fix.api import FixOptions, fix_with
from codegenie.fix.result import GateRuns
from codegenie.gate.judge import GateOptions
from codegenie.report.as_json import fix_document, verify_document
from codegenie.report.fix_markdown import fix_markdown
from codegenie.report.fix_text import fix_text
from codegenie.scan.findings import ScanFilter
from support import codegenie
from upgrades import BRANCH, BROKEN, new_world, reasons

SILENT = "process.exit(1);\n"


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path) as world:
        yield world


def vulnerable(world, files=None, **fixes):
    """Each package is at 1.0.0, with a fix in 1.0.1 that has the given code."""
    world.publish_all(*(f"{name}@1.0.0" for name in fixes))
    world.project(dict.fromkeys(fixes, "^1.0.0"), files)
    for name, code in fixes.items():
        world.publish(f"{name}@1.0.1", **({"code": code} if code else {}))
        world.advise(name, "1.0.1")


def test_a_failing_batch_is_split_and_a_second_run_changes_nothing(world, tmp_path, monkeypatch):
    vulnerable(world, good=None, bad=BROKEN, later=SILENT)
    world.publish("later@1.0.2")
    world.repo.write({"test.js": SILENT})
    status = world.repo.git("status", "--porcelain", "--branch")
    result = world.fix()
    assert world.locked() == {"good": "1.0.1", "bad": "1.0.0", "later": "1.0.2"}
    assert reasons(result) == {"bad": "gate_failed"}
    assert "this release is broken" in str(result.rejected[0].gate.signals)
    assert result.gate.passed
    assert (result.gate.base, result.gate.head) == tuple(
        world.repo.git("rev-parse", "HEAD", BRANCH).split()
    )
    assert next(s for s in result.gate.signals if s.kind == "cve_delta").signal.status == "passed"
    assert world.repo.git("status", "--porcelain", "--branch") == status
    assert "uncommitted" in result.notes[0]
    assert result.gate_runs.whole <= 4, world.steps
    assert "GHSA-0" in world.repo.git("log", f"HEAD..{BRANCH}")

    again = world.fix()
    assert (again.commit, again.changed, world.gate_runs) == (result.commit, False, 0)
    assert (again.fixed, again.remaining, again.upgrades) == (
        result.fixed,
        result.remaining,
        result.upgrades,
    )
    assert verify_document(again.gate) == verify_document(result.gate)

    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / "empty"))
    cold = world.fix()
    assert (cold.commit, cold.changed, cold.fixed) == (result.commit, False, result.fixed)
    assert cold.gate.head == result.commit


def test_a_verdict_is_not_reused_once_a_masked_setting_has_changed(world):
    vulnerable(world, good=None)
    command = 'tests.command=test "$API_TOKEN" = right'
    assert world.fix(settings=[command, "tests.env.API_TOKEN=right"]).gate.passed
    assert not world.fix(settings=[command, "tests.env.API_TOKEN=wrong"]).gate.passed


def test_the_base_is_checked_first_and_a_named_culprit_is_set_aside(world):
    vulnerable(world, a=BROKEN, b=None, c=None, d=None)
    result = world.fix()
    assert (reasons(result), result.gate_runs) == ({"a": "gate_failed"}, GateRuns(whole=3))
    runs = [step for step in world.steps if step.startswith(("Gating", "Checking that the base"))]
    assert runs == [
        "Checking that the base can pass the gate",
        "Gating 4 upgrades (0 of 4 findings fixed)",
        "Gating 3 upgrades (0 of 4 findings fixed)",
    ]


def test_a_shared_dependency_is_left_alone_if_moving_it_breaks_another_user(world):
    world.publish("shared@1.0.0")
    world.publish("tool@1.0.0", {"shared": "^1.0.0"})
    world.project({"tool": "^1.0.0", "shared": "^1.0.0"})
    world.publish("shared@1.1.0", code=BROKEN)
    world.publish("tool@1.0.1", {"shared": "^1.1.0"}, code="module.exports = () => {};")
    world.advise("tool", "1.0.1")
    assert world.fix().exit_code == 0
    assert world.locked() == {"shared": "1.0.0", "tool": "1.0.1", "tool/shared": "1.1.0"}


def test_a_base_that_cannot_pass_stops_the_work(world):
    vulnerable(world, {"test.js": SILENT}, one=None, two=None)
    result = world.fix()
    assert (result.exit_code, result.branch, world.gate_runs) == (3, None, 0)
    assert "`codegenie init`" in result.stopped.message
    assert "`--best-effort`" in result.stopped.message
    assert reasons(result) == {"one": "base_fails", "two": "base_fails"}
    assert result.gate.head == result.base
    assert not world.repo.git("branch", "--list", BRANCH)


def test_best_effort_goes_without_a_check_that_cannot_run_and_says_so_everywhere(world):
    vulnerable(world, {"build.js": SILENT}, good=None, bad=BROKEN)
    settings = ["build.command=node build.js"]
    result = world.fix(best_effort=True, settings=settings)
    assert (result.exit_code, result.unproven, result.gate.head) == (3, True, result.commit)
    assert world.locked() == {"good": "1.0.1", "bad": "1.0.0"}
    message = world.repo.git("log", "-1", "--format=%B", BRANCH)
    assert message.startswith("Upgrade good from 1.0.0 to 1.0.1 (unproven)\n\nUnproven")
    assert "build (base_fails_too)" in message
    assert [check.kind for check in fix_document(result).not_run] == ["build"]
    for report in (fix_text(result), fix_markdown(result)):
        assert "These checks did not run: build" in report

    again = world.fix(best_effort=True, settings=settings)
    assert (again.commit, again.exit_code, world.gate_runs) == (result.commit, 3, 0)
    strict = world.fix(settings=settings)
    assert (strict.exit_code, strict.branch, strict.fixed) == (3, None, ())


def test_an_outage_is_no_reason_to_split(world):
    vulnerable(world, one=None, two=None)
    world.down.add("/two/-/two-1.0.1.tgz")
    result = world.fix()
    assert (result.exit_code, result.stopped.reason, world.gate_runs) == (3, "inconclusive", 1)
    world.down.add("/two")
    with pytest.raises(CodegenieError, match="did not say which versions exist"):
        world.fix()


def test_a_repair_is_kept_only_if_it_passes(world):
    vulnerable(world, mended="exports.run = () => {};\n")
    options = FixOptions(gate=GateOptions(advisories=world.advisories), only=ScanFilter())
    world.repo.commit({"test.js": "require('./use.js');\n", "use.js": "require('mended')();\n"})

    def repair_with(code):
        def repairer(broken):
            assert [finding.advisory for finding in broken.findings] == ["GHSA-0"]
            assert broken.gate.verdict == "fail"
            return broken.edit(broken.upgraded, {"use.js": code}, "Use the new function")

        return fix_with(options, world.repo.path, repairer)

    assert repair_with(b"require('mended').walk();\n").branch is None
    result = repair_with(b"require('mended').run();\n")
    assert (result.exit_code, result.gate.head) == (0, world.repo.git("rev-parse", BRANCH))


def test_the_command_plans_filters_and_reports(world):
    vulnerable(world, wanted=None, other=None, ignored=None)
    ignore = '[[scan.ignore]]\nadvisory = "GHSA-2"\nreason = "unused"\nexpires = 2999-01-01\n'
    world.repo.commit({"codegenie.toml": ignore})
    command = ("fix", world.repo.path, "--advisories", world.advisories, "--branch", "deps")
    plan = codegenie(*command, "--dry-run")
    assert (plan.returncode, world.repo.git("branch", "--list", "deps")) == (1, "")
    assert "The plan would fix 2 of 2 findings" in plan.stdout
    done = codegenie(*command, "--package", "wanted", "--format", "json")
    document = json.loads(done.stdout)
    assert (done.returncode, document["branch"], document["gate"]["passed"]) == (0, "deps", True)
    assert ([one["package"] for one in document["fixed"]], document["remaining"]) == (
        ["wanted"],
        [],
    )
    summary = codegenie(*command, "--format", "markdown").stdout
    assert summary.startswith("## ✅ Fixed 2 of 2 findings")
    assert "**`other` 1.0.0 → 1.0.1**<br>lockfile only" in summary


def test_a_persons_commit_on_the_branch_is_never_lost(world):
    vulnerable(world, one=None)
    world.repo.git("switch", "--quiet", "--create", BRANCH)
    theirs = world.repo.commit({"notes.txt": "mine"})
    world.repo.git("switch", "--quiet", "main")
    with pytest.raises(CodegenieError, match="codegenie did not make"):
        world.fix()
    assert world.repo.git("rev-parse", BRANCH) == theirs
