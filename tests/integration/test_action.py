"""The action's steps, as action.yml gives them, on the kinds of clone that a runner makes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from projects import javascript_project
from support import ROOT, Repo

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"] if "run" in step}
PULL = "github.event.pull_request"


class Runner:
    def __init__(self, origin, folder):
        self.origin, self.temp = origin, folder / "temp"
        self.checkout = Repo(folder / "checkout")
        self.checkout.git("remote", "add", "origin", origin.path.as_uri())
        self.temp.mkdir()
        # Installing takes a download, so the job's copy is the one under test.
        (self.temp / "codegenie").symlink_to(sys.prefix)
        self.env = {"GITHUB_REF": "refs/heads/work", "RUNNER_TEMP": str(self.temp)}
        self.context = {f"inputs.{name}": i["default"] for name, i in ACTION["inputs"].items()} | {
            "inputs.token": "a-token",
            "steps.python.outputs.python-path": sys.executable,
            "runner.temp": str(self.temp),
            "github.event.repository.default_branch": "main",
        }

    def check_out(self, commit):
        self.checkout.git("fetch", "--quiet", "--depth=1", "origin", commit)
        self.checkout.git("checkout", "--quiet", "--detach", commit)
        self.env["GITHUB_SHA"] = commit

    def run(self, name):
        def value(match):
            names = match[1].split(" || ")
            return next(filter(None, map(self.context.get, names)), "")

        step, outputs = STEPS[name], self.temp / f"{name}.outputs"
        outputs.touch()
        env = {k: re.sub(r"\$\{\{ (.*?) \}\}", value, v) for k, v in step.get("env", {}).items()}
        env |= {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_SERVER_URL": "https://github.example.invalid",
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
        }
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.checkout.path,
            env=os.environ | env | self.env,
            capture_output=True,
            text=True,
        )
        for line in outputs.read_text().splitlines():
            key, _, text = line.partition("=")
            self.context[f"steps.{name}.outputs.{key}"] = text
        return done

    def base(self):
        done = self.run("base")
        assert done.returncode == 0, done.stderr
        return self.context["steps.base.outputs.base"]


@pytest.fixture
def runner(repo, tmp_path):
    """main and a branch that breaks a test have each moved on since they forked."""
    runner = Runner(repo, tmp_path)
    repo.commit(javascript_project())
    runner.fork = repo.commit({"README.md": "1"})
    repo.git("switch", "--create", "work")
    runner.first = repo.commit({"index.js": "exports.double = (n) => n * 3;\n"})
    runner.head = repo.commit({"notes.md": "2"})
    repo.git("switch", "main")
    runner.main = repo.commit({"README.md": "3"})
    repo.git("switch", "--create", "trial")
    repo.git("merge", "--no-edit", "work")
    runner.merge = repo.git("rev-parse", "HEAD")
    return runner


def test_a_pull_request_is_judged_against_the_trial_merges_first_parent(runner):
    runner.context |= {f"{PULL}.head.sha": runner.head, f"{PULL}.base.sha": runner.fork}
    runner.context |= {"inputs.args": "--format\nsarif  --keep-going", "inputs.output": "out.sarif"}
    runner.check_out(runner.merge)
    assert runner.base() == runner.main
    done = runner.run("run")
    assert (done.returncode, runner.context["steps.run.outputs.exit-code"]) == (1, "1"), done.stderr
    assert re.search(r"^::error .*title=tests", done.stderr, re.M)
    assert (runner.temp / "summary").read_text().startswith("## ❌ Fail: tests failed")
    run = yaml.safe_load((runner.checkout.path / "out.sarif").read_text())["runs"][0]
    assert (run["properties"]["base"], run["properties"]["head"]) == (runner.main, runner.merge)


def test_a_checkout_of_the_pull_requests_head_is_judged_against_the_fork(runner):
    runner.context |= {f"{PULL}.head.sha": runner.head, f"{PULL}.base.sha": runner.main}
    runner.check_out(runner.head)
    assert runner.base() == runner.fork


@pytest.mark.parametrize("chosen", ["", "main"])
def test_a_checkout_without_the_pull_requests_code_is_refused(runner, chosen):
    runner.context["inputs.base"] = chosen
    runner.context |= {f"{PULL}.head.sha": runner.head, f"{PULL}.base.sha": runner.main}
    runner.check_out(runner.main)
    done = runner.run("base")
    assert (done.returncode, "pull_request_target" in done.stderr) == (2, True)


def test_a_push_to_a_branch_is_judged_with_its_earlier_pushes(runner):
    runner.context["github.event.before"] = runner.first
    runner.check_out(runner.head)
    assert runner.base() == runner.fork


def test_a_push_to_the_default_branch_is_judged_against_what_was_there(runner):
    runner.context["github.event.before"] = runner.fork
    runner.env["GITHUB_REF"] = "refs/heads/main"
    runner.check_out(runner.main)
    assert runner.base() == runner.fork


def test_a_run_that_judges_no_change_says_so(runner):
    runner.check_out(runner.main)
    assert "::warning" in runner.run("base").stderr


def test_the_cache_is_saved_under_the_paths_that_it_is_restored_from(runner):
    restore, save = (s["with"] for s in ACTION["runs"]["steps"] if "cache/" in s.get("uses", ""))
    assert restore["path"] == save["path"]
    assert runner.run("install").returncode == 0
    assert re.fullmatch(r"\d{4}-\d\d", runner.context["steps.install.outputs.week"])


def test_a_merge_group_is_judged_against_its_base(runner):
    runner.context["github.event.merge_group.base_sha"] = runner.main
    runner.check_out(runner.merge)
    assert runner.base() == runner.main


@pytest.mark.parametrize("chosen", ["main", "origin/main", "HEAD~1"])
def test_a_chosen_base_is_fetched(runner, chosen):
    runner.context["inputs.base"] = chosen
    runner.check_out(runner.merge)
    assert runner.base() == runner.main


def test_a_base_that_is_nowhere_stops_the_job(runner):
    runner.context["inputs.base"] = "$(touch ran)"
    runner.check_out(runner.head)
    assert runner.run("base").returncode == 2
    assert not (runner.checkout.path / "ran").exists()


@pytest.mark.parametrize(
    ("kind", "restricted", "changed"),
    [("github-hosted", "1", True), ("github-hosted", "0", False), ("self-hosted", "1", False)],
)
def test_namespaces_are_allowed_only_on_a_throw_away_runner(runner, kind, restricted, changed):
    for name, script in {"sysctl": f"echo {restricted}", "sudo": 'echo "sudo $*"'}.items():
        (runner.temp / name).write_text(f"#!/bin/sh\n{script}\n")
        (runner.temp / name).chmod(0o755)
    runner.env |= {"RUNNER_ENVIRONMENT": kind, "PATH": f"{runner.temp}:{os.environ['PATH']}"}
    assert ("apparmor_restrict_unprivileged_userns=0" in runner.run("jail").stdout) is changed


@pytest.mark.parametrize("before", ["", "/opt/other"])
def test_python_finds_its_library_in_any_tool_cache(runner, before):
    python = runner.temp / "tools/x64/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "$LD_LIBRARY_PATH"\n')
    python.chmod(0o755)
    venv = runner.temp / "codegenie"
    venv.unlink()
    (venv / "bin").mkdir(parents=True)
    (venv / "bin/python").symlink_to(python)
    runner.context["steps.python.outputs.python-path"] = str(python)
    runner.env["LD_LIBRARY_PATH"] = before
    expected = ":".join(filter(None, [f"{runner.temp}/tools/x64/lib", before]))
    assert runner.run("install").stdout.splitlines() == [expected, expected]
    (venv / "bin/codegenie").symlink_to(python)
    assert runner.run("run").stdout.splitlines() == [expected]


def test_the_examples_give_other_actions_what_they_need():
    seen = set()
    for name in ("gate", "fix", "code-scanning"):
        workflow = yaml.safe_load((ROOT / f"examples/ci/{name}.yml").read_text())
        for step in (step for job in workflow["jobs"].values() for step in job["steps"]):
            seen.add(action := step.get("uses", "").partition("@")[0])
            if action == "actions/setup-node":  # or it looks for a pnpm that is not installed
                assert step["with"]["package-manager-cache"] is False
            if action == "github/codeql-action/upload-sarif":
                needed = {"actions": "read", "contents": "read", "security-events": "write"}
                assert workflow["permissions"] == needed
    assert seen >= {"actions/setup-node", "github/codeql-action/upload-sarif"}


def test_no_expression_is_pasted_into_a_script():
    assert not [name for name, step in STEPS.items() if "${{" in step["run"]]


def test_the_examples_and_the_actions_steps_pass_actionlint(repo):
    actionlint = shutil.which("actionlint", path=f"{ROOT / '.tools/bin'}:{os.environ['PATH']}")
    if not actionlint:
        pytest.skip("actionlint is not installed; `scripts/setup test` installs it")
    # As a local action, so that its inputs and outputs are checked. actionlint reads no composite
    # action's steps, so those become a workflow too.
    workflows = {
        path.name: path.read_text().replace("OWNER/codegenie@REF", "./")
        for path in (ROOT / "examples/ci").glob("*.yml")
        if not path.name.startswith("gitlab")
    }
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    workflows["steps.yml"] = yaml.safe_dump(steps, width=1000)
    repo.write({Path(".github/workflows", name): text for name, text in workflows.items()})
    shutil.copy(ROOT / "action.yml", repo.path)
    done = subprocess.run([actionlint], cwd=repo.path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, len(workflows)) == (0, "", 4)


def test_the_gitlab_recipe_judges_a_merge_request(runner):
    job = yaml.safe_load((ROOT / "examples/ci/gitlab-ci.yml").read_text())["codegenie"]
    runner.origin.commit({"package.json": {"name": "app", "dependencies": {"unlocked": "1.0.0"}}})
    env = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": runner.fork, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": ""}
    env["PATH"] = f"{sys.prefix}/bin:{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", "\n".join(job["script"])],
        cwd=runner.origin.path,
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, f"base {runner.fork[:10]}" in done.stdout) == (1, True)
