"""A plugin alone adds a language: to `scan`, `verify` and `fix`, and beside a Node project."""

import ast
import json
import os
import sys
from pathlib import Path

import pytest

import osv
from codegenie.git import open_repository
from codegenie.git.folder import FolderSnapshot
from codegenie.plugins.scopes import projects_below
from model_servers import model_server, openai_completion
from support import codegenie
from upgrades import BRANCH, new_world

PLUGIN = Path(__file__).parent / "second_language/toy_python.py"
NO_JAIL = {"CODEGENIE_JAIL": "sandbox-exec" if sys.platform == "linux" else "unshare"}
"""One that can't be selected here."""
PINNED = {"requirements.txt": "post==1.0.post1\nepoch==2024.1\n"}
TWIN = {"requirements.txt": "twin==1.0.0\n", "uses.txt": "twin.old\n"}


def pypi(record):
    record["affected"][0]["package"]["ecosystem"] = "PyPI"
    record["affected"][0]["ranges"][0]["type"] = "ECOSYSTEM"
    return record


# SemVer would put 1.0.post1 before 1.0, and 1!0.5 before 2024.1.
RECORDS = [
    pypi(osv.record("PYSEC-1", "post", "1.0.post2", introduced="1.0.post1")),
    pypi(osv.record("PYSEC-2", "epoch", "1!0.5")),
    pypi(osv.record("PYSEC-3", "twin", "1.0.1")),
]


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path) as world:
        world.records += RECORDS
        yield world


@pytest.fixture
def mixed(world):
    """Both projects have a vulnerable twin 1.0.0, with the same advisory and the same fix."""
    world.publish("twin@1.0.0")
    world.project({"twin": "^1.0.0"}, {"requirements.txt": "twin==1.0.0\n"})
    world.publish("twin@1.0.1")
    both = osv.record("PYSEC-3", "twin", "1.0.1")
    both["affected"] += world.records.pop()["affected"]
    world.records.append(both)
    return world


def run(world, command, exit_code, *flags, plugin="plugin", env=None):
    """The command's JSON, or its error, with the plugin installed."""
    info = world.folder / "site/toy_python-1.0.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toy_python\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[codegenie.plugins]\ntoy = toy_python:{plugin}\n")
    paths = filter(None, [str(info.parent), str(PLUGIN.parent), os.environ.get("PYTHONPATH")])
    flags = (world.repo.path, "--format=json", f"--advisories={world.advisories}", *flags)
    done = codegenie(command, *flags, env={"PYTHONPATH": os.pathsep.join(paths), **(env or {})})
    assert done.returncode == exit_code, done.stdout + done.stderr
    return done.stderr if exit_code == 2 else json.loads(done.stdout)


def places(findings):
    return [(finding["path"], finding["package"]) for finding in findings]


def statuses(gate):
    return {signal["kind"]: signal["status"] for signal in gate["signals"]}


def test_the_plugin_imports_the_core_through_its_two_doors():
    nodes = ast.walk(ast.parse(PLUGIN.read_text()))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert modules == {"dataclasses", "packaging.version", "codegenie", "codegenie.ext"}


def test_scan_orders_versions_as_the_plugin_does(world):
    world.repo.write(PINNED)
    found = run(world, "scan", 1)["findings"]
    assert [(finding["advisory"], finding["fixed_version"]) for finding in found] == [
        ("PYSEC-2", "1!0.5"),
        ("PYSEC-1", "1.0.post2"),
    ]
    world.repo.write({"requirements.txt": "post==1.0\nepoch==1!0.5\n"})
    assert run(world, "scan", 0)["findings"] == []


def test_verify_runs_the_plugins_signals_where_no_jail_can_be_selected(world):
    world.repo.commit({"requirements.txt": "post==1.0\n"})
    world.repo.write({"requirements.txt": "post==1.1\n"})
    gate = run(world, "verify", 0, env=NO_JAIL)
    assert statuses(gate) == {"pypi_delta": "passed", "toy_uses": "passed"}
    world.repo.write(PINNED)
    assert statuses(run(world, "verify", 1, env=NO_JAIL))["pypi_delta"] == "failed"


def test_a_flag_sets_the_plugins_setting_and_without_a_jail_no_job_runs(world):
    world.repo.commit(PINNED)
    assert "its plugin says that it needs no jail" in run(world, "verify", 2, "--toy-proof=run")


