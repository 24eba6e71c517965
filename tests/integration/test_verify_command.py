"""`codegenie verify`, as a user runs it."""

import json
import os
import shutil
import subprocess

import pytest

from codegenie import verify
from projects import BAD_LINE, javascript_project, typescript_project
from support import codegenie

PLUGIN = """\
from codegenie import Finding, Plugin, TrustSignal, register_signal_kind

plugin = Plugin(scope="vulnerability-remediation--*--*")


@register_signal_kind("no_todo")
def no_todo(context):
    paths = [c.new for c in context.changes if c.new and "TODO" in context.head.text(c.new)]
    findings = [Finding("todo", "\\x1b[2JLeft over.", path) for path in paths]
    return TrustSignal(not paths, findings=findings)
"""


def test_the_report_shows_the_error_with_its_place_and_source_line(repo):
    repo.commit({f"web/{path}": content for path, content in typescript_project().items()})
    repo.write({"web/src/more.ts": BAD_LINE})
    done = codegenie("verify", "--set", "typecheck.timeout_s=300", cwd=repo.path / "web")
    assert done.returncode == 1
    assert "web/src/more.ts:1:29  TS2339  Property 'frobnicate'" in done.stdout
    assert f"     1 | {BAD_LINE}" in done.stdout
    assert "Setting: typecheck.timeout_s = 300" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    assert repo.git("status", "--short") == "?? web/src/more.ts"


def test_a_patch_on_stdin_gives_json_and_events(repo, tmp_path):
    base = repo.commit(javascript_project())
    patch = "--- /dev/null\n+++ b/README.md\n@@ -0,0 +1 @@\n+Hello\n"
    events = tmp_path / "events.jsonl"
    done = codegenie(
        "verify", repo.path, "--patch=-", "--format=json", "--events", events, input=patch
    )
    report = json.loads(done.stdout)
    assert (done.returncode, report["passed"], report["verdict"]) == (0, True, "pass")
    assert (report["schema_version"], report["base"], report["head"]) == (1, base, "patch")
    assert [signal["kind"] for signal in report["signals"]] == [
        "lockfile_policy",
        "cve_delta",
        "integrity",
        "supply_chain",
        "install",
        "typecheck.typescript",
        "build",
        "tests",
        "upgrade",
    ]
    lines = [json.loads(line) for line in events.read_text().splitlines()]
    assert (lines[0]["event"], lines[-1]["event"]) == ("signal_started", "gate_finished")


def test_a_command_from_the_settings_may_call_npx(repo):
    repo.commit(javascript_project())
    repo.write({"notes.txt": "x"})
    command = "mkdir -p node_modules/.bin && cp /bin/true node_modules/.bin/tool && npx tool"
    settings = [f"build.command={command}", "tests.enabled=false"]
    assert verify(repo.path, settings=settings).verdict == "pass"


def test_settings_come_from_the_base_however_they_were_saved(repo):
    settings = "\ufeff# ours\r\n[build]\r\n\tcommand = 'exit 7'\r\n"
    repo.commit(javascript_project() | {"codegenie.toml": settings})
    repo.write({"codegenie.toml": "[build]\ncommand = 'true'\n"})
    report = json.loads(codegenie("verify", repo.path, "--format=json", "--keep-going").stdout)
    assert report["settings"] == {"build.command": "exit 7"}
    assert next(s for s in report["signals"] if s["kind"] == "build")["passed"] is False


