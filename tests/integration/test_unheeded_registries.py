"""A registry that only the checkout names is used if it is the user's own, or none is asked."""

import os
from contextlib import ExitStack, contextmanager

import pytest

from codegenie.git import open_repository
from codegenie_node.managers import unheeded
from codegenie_node.managers.misrouted import refuse_misrouted
from codegenie_node.managers.protocol import manager_of
from codegenie_node.managers.toolchain import StepFailed, Tools
from codegenie_yarn import connection as yarn

PRIVATE, USUAL, PUBLIC = (f"https://{name}.invalid/" for name in ("private", "usual", "public"))
NPM, PNPM, CLASSIC, BERRY, BUN = (
    "npm@11.0.0",
    "pnpm@10.0.0",
    "yarn@1.22.22",
    "yarn@4.9.2",
    "bun@1.3.0",
)
ALL, SCOPE = "registry", "@a:registry"
each_setting = pytest.mark.parametrize(
    ("manager", "file", "text", "key"),
    [
        (NPM, ".npmrc", "registry=URL", ALL),
        (BERRY, ".npmrc", "@a:registry=URL", SCOPE),
        (PNPM, "pnpm-workspace.yaml", "registry: URL", ALL),
        (PNPM, "pnpm-workspace.yaml", "registries: {'URL': {scopes: ['@a']}}", SCOPE),
        (CLASSIC, ".yarnrc", '--install.registry "URL"', ALL),
        (CLASSIC, ".yarnrc", '"@a:registry" "URL"', SCOPE),
        (BERRY, ".yarnrc.yml", "\ufeffnpmRegistryServer: ${NOT_SET:-URL}\r\n", ALL),
        (BERRY, ".yarnrc.yml", "npmScopes: {a: {npmRegistryServer: 'URL'}}", SCOPE),
        (BUN, "bunfig.toml", 'install.registry.url = "URL"', ALL),
        (BUN, "bunfig.toml", 'install.scopes.a = "URL"', SCOPE),
    ],
)


@pytest.fixture
def tools(repo, tmp_path_factory, monkeypatch):
    """Of a user whose own registry is USUAL."""
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.upper().startswith(("YARN_", "NPM_CONFIG_"))]:
        monkeypatch.delenv(name)
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setattr(unheeded, "public_registry", lambda _: PUBLIC)

    @contextmanager
    def of(base="HEAD", folder=""):
        with open_repository(repo.path / folder) as repository, ExitStack() as cleanup:
            made = Tools(
                locate_node=None,
                manager_connection=lambda tools: manager_of(tools.base).connection(tools),
                jail=None,
                project=repo.path / folder,
                base=repository.snapshot(base),
                scratch=home,
                log=home / "log",
                cleanup=cleanup,
                progress=print,
            )
            made.own_settings = {"registry": [USUAL]}
            yield made, repository

    return of


def manifest(manager, *names):
    dependencies = dict.fromkeys(("@a/lib", *names), "1.0.0")
    return {"package.json": {"packageManager": manager, "dependencies": dependencies}}


@each_setting
def test_a_file_that_git_ignores_is_the_users_own(repo, tools, manager, file, text, key):
    repo.commit(manifest(manager) | {".gitignore": f"{file[:-1]}*\n"})
    repo.write({file: text.replace("URL", PRIVATE)})
    with tools() as (given, _):
        assert given.connection[key] == [PRIVATE]
        refuse_misrouted(given.base, given)


@each_setting
def test_no_registry_is_asked_in_place_of_one_that_does_not_count(
    repo, tools, manager, file, text, key
):
    repo.commit(manifest(manager))
    repo.write({file: text.replace("URL", PRIVATE), ".gitignore": file})
    with tools() as (given, _):
        assert "unusable" in given.connection[key][0]
        assert manager != BERRY or "unusable" in str(yarn.berry(given))
        with pytest.raises(StepFailed, match=f"{key} in {file} is not the base's"):
            refuse_misrouted(given.base, given)


@pytest.mark.parametrize("url", [USUAL.rstrip("/"), PUBLIC, "${FROM_CI}"])
def test_ci_may_name_the_registry_that_is_in_use_anyway(repo, tools, url, monkeypatch):
    monkeypatch.setenv("FROM_CI", USUAL)
    repo.commit(manifest(NPM))
    repo.write({".npmrc": f"registry={url}\n@a:registry={url}\n"})
    with tools() as (given, _):
        assert given.registries == {ALL: [USUAL]}


def test_the_users_own_rules_count_and_so_does_a_file_above_the_project(repo, tools):
    repo.commit({"app/package.json": manifest(BERRY)["package.json"]})
    repo.write({".yarnrc.yml": {"npmRegistryServer": PRIVATE}})
    with tools(folder="app") as (given, _):
        assert "unusable" in given.connection[ALL][0]
    repo.write({".git/info/exclude": "/.yarnrc.yml\n"})
    with tools(folder="app") as (given, _):
        assert given.connection[ALL] == [PRIVATE]


def test_an_ignored_file_that_git_tracks_is_the_patchs(repo, tools):
    repo.commit(manifest(BUN) | {".gitignore": "bunfig.toml\n"})
    repo.write({"bunfig.toml": f'install.registry = "{PRIVATE}"'})
    repo.git("add", "--force", "bunfig.toml")
    with tools() as (given, _):
        assert "unusable" in given.connection[ALL][0]


def test_a_commit_may_move_the_registry_but_not_bring_new_names_with_it(repo, tools):
    base = repo.commit(manifest(NPM) | {".npmrc": f"registry={USUAL}"})
    moved = repo.commit({".npmrc": f"registry={PRIVATE}"})
    repo.commit(manifest(NPM, "secret"))
    with tools(base) as (given, repository):
        assert given.connection[ALL] == [USUAL]
        refuse_misrouted(repository.snapshot(moved), given)
        with pytest.raises(StepFailed, match="only the patch names a registry for secret"):
            refuse_misrouted(repository.snapshot("HEAD"), given)
