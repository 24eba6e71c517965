"""Which scripts count as the tests, and what is taken out of them."""

from types import SimpleNamespace

import pytest

from codegenie_node import settings
from codegenie_node.project.manifest import manifests
from codegenie_node.testrun.commands import is_lone_runner
from codegenie_node.testrun.rewriting import edited, edits_for
from codegenie_node.testrun.selection import Selection
from unit.memory import snapshot_of

BROWSER = {"e2e": "cypress run", "serve": "vite preview", "build": "vite build", "unit": "jest"}


def project(scripts, files=None, **workspaces):
    root = {"scripts": scripts, "workspaces": ["packages/*"]}
    members = {
        f"packages/{name}/package.json": {"name": f"@x/{name}", "scripts": own}
        for name, own in workspaces.items()
    }
    return snapshot_of({"package.json": root, **members, **(files or {})})


def selection(base, **chosen):
    tables = {settings.TestsSettings: settings.TestsSettings(**chosen)}
    return Selection(SimpleNamespace(base=base, settings=tables))


def changed(base, head=None, **chosen):
    """The scripts that differ in the checkout that the tests run in."""
    edits = edits_for(selection(base, **chosen).to_run(head or base))
    return {
        f"{manifest.folder} {name}".strip(): new
        for manifest in manifests(head or base)
        for name, old in manifest.scripts.items()
        if (new := edited(old, manifest.folder, name, edits)) != old
    }


def names(base, head=None, **chosen):
    return [found.script.name for found in selection(base, **chosen).to_run(head or base)]


@pytest.mark.parametrize(
    ("written", "run"),
    [
        ("jest --watchAll --ci", "jest --ci"),
        ("cross-env A='a && b' jest --watch", "cross-env A='a && b' jest"),
        ("jest -w 2 --watchAll=false", None),
        ("mocha --ui tdd", None),
        ("vitest --ui --coverage", "vitest --coverage"),
        ("vitest --ui src", "vitest src"),
        ("mocha -w 'test/**' 2>&1", "mocha 'test/**' 2>&1"),
        ("vitest watch src", "vitest run src"),
        ("node --test --watch", "node --test"),
        ("npm run unit -- --watch", "npm run unit --"),
        ("A=1 nodemon -w src --exec 'mocha -R dot'", "A=1 mocha -R dot"),
        ("nx affected -t test", "nx run-many -t test"),
        ("turbo run test --env-mode=strict", "turbo run test"),
        ("eslint . && jest # && cypress run", "true && jest # && cypress run"),
        ("jest && npx prettier -c . > log", "jest && true"),
        ("cd web && eslint . && jest", None),
        ("eslint . || true; jest", None),
        ("eslint . ; jest", None),
        ("tap | coveralls", None),
        ("ava; cypress run", None),
        ("concurrently -k -s first ava 'cypress run'", None),
        ("run-p --race unit e2e", None),
        ("jest && cat lcov.info | coveralls", "jest && cat lcov.info | true"),
        ("node check.js && yarn cypress run", "node check.js && true"),
        ("jest && start-server-and-test serve 4173 e2e", "jest && true"),
        ("start-server-and-test serve 4173 unit", None),
        ("jest && concurrently -k -s first 'node app.js' 'npm:e2e'", "jest && true"),
        ("concurrently 'jest --watch' 'cypress run'", "concurrently 'jest' 'true'"),
    ],
)
def test_what_cannot_work_here_is_taken_out_of_a_script(written, run):
    assert changed(project({"test": written, **BROWSER})) == ({"test": run} if run else {})


def test_a_browser_run_goes_with_its_build_and_server_however_deep():
    scripts = {
        "test": "run-s test:*",
        "test:unit": "vitest run",
        "test:e2e": "npm run build && run-p --race serve e2e",
    }
    assert changed(project(scripts | BROWSER)) == {"test:e2e": "true && true"}


@pytest.mark.parametrize(("fixture", "left"), [("request", {}), ("page", {"test": "jest && true"})])
def test_playwright_stays_if_its_tests_need_no_browser(fixture, left):
    code = f'import {{ test }} from "@playwright/test"; test("a", ({{ {fixture} }}) => {{}});'
    assert changed(project({"test": "jest && playwright test"}, {"a.spec.ts": code})) == left


@pytest.mark.parametrize(
    "command",
    [
        "turbo run test",
        "nx run-many --target=test --all",
        "lerna run test --stream",
        "pnpm -r test",
        "npm test -ws --if-present",
        "yarn workspaces foreach -A -j 2 run test",
        "bun --filter '*' test",
    ],
)
def test_workspaces_scripts_are_found_behind_a_task_runner(command):
    base = project({"test": command}, api={"test": "jest --watch"}, web={"test": "cypress run"})
    assert changed(base) == {"packages/api test": "jest", "packages/web test": "true"}
    assert is_lone_runner(base, selection(base).at_base[0].script)


@pytest.mark.parametrize(
    "command",
    ["pnpm --filter api test", "npm test -w packages/api", "yarn workspace @x/api test"],
)
def test_a_workspace_that_is_filtered_away_is_not_reported(command):
    base = project({"test": command}, api={"test": "jest"}, web={"test": "cypress run"})
    assert selection(base).at_base[0].cuts == ()


@pytest.mark.parametrize(
    ("scripts", "run"),
    [
        ({"test": "jest", "test:unit": "jest"}, ["test"]),
        ({"test:ci": "jest", "test:unit": "jest"}, ["test:unit"]),
        ({"test": 'echo "Error: no test specified" && exit 1', "test:ci": "ava"}, ["test:ci"]),
        ({"test": "playwright test", "test:unit": "vitest"}, ["test:unit"]),
        ({"test": "vite build && cypress run", "test:ci": "cypress run"}, []),
        ({"test": "node server.js & wait-on tcp:80 && cypress run"}, []),
        ({"test": "echo none"}, ["test"]),
    ],
)
def test_an_evident_script_stands_in_where_test_has_no_tests(scripts, run):
    assert names(project(scripts)) == run


def test_settings_choose_the_scripts_and_a_command_runs_as_given():
    base = project({"test": "jest && cypress run", "api": "mocha", "unit": "ava"})
    assert names(base, scripts=["unit", "api"]) == ["unit", "api"]
    assert changed(base, command="npm test") == {}


def test_a_patch_gets_nothing_left_out_that_the_base_does_not():
    base = project({"test": "npm run unit && npm run e2e", **BROWSER})
    head = project({"test": "npm run unit && npm run e2e", **BROWSER, "unit": "cypress run"})
    assert changed(base, head) == {"e2e": "true"}


@pytest.mark.parametrize("scripts", [{"test": "cypress run", "api": "ava"}, {"test": "jest"}])
def test_a_chosen_script_that_the_patch_empties_or_removes_is_noticed(scripts):
    base = project({"test": "jest && cypress run", "api": "ava"})
    assert selection(base, scripts=["test", "api"]).emptied(project(scripts))
    assert not selection(base, scripts=["test", "api"]).emptied(base)


def test_compose_is_left_out_only_where_services_take_its_place():
    base = project({"test": "docker compose -f ci.yml up -d db && jest && docker-compose down -v"})
    services = {"redis": settings.ServiceSettings()}
    assert changed(base, services=services) == {"test": "true && jest && true"}
    assert changed(base) == {}
    assert changed(project({"test": "docker compose up tests"}), services=services) == {}