def test_a_third_partys_signal_folds_in(repo, tmp_path):
    site = tmp_path / "site"
    (site / "todo-1.0.dist-info").mkdir(parents=True)
    (site / "todo-1.0.dist-info/METADATA").write_text("Name: todo\nVersion: 1.0\n")
    (site / "todo-1.0.dist-info/entry_points.txt").write_text(
        "[codegenie.plugins]\ntodo = todo:plugin"
    )
    (site / "todo.py").write_text(PLUGIN)
    env = {"PYTHONPATH": str(site)}
    assert "signals: no_todo" in codegenie("plugins", env=env).stdout
    repo.commit(javascript_project())
    assert codegenie("verify", repo.write({"notes.md": "done"}).path, env=env).returncode == 0
    done = codegenie("verify", repo.write({"notes.md": "TODO"}).path, env=env)
    assert (done.returncode, "notes.md  todo  Left over." in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("base", "change", "flags", "said"),
    [
        ({}, {}, ["--base", "nope"], "'nope' is not in this repository"),
        ({}, {}, ["--base=--all"], "is not in this repository"),
        ({}, {}, ["--patch", "index.js"], "does not apply"),
        ({}, {}, ["--head", "HEAD", "--patch", "index.js"], "Pass one of them"),
        ({}, {}, ["--waive", "nope"], "not a rule"),
        ({}, {}, ["--set", "tests.timeot_s=1"], "Did you mean tests.timeout_s?"),
        ({}, {}, ["--set", "tests.timeout_s=soon"], "Bad value for tests.timeout_s"),
        ({}, {"package.json": "{"}, [], "package.json (in working tree) is not valid JSON"),
        ({}, {"package.json": "[" * 100_000}, [], "nested more than"),
        ({"codegenie.toml": "[tests"}, {}, [], "not valid TOML"),
        ({"codegenie.toml": "schema_version = 2"}, {}, [], "Upgrade codegenie"),
        ({"package.json": None}, {}, [], "No plugin recognises a project"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(repo, base, change, flags, said):
    repo.write(javascript_project()).commit(base)
    done = codegenie("verify", *flags, cwd=repo.write(change).path)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_a_folder_that_is_no_repository_exits_with_2(tmp_path):
    done = codegenie("verify", tmp_path, env={"GIT_CEILING_DIRECTORIES": str(tmp_path.parent)})
    assert (done.returncode, "not in a git repository" in done.stderr) == (2, True)


def test_a_shallow_clone_without_the_base_says_how_to_deepen_it(repo, tmp_path):
    repo.commit(javascript_project())
    repo.commit({"README.md": "Hello"})
    subprocess.run(
        ["git", "clone", "-q", "--depth=1", repo.path.as_uri(), tmp_path / "c"], check=True
    )
    done = codegenie("verify", tmp_path / "c", "--base", "HEAD~1")
    assert (done.returncode, "git fetch --unshallow" in done.stderr) == (2, True)


def test_without_node_verify_and_doctor_say_how_to_get_it(repo, tmp_path):
    repo.commit(javascript_project())
    (tmp_path / "bin").mkdir()
    for name in ("git", "cp"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    env = {"PATH": str(tmp_path / "bin")}
    for done in (codegenie("verify", repo.path, env=env), codegenie("doctor", env=env)):
        assert (done.returncode, "Install Node.js" in done.stdout + done.stderr) == (2, True)
    assert codegenie("doctor").returncode == 0


def test_a_node_behind_a_version_managers_shim_in_the_home_folder_works(repo, tmp_path):
    real = subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip()
    prefix, shims = tmp_path / "home/.volta/image", tmp_path / "home/.volta/bin"
    for folder in (prefix / "bin", prefix / "etc", shims):
        folder.mkdir(parents=True)
    shutil.copy(real, prefix / "bin/node")
    if subprocess.run([prefix / "bin/node", "-e", "0"], capture_output=True).returncode:
        pytest.skip("this Node is linked to libraries beside it, so it can't be moved")
    (shims / "node").write_text(f'#!/bin/sh\nexec {prefix}/bin/node "$@"\n')
    (shims / "node").chmod(0o755)
    repo.commit(javascript_project(build=f"node -p process.execPath | grep {prefix}"))
    env = {"PATH": f"{shims}:{os.environ['PATH']}", "HOME": str(tmp_path / "home")}
    assert codegenie("verify", repo.path, "--base=HEAD", env=env).returncode == 0


def test_a_link_at_the_state_folder_is_not_written_through(repo):
    (repo.path / ".codegenie").symlink_to("test")
    repo.commit(javascript_project())
    assert codegenie("verify", repo.path, "--base=HEAD").returncode == 0
    assert os.listdir(repo.path / "test") == ["index.test.js"]


def test_stray_files_do_not_hide_a_branchs_commits(repo):
    repo.commit(javascript_project())
    repo.git("switch", "--create", "feature")
    repo.commit({"index.js": "exports.double = (n) => n * 3;\n"})
    repo.write({"notes.txt": "Mine."})
    assert codegenie("verify", "--events", "events.jsonl", cwd=repo.path).returncode == 1


def test_with_no_patch_a_failing_test_is_not_excused_as_old(repo, tmp_path):
    repo.commit(javascript_project())
    repo.commit({"test/more.test.js": "require('node:test')('bad', () => { throw Error() });\n"})
    done = codegenie("verify", repo.path, "--format=json", "--events", tmp_path / "events")
    report = json.loads(done.stdout)
    assert (done.returncode, report["passed"], report["verdict"]) == (3, False, "inconclusive")
    assert report["signals"][-1]["details"] == {"degraded_reason": "no_patch"}
    assert "--base HEAD~1" in report["signals"][-1]["remedy"]
    assert (
        json.loads((tmp_path / "events").read_text().splitlines()[-1])["status"] == "inconclusive"
    )
    named = verify(repo.path, base="HEAD")
    assert (named.verdict, "every failure counts as old" in named.notes[-1]) == ("pass", True)


def test_a_workspace_is_sent_to_its_root(repo):
    repo.commit({"package.json": {"workspaces": ["packages/*"]}, "packages/a/package.json": {}})
    done = codegenie("verify", cwd=repo.path / "packages/a")
    assert (done.returncode, "Run codegenie there: ../.." in done.stderr) == (2, True)


def test_the_python_api_takes_a_patch_file_and_a_lone_setting(repo, tmp_path):
    repo.commit(javascript_project())
    (tmp_path / "p.diff").write_text("--- /dev/null\n+++ b/README.md\n@@ -0,0 +1 @@\n+Hello\n")
    result = verify(repo.path, patch=tmp_path / "p.diff", settings="tests.enabled=false")
    assert (result.head, result.verdict) == ("patch", "inconclusive")
