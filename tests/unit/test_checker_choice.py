"""Which checker and which generator a package gets."""

import pytest

from codegenie.git import open_repository
from codegenie_node.project.components import SVELTE, VUE, checked_frameworks
from codegenie_node.typecheck.borrowed import wanting
from codegenie_node.typecheck.generators import generators_of

TYPED = '<script lang="ts"></script>'


def needs(*names, version="5.0.0"):
    return {"devDependencies": dict.fromkeys(names, version)}


@pytest.fixture
def commit(repo):
    repo.commit({"package.json": {"workspaces": ["apps/*"]}})
    with open_repository(repo.path) as repository:
        yield lambda files: repository.snapshot(repo.commit(files))


def test_workspaces_mix_checkers_as_the_base_declares_them(commit):
    base = commit(
        {
            "apps/a/package.json": needs("vue-tsc"),
            "apps/a/A.vue": TYPED,
            "apps/b/package.json": needs("svelte-check"),
            "apps/b/B.svelte": TYPED,
            "apps/c/package.json": needs("typescript"),
        }
    )
    head = commit({"apps/a/package.json": {}, "apps/c/package.json": needs("vue-tsc")})
    assert checked_frameworks(base, head) == {"apps/a": (VUE,), "apps/b": (SVELTE,)}


def test_a_checker_is_borrowed_only_for_typed_components_of_a_release_that_it_knows(commit):
    files = {}
    for name, version, text in (("a", "^3.5", TYPED), ("b", "^2.6", TYPED), ("c", "^3.5", "<p/>")):
        files[f"apps/{name}/package.json"] = needs("vue", version=version)
        files[f"apps/{name}/A.vue"] = text
    assert wanting(commit(files), VUE) == {"apps/a"}
    checks_js = {"apps/c/jsconfig.json": {"compilerOptions": {"checkJs": True}}}
    assert wanting(commit(checks_js), VUE) == {"apps/a", "apps/c"}


def test_a_generator_runs_for_an_application_and_not_for_a_library(commit):
    files = {f"apps/{name}/package.json": needs("next") for name in ("site", "library")}
    snapshot = commit(files | {"apps/site/src/app/page.tsx": "", "apps/library/src/index.ts": ""})
    found = [(folder, generator.command) for folder, generator in generators_of(snapshot)]
    assert found == [("apps/site", "next typegen")]
