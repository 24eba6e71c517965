"""Registries and policies in Yarn's own settings."""

import os
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from codegenie.errors import CodegenieError
from codegenie_yarn.layout import layout_of
from codegenie_yarn.manager import YARN

ONE, TWO = "https://one.invalid/npm", "https://two.invalid"


@pytest.fixture
def tools(repo, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    for name in [name for name in os.environ if name.upper().startswith("YARN_")]:
        monkeypatch.delenv(name)

    @contextmanager
    def of(version, files, own=None, npm=None):
        for name, text in (own or {}).items():
            (home / name).write_text(text)
        manifest = {"package.json": {"packageManager": f"yarn@{version}"}}
        with repo.snapshots(manifest | files, {"README.md": ""}) as (base, _):
            yield SimpleNamespace(base=base, project=repo.path, npm_connection=npm or {})

    return of


def test_berry_s_registries_and_credentials_become_npm_s(tools, monkeypatch):
    monkeypatch.setenv("TOKEN", "abc")
    monkeypatch.setenv("YARN_NPM_REGISTRY_SERVER", TWO)
    text = f"\ufeffnpmScopes:\r\n  acme:\r\n    npmRegistryServer: {ONE}\r\n"
    text += "    npmAuthToken: ${TOKEN}\r\n"
    own = {".yarnrc.yml": "npmRegistries:\n  //two.invalid:\n    npmAuthIdent: a:b\n"}
    with tools("4.9.2", {".yarnrc.yml": text}, own) as given:
        assert YARN.connection(given) == {
            "registry": [TWO],
            "@acme:registry": [ONE],
            "//one.invalid/npm/:_authToken": ["abc"],
            "//two.invalid/:_auth": ["YTpi"],
        }


@pytest.mark.parametrize("key", ["registry", "--registry", "--install.registry"])
def test_the_project_s_yarnrc_beats_the_user_s_npmrc_but_the_user_s_does_not(tools, key):
    own = {".yarnrc": f'"@acme:registry" "{TWO}"\n'}
    npm = {"registry": [TWO], "@acme:registry": [ONE]}
    with tools("1.22.22", {".yarnrc": f'{key} "{ONE}"\n'}, own, npm) as given:
        assert YARN.connection(given) == {"registry": [ONE]}


@pytest.mark.parametrize(
    ("version", "name", "text"),
    [
        ("4.9.2", ".yarnrc.yml", "npmRegistryServer: ${NOT_SET}\n"),
        ("4.9.2", ".yarnrc.yml", "npmScopes:\n  a:\n    npmRegistryServer: https://${NOT_SET}/\n"),
        ("4.9.2", ".yarnrc.yml", f"npmScopes:\n  a: {ONE}\n"),
        ("4.9.2", ".yarnrc.yml", "npmScopes: [a]\n"),
        ("1.22.22", ".yarnrc", f'"@a:registry":\n  "{ONE}"\n'),
        ("1.22.22", ".yarnrc", "registry one.invalid\n"),
    ],
)
def test_a_registry_that_can_t_be_understood_is_refused(tools, version, name, text):
    with tools(version, {name: text}) as given, pytest.raises(CodegenieError, match="which reg"):
        YARN.connection(given)


@pytest.mark.parametrize(
    ("version", "text", "seconds"),
    [
        ("4.9.2", "", None),
        ("4.14.1", "", None),
        ("4.15.0", "", 86_400),
        ("4.15.0", "npmMinimalAgeGate: 0\n", None),
        ("4.10.1", "npmMinimalAgeGate: 90\n", 5400),
        ("4.12.0", "npmMinimalAgeGate: 1w\n", 604_800),
    ],
)
def test_the_release_age_is_the_setting_or_the_version_s_default(tools, version, text, seconds):
    with tools(version, {".yarnrc.yml": text}) as given:
        rule = YARN.release_age(given)
    assert (rule and rule.seconds) == seconds


def test_preapproved_packages_and_scopes_without_an_age_are_exempt(tools):
    own = {"npmPreapprovedPackages": ["@a/*", "b@^2"], "npmScopes": {"c": {"npmMinimalAgeGate": 0}}}
    with tools("4.18.1", {".yarnrc.yml": own}) as given:
        exempts = YARN.release_age(given).exempts
    assert all(exempts(name, "2.0.0") for name in ("@a/x", "b", "@c/x"))
    assert not any(exempts(name, "1.0.0") for name in ("b", "@d/x", "e"))


def test_audit_settings_become_exemptions(tools):
    text = "npmAuditIgnoreAdvisories: [1096727]\nnpmAuditExcludePackages: ['@a/*']\n"
    with tools("4.9.2", {".yarnrc.yml": text}) as given:
        found = [(e.advisory, e.package) for e in YARN.audit_exemptions(given.base)]
    assert found == [("1096727", "*"), ("*", "@a/*")]


@pytest.mark.parametrize("folder", ["test", "..", "/tmp/x", ".", ".git/x"])
def test_a_cache_folder_can_t_hide_the_project_s_files_or_leave_it(tools, folder):
    with tools("4.9.2", {".yarnrc.yml": {"cacheFolder": folder}, "test/a.js": ""}) as given:
        assert layout_of(given.base, "4.9.2").cache == ".yarn/cache"