def test_a_lazy_provider_is_not_imported_by_a_command_that_does_not_need_it(world):
    world.repo.commit(PINNED)
    assert len(run(world, "scan", 1, plugin="with_missing_upgrader")["findings"]) == 2


def test_fix_keeps_what_passes_the_plugins_proof(world):
    world.repo.commit(TWIN | {"requirements.txt": PINNED["requirements.txt"] + "twin==1.0.0\n"})
    result = run(world, "fix", 1, env=NO_JAIL)
    assert world.read("requirements.txt") == b"post==1.0.post2\nepoch==1!0.5\ntwin==1.0.0\n"
    assert [upgrade["recipe"] for upgrade in result["upgrades"]] == ["leap", "repin"]
    assert [(left["package"], left["reason"]) for left in result["remaining"]] == [
        ("twin", "gate_failed")
    ]
    assert len(result["rejected"]) == 2
    again = run(world, "fix", 1, env=NO_JAIL)
    assert (again["changed"], again["rejected"]) == (False, result["rejected"])


def test_a_root_without_a_project_covers_those_below(world):
    world.repo.commit(
        {"api/requirements.txt": "", "jobs/mail/requirements.txt": "post==1.0.post1\n"}
    )
    planned = run(world, "fix", 1, "--dry-run")["remaining"]
    assert places(planned) == [("jobs/mail/requirements.txt", "post")]
    assert places(run(world, "scan", 1)["findings"]) == [("jobs/mail/requirements.txt", "post")]


def test_a_project_below_has_paths_from_its_own_folder(repo):
    manifest = {"dependencies": {}}
    lockfile = {"lockfileVersion": 3, "packages": {}}
    repo.commit({"a.txt": "top", "web/package.json": manifest, "web/package-lock.json": lockfile})
    with open_repository(repo.path) as repository:
        for root in (repository.snapshot("HEAD"), FolderSnapshot(repo.path)):
            (project,) = projects_below(root)
            assert project.snapshot.paths == ("package-lock.json", "package.json")
            assert project.snapshot.repository_path("package.json") == "web/package.json"
            assert project.snapshot.text("../a.txt") == "top"


def test_two_projects_in_a_folder_are_both_scanned_fixed_and_gated(mixed):
    both = [("package-lock.json", "twin"), ("requirements.txt", "twin")]
    assert places(run(mixed, "scan", 1)["findings"]) == both
    assert len(run(mixed, "fix", 1, "--dry-run")["upgrades"]) == 2
    result = run(mixed, "fix", 0)
    assert places(result["fixed"]) == both
    assert (mixed.locked(), mixed.read("requirements.txt")) == ({"twin": "1.0.1"}, b"twin==1.0.1\n")
    signals = statuses(run(mixed, "verify", 0, "--base=HEAD", f"--head={BRANCH}"))
    assert {signals[kind] for kind in ("cve_delta", "tests", "pypi_delta", "toy_uses")} == {
        "passed"
    }


def test_findings_that_no_plugin_can_upgrade_remain(mixed):
    result = run(mixed, "fix", 1, plugin="without_upgrader")
    assert places(result["fixed"]) == [("package-lock.json", "twin")]
    assert [(left["path"], left["reason"]) for left in result["remaining"]] == [
        ("requirements.txt", "no_upgrader")
    ]


def test_a_rejection_stays_with_its_project_and_a_repair_gets_that_projects_evidence(mixed):
    mixed.repo.commit(TWIN)
    edit = {"path": "uses.txt", "search": "old", "replace": "new"}
    reply = openai_completion(json.dumps({"summary": "Renamed.", "edits": [edit]}))
    with model_server(reply) as server:
        flags = ("--model=openai:test", f"--base-url={server.url}")
        env = {"OPENAI_API_KEY": ""}
        first = run(mixed, "fix", 1, *flags, plugin="without_evidence", env=env)
        second = run(mixed, "fix", 0, *flags, env=env)

    assert places(first["fixed"]) == [("package-lock.json", "twin")]
    assert places(first["remaining"]) == [("requirements.txt", "twin")]
    assert "--python--pip provides" in first["repairs"][0]["stopped"]["message"]
    (request,) = server.requests
    system, prompt = (message["content"] for message in request["body"]["messages"])
    assert "\n\nEdit only {uses.txt}. If no honest edit" in system
    assert "old is now new" in prompt
    assert mixed.read("uses.txt") == b"twin.new\n"
    assert [len(upgrade["notes"]) for upgrade in second["upgrades"]] == [0, 1]
