import json
import os
import re

import pytest

from projects import javascript_project
from support import ROOT, Repo, codegenie

BROKEN = {"index.js": "exports.double = (n) => n * 3;\n"}
MENDED = {"index.js": "exports.double = (n) => n + n;\n"}


@pytest.fixture
def project(repo, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    repo.commit(javascript_project())
    return repo


def send(repo, name="Stop", *flags, again=False, env=None, **fields):
    event = {"session_id": "one", "cwd": str(repo.path), "hook_event_name": name, **fields}
    done = codegenie("hook", *flags, input=json.dumps(event | {"stop_hook_active": again}), env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "{}")


def gate_runs(repo):
    return len(list(repo.path.glob(".codegenie/logs/*")))


def quick_failure(number):
    """It fails the first signal, so no test has to run."""
    return {"package.json": {"name": "app", "dependencies": {f"unlocked-{number}": "1.0.0"}}}


def test_it_blocks_a_bad_edit_even_once_committed_and_lets_the_repair_through(project):
    assert send(project, "SessionStart") == {}
    project.commit(BROKEN)
    assert send(project, "SessionStart", source="compact") == {}
    blocked = send(project)
    assert blocked["decision"] == "block"
    assert "doubles" in blocked["reason"]

    project.write(MENDED)
    passed = send(project, again=True)
    assert "decision" not in passed
    assert "PASS" in passed["systemMessage"]

    project.commit()
    assert (send(project), gate_runs(project)) == ({}, 2)


def test_work_that_the_agent_found_and_left_alone_is_not_gated(project):
    project.write(BROKEN)
    send(project, "SessionStart")
    assert (send(project), gate_runs(project)) == ({}, 0)


def test_it_gives_up_after_three_blocks_and_tells_the_user_each_turn(project):
    send(project, "SessionStart")
    replies = [send(project.write(quick_failure(n)), again=n > 0) for n in range(4)]
    assert [reply.get("decision") for reply in replies] == ["block", "block", "block", None]
    assert "FAIL" in replies[-1]["systemMessage"]
    assert "FAIL" in send(project)["systemMessage"]
    assert gate_runs(project) == 4
    assert send(project.write(quick_failure(5)))["decision"] == "block"


def test_it_cannot_loop_when_it_remembers_nothing(project):
    reply = send(project.write(quick_failure(1)), again=True)
    assert "decision" not in reply
    assert "FAIL" in reply["systemMessage"]


def test_without_a_start_event_a_branch_is_judged_from_its_fork_point(project):
    assert "SessionStart" in send(project, session_id="on main")["systemMessage"]
    project.git("switch", "--create", "work")
    project.commit(quick_failure(1))
    assert send(project)["decision"] == "block"


def test_pulled_commits_are_not_the_agents_but_its_pushed_ones_are(project, tmp_path):
    project.git("clone", "--quiet", ".", str(tmp_path / "clone"))
    project.git("config", "receive.denyCurrentBranch", "ignore")
    clone = Repo(tmp_path / "clone")
    send(clone, "SessionStart")
    project.commit({"README.md": "by a colleague"})
    clone.git("pull", "--quiet")
    assert (send(clone), gate_runs(clone)) == ({}, 0)
    clone.commit(quick_failure(1))
    clone.git("push", "--quiet")
    assert send(clone)["decision"] == "block"


def test_it_follows_the_agent_into_a_worktree_but_not_into_a_folder(project, tmp_path):
    env = {"CLAUDE_PROJECT_DIR": str(project.path)}
    send(project, "SessionStart", env=env)
    project.git("worktree", "add", "--quiet", str(tmp_path / "tree"))
    (tmp_path / "tree/package.json").write_text(json.dumps(quick_failure(1)["package.json"]))
    assert send(project, cwd=str(tmp_path / "tree/test"), env=env)["decision"] == "block"


def test_a_conflict_holds_the_agent_back(project):
    send(project, "SessionStart")
    first = project.commit({"README.md": "one"})
    project.commit({"README.md": "two"})
    with pytest.raises(AssertionError):
        project.git("revert", first)
    project.write({"README.md": "three"})
    assert "conflicts in README.md" in send(project)["reason"]


def test_a_patch_that_the_gate_refuses_is_the_agents_to_mend(project, tmp_path):
    os.symlink(tmp_path, project.path / "outside")
    assert "symbolic link" in send(project)["reason"]


@pytest.mark.parametrize("committed", [False, True])
def test_a_manifest_that_the_agent_made_unreadable_is_its_to_mend(project, committed):
    send(project, "SessionStart")
    (project.commit if committed else project.write)({"package.json": "{"})
    reply = send(project)
    assert (reply["decision"], "package.json" in reply["reason"]) == ("block", True)


def test_what_the_agent_cannot_mend_goes_to_the_user(repo):
    repo.commit(javascript_project(test="") | {"test/index.test.js": ""})
    send(repo, "SessionStart")
    repo.write(MENDED)
    no_jail = send(
        repo, "Stop", "--jail", "bubblewrap" if os.uname()[0] == "Darwin" else "sandbox-exec"
    )
    inconclusive = send(repo)
    assert "decision" not in no_jail | inconclusive
    assert "NOT CHECKED" in no_jail["systemMessage"]
    assert "INCONCLUSIVE" in inconclusive["systemMessage"]


@pytest.mark.parametrize("event", ["", "[]", '{"cwd": 1}', '{"hook_event_name": "SubagentStop"}'])
def test_a_bad_event_is_reported_and_does_not_block(event, tmp_path):
    done = codegenie("hook", input=event, cwd=tmp_path)
    assert done.returncode == 0
    assert json.loads(done.stdout)["systemMessage"].startswith("codegenie: NOT CHECKED")


def test_a_mistyped_flag_does_not_exit_with_the_code_that_blocks():
    done = codegenie("hook", "--wiave", input="{}")
    assert (done.returncode, "--wiave" in done.stderr) == (1, True)


def test_the_documented_settings_run_the_hook_on_both_events():
    block = re.search(
        r"```json\n(.*?)```", (ROOT / "docs/guides/coding-agents.md").read_text(), re.S
    )
    hooks = json.loads(block[1])["hooks"]
    commands = {name: group["hooks"][0]["command"] for name, [group] in hooks.items()}
    assert commands == {"SessionStart": "codegenie hook", "Stop": "codegenie hook"}
