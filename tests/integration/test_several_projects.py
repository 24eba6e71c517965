"""One run at the root, for projects in subfolders that are no workspaces; and its confidence."""

import json

import pytest

from projects import gate, javascript_project, locked, places, signal
from support import codegenie

BROKEN = "exports.double = (n) => n * 3;\n"
HARMLESS = "exports.double = (n) => n + n;\n"


def within(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.fixture
def pair(repo):
    """The backend has tests, and the frontend only a build."""
    frontend = locked({"package.json": {"name": "app", "scripts": {"build": "node index.js"}}})
    repo.commit(
        within("backend", javascript_project()) | within("frontend", frontend | {"index.js": ""})
    )
    return repo


def folders(result):
    return {project.folder: project.verdict for project in result.projects}


def test_only_the_projects_that_the_patch_touches_are_judged(pair):
    result = gate(pair.write({"backend/index.js": BROKEN}))
    assert (result.verdict, folders(result)) == ("fail", {"backend": "fail"})
    assert places(signal(result, "tests")) == [("test-failed", "backend/test/index.test.js", 3)]
    assert (result.logs / "backend/head-tests.log").is_file()


def test_a_change_outside_them_is_judged_by_all_and_the_weakest_sets_the_confidence(pair):
    pair.commit(locked({"package.json": {"name": "app", "scripts": {}}}))
    pair.write({"shared.js": "exports.a = 1;\n"})
    flags = ("--base=HEAD", "--min-confidence=medium", "--format=json")
    done = codegenie("verify", pair.path, *flags)
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"], report["confidence"]) == (3, "inconclusive", "low")
    assert report["confidence_reason"] == "frontend: only the build ran"
    assert [(one["folder"], one["confidence"]) for one in report["projects"]] == [
        ("backend", "high"),
        ("frontend", "low"),
    ]
    kinds = [one["kind"] for one in report["signals"]]
    assert len(kinds) == len(set(kinds))


def test_a_root_that_only_calls_them_leaves_the_work_to_their_gates(pair):
    scripts = {"postinstall": "npm ci --prefix backend", "test": "cd backend && npm test"}
    pair.commit(locked({"package.json": {"name": "app", "scripts": scripts}}))
    result = gate(pair.write({"shared.js": "exports.a = 1;\n"}))
    assert folders(result) == {"backend": "pass", "frontend": "pass"}


def test_the_roots_pass_does_not_cover_a_project_below_it(repo):
    root = javascript_project(test="node --test test/index.test.js")
    repo.commit(root | within("web", javascript_project()))
    result = gate(repo.write({"web/index.js": BROKEN}))
    assert (result.verdict, folders(result)) == ("fail", {".": "pass", "web": "fail"})


@pytest.mark.parametrize(
    ("folder", "settings"), [("examples/a", []), ("web", ['scan.exclude=["web"]'])]
)
def test_an_example_or_an_excluded_folder_gets_no_gate(repo, folder, settings):
    repo.commit(javascript_project() | within(folder, javascript_project()))
    result = gate(repo.write({f"{folder}/index.js": HARMLESS}), *settings, only=["integrity"])
    assert folders(result) == {}
    assert any(folder in note for note in result.notes) == (not settings)


def test_a_name_that_only_resembles_an_examples_or_is_new_hides_no_project(repo):
    repo.commit(within("email-templates", javascript_project()))
    assert gate(repo.write({"email-templates/index.js": BROKEN})).verdict == "fail"
    (repo.path / "email-templates").rename(repo.path / "demo")
    assert "demo" in folders(gate(repo, only=["integrity"]))


def test_a_project_is_judged_when_a_folder_that_it_links_to_changes(repo):
    web = javascript_project() | {"package.json": {"dependencies": {"lib": "file:../lib"}}}
    repo.commit(javascript_project() | within("web", web) | {"lib/package.json": {}})
    root = {"lib/index.js": HARMLESS}
    assert "web" in folders(gate(repo.write(root), only=["lockfile_policy"]))


@pytest.mark.parametrize(
    "changes",
    [
        lambda: within("backend/lib", javascript_project()),
        lambda: javascript_project(test="node --test test/index.test.js"),
    ],
    ids=["inside", "above"],
)
def test_a_project_that_the_patch_adds_takes_no_others_gate_away(pair, changes):
    assert "backend" in folders(gate(pair.write(changes())))


def test_a_folder_with_nothing_to_run_only_lowers_the_roots_pass(repo):
    manual = locked({"package.json": {"name": "app", "scripts": {}}})
    repo.commit(javascript_project() | within("docs", manual))
    result = gate(repo.write({"docs/a.md": "Words.\n"}))
    assert (result.verdict, result.confidence_reason) == ("pass", "docs has nothing to run")


def test_a_project_that_has_nothing_to_run_gives_no_pass(pair):
    pair.commit(within("jobs", locked({"package.json": {"name": "app", "scripts": {}}})))
    pair.write({"jobs/run.js": "run();\n", "backend/index.js": HARMLESS})
    done = codegenie("verify", pair.path, "--base=HEAD")
    assert done.returncode == 3
    assert "nothing ran that could show that jobs works" in done.stdout
