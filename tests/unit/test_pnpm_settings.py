"""What pnpm's settings mean for its version, its lockfiles and its policies."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from codegenie import CodegenieError
from codegenie_node.project.lockfile import LockedPackage
from codegenie_pnpm.manager import PNPM
from codegenie_pnpm.upgrade import PnpmEditor
from codegenie_pnpm.version import PINNED, may_be_11, wanted_version
from unit.memory import snapshot_of

WORKSPACE, LOCK = "pnpm-workspace.yaml", "pnpm-lock.yaml"
EMPTY = "lockfileVersion: '9.0'\nimporters:\n  .: {}\n"
TEN, ELEVEN = ({"packageManager": f"pnpm@{PINNED[major]}"} for major in (10, 11))
TOOLS = """\
---
lockfileVersion: '9.0'
importers:
  .:
    packageManagerDependencies:
      '@pnpm/exe':
        specifier: ^11.0.0
        version: 11.2.0
      pnpm:
        specifier: ^11.0.0
        version: 11.2.0
---
"""
SETUP = "steps:\n  - uses: pnpm/action-setup@v4\n    with:\n      version: 11\n"


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    """The user's folder for pnpm."""
    for name in [name for name in os.environ if name.lower().startswith("pnpm_config_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "pnpm").mkdir()
    return tmp_path / "pnpm"


def project(manifest=(), files=()):
    return snapshot_of({"package.json": dict(manifest), LOCK: EMPTY, **dict(files)})


def tools(manifest=(), files=(), npm=()):
    base, checkout = project(manifest, files), Path(os.devnull)
    return SimpleNamespace(base=base, project=checkout, own_settings={}, npm_connection=dict(npm))


def engine(version):
    return {"devEngines": {"packageManager": [{"name": "pnpm", "version": version}]}}


@pytest.mark.parametrize(
    ("manifest", "files", "version", "open_to_11"),
    [
        ({}, {}, PINNED[10], True),
        (TEN, {WORKSPACE: "allowBuilds: {a: true}"}, PINNED[10], False),
        ({}, {WORKSPACE: "allowBuilds: {a: true}"}, PINNED[11], True),
        ({}, {WORKSPACE: "onlyBuiltDependencies: [a]"}, PINNED[10], False),
        ({}, {".npmrc": "shamefully-hoist=true"}, PINNED[10], False),
        ({"pnpm": {"overrides": {"a": "1"}}}, {}, PINNED[10], False),
        ({"pnpm": {"overrides": {"a": "1"}}}, {".tool-versions": "pnpm 11.1.0"}, PINNED[11], True),
        ({}, {".github/workflows/ci.yml": SETUP}, PINNED[11], True),
        ({}, {LOCK: f"{EMPTY}patchedDependencies:\n  a: {'0' * 64}\n"}, PINNED[11], True),
        ({"engines": {"pnpm": "^9"}}, {}, PINNED[9], False),
        (engine("^11.0.0"), {}, PINNED[11], True),
        (engine("11.4.0+sha512.abc"), {}, "11.4.0", True),
        (engine("^11.0.0"), {LOCK: TOOLS + EMPTY}, "11.2.0", True),
    ],
)
def test_the_version_follows_from_what_the_project_shows(manifest, files, version, open_to_11):
    snapshot = project(manifest, files)
    assert (wanted_version(snapshot), may_be_11(snapshot)) == (version, open_to_11)


def test_pnpm_11_has_no_overrides_in_the_manifest():
    overrides = {"pnpm": {"overrides": {"a": "1"}}, "resolutions": {"b": "1"}}
    for version, count in ((TEN, 2), (ELEVEN, 0)):
        snapshot = project(version | overrides)
        assert len(list(PnpmEditor().forced(snapshot))) == count
        assert len(PNPM.mismatches(snapshot, PNPM.read_lockfile(snapshot))) == count


@pytest.mark.parametrize(
    ("key", "patched"), [("a", True), ("a@1.2.0", True), ("a@^1", True), ("a@2", False)]
)
def test_a_patch_is_known_by_its_key_and_not_by_its_file_s_name(key, patched):
    snapshot = project(files={WORKSPACE: {"patchedDependencies": {key: "mend.diff"}}})
    package = LockedPackage(name="a", version="1.2.0")
    assert PnpmEditor().patch_of(snapshot, None, package) == ("mend.diff" if patched else None)


MEMBER = """\
lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      b: {specifier: 'workspace:*', version: 'link:../b'}
      c: {specifier: 'file:c', version: 'file:c'}
packages:
  c@file:c: {resolution: {directory: c, type: directory}}
snapshots:
  c@file:c: {}
"""
MEMBERS = {
    "p/a/package.json": {"dependencies": {"b": "workspace:*", "c": "file:c"}},
    "p/a/pnpm-lock.yaml": MEMBER,
    "p/b/package.json": {"name": "b", "dependencies": {"unlocked": "1"}},
}


def test_a_workspace_s_own_lockfile_counts_only_where_pnpm_reads_it():
    shared = MEMBERS | {WORKSPACE: "packages: [p/*]\n"}
    assert PNPM.lockfile_paths(project(files=shared)) == [LOCK]
    apart = project(files=shared | {".npmrc": "shared-workspace-lockfile=false"})
    assert PNPM.lockfile_paths(apart) == [LOCK, f"p/a/{LOCK}"]


def test_each_lockfile_answers_for_its_own_workspace_with_paths_from_the_root():
    settings = {"packages": ["p/*"], "sharedWorkspaceLockfile": False}
    snapshot = project(files=MEMBERS | {WORKSPACE: settings})
    root, member = (PNPM.parse_lockfile(snapshot, p) for p in PNPM.lockfile_paths(snapshot))
    assert [member.packages[e.target].resolved for e in member.importers["p/a"]] == ["p/b", "p/a/c"]
    assert PNPM.mismatches(snapshot, member) == []
    assert [finding.path for finding in PNPM.mismatches(snapshot, root)] == ["p/b/package.json"]


@pytest.mark.parametrize(
    ("manifest", "files", "minutes", "place"),
    [
        (ELEVEN, {}, 1440, "by default"),
        (ELEVEN, {".npmrc": "minimum-release-age=5"}, 1440, "by default"),
        (ELEVEN, {WORKSPACE: "minimumReleaseAge: 0"}, 0, WORKSPACE),
        (TEN, {".npmrc": "minimum-release-age=5"}, 5, ".npmrc"),
        (TEN, {".npmrc": "minimum-release-age=5", WORKSPACE: "minimumReleaseAge: 7"}, 7, WORKSPACE),
    ],
)
def test_the_release_age_is_that_which_the_project_s_pnpm_reads(manifest, files, minutes, place):
    age = PNPM.release_age(tools(manifest, files))
    assert age.seconds == minutes * 60
    assert age.setting.endswith(place)


def test_the_user_s_own_release_age_counts(config, monkeypatch):
    assert PNPM.release_age(tools(TEN)) is None
    (config / "config.yaml").write_text("minimumReleaseAge: 10\n")
    assert PNPM.release_age(tools(ELEVEN)).seconds == 600
    monkeypatch.setenv("PNPM_CONFIG_MINIMUM_RELEASE_AGE", "soon")
    with pytest.raises(CodegenieError, match="is soon, which is no number"):
        PNPM.release_age(tools(ELEVEN))


def test_names_patterns_and_versions_are_exempt_from_the_release_age():
    settings = {"minimumReleaseAgeExclude": ["a", "@s/*", "@t/b@1.0.0 || 2.0.0"]}
    exempts = PNPM.release_age(tools(ELEVEN, {WORKSPACE: json.dumps(settings)})).exempts
    names = ["a", "ab", "@s/c", "@t/b"]
    assert [name for name in names if exempts(name, "2.0.0")] == ["a", "@s/c", "@t/b"]
    assert not exempts("@t/b", "3.0.0")


AUDIT = {"auditConfig": {"ignoreGhsas": ["GHSA-a", "*"], "ignoreCves": ["CVE-1"]}}


@pytest.mark.parametrize(
    ("manifest", "settings", "ids", "setting"),
    [
        ({"pnpm": AUDIT}, {}, ["GHSA-a", "CVE-1"], "auditConfig.ignoreGhsas in package.json"),
        (TEN, AUDIT, ["GHSA-a", "CVE-1"], f"auditConfig.ignoreGhsas in {WORKSPACE}"),
        (ELEVEN, AUDIT, ["GHSA-a"], f"auditConfig.ignoreGhsas in {WORKSPACE}"),
        ({}, AUDIT | {"audit": {"ignore": ["GHSA-b"]}}, ["GHSA-b"], f"audit.ignore in {WORKSPACE}"),
        (ELEVEN | {"pnpm": AUDIT}, {}, [], None),
    ],
)
def test_only_the_ignores_that_pnpm_audit_obeys_are_exempt(manifest, settings, ids, setting):
    found = list(PNPM.audit_exemptions(project(manifest, {WORKSPACE: settings})))
    assert [exemption.advisory for exemption in found] == ids
    assert next((exemption.setting for exemption in found), None) == setting


ONE, TWO = "https://one.invalid/", "https://two.invalid/"


@pytest.mark.parametrize(
    "settings",
    [
        {"registry": ONE, "registries": {"@s": TWO}},
        {"registries": {"default": ONE, "@s": "${UNSET_HERE:-https://two.invalid/}"}},
        {"registries": {ONE: {"scopes": ["@"]}, TWO: {"scopes": ["@s"], "serverType": "npm"}}},
    ],
)
def test_registries_in_yaml_become_npm_settings_that_beat_npm_s_own(config, settings):
    npm, expected = {"@s:registry": [ONE]}, {"registry": [ONE], "@s:registry": [TWO]}
    assert PNPM.connection(tools(files={WORKSPACE: settings}, npm=npm)) == expected
    (config / "config.yaml").write_text(json.dumps(settings))
    assert PNPM.connection(tools(npm=npm)) == expected


def test_a_login_routes_a_scope_that_nothing_declares_and_a_variable_any(config, monkeypatch):
    auth = {TWO: {"@s": {"authToken": "secret"}}}
    (config / "config.yaml").write_text(json.dumps({"_auth": auth}))
    found = PNPM.connection(tools())
    assert (found["@s:registry"], found["//two.invalid/:_authToken"]) == ([TWO], ["secret"])
    declared = tools(npm={"@s:registry": [ONE]})
    assert PNPM.connection(declared)["@s:registry"] == [ONE]
    monkeypatch.setenv("pnpm_config__auth", json.dumps(auth))
    assert PNPM.connection(declared)["@s:registry"] == [TWO]


def test_rc_gives_way_to_npm_s_settings_and_auth_ini_does_not(config):
    (config / "rc").write_text(f"registry={ONE}\n@s:registry={TWO}\n")
    (config / "auth.ini").write_text("//two.invalid/:_authToken=new\n")
    npm = {"registry": [TWO], "//two.invalid/:_authToken": ["old"]}
    expected = {"registry": [TWO], "@s:registry": [TWO], "//two.invalid/:_authToken": ["new"]}
    assert PNPM.connection(tools(npm=npm)) == expected


@pytest.mark.parametrize(
    "settings",
    [
        {"registry": "${UNSET_HERE}"},
        {"registries": ["@s"]},
        {"registries": {"s": ONE}},
        {"registries": {"@s": "one.invalid"}},
        {"registries": {ONE: {"scopes": "@s"}}},
    ],
)
def test_a_registry_that_cannot_be_understood_is_refused(settings):
    with pytest.raises(CodegenieError, match=f"in {WORKSPACE}"):
        PNPM.connection(tools(files={WORKSPACE: settings}))


def test_nothing_is_looked_up_for_a_project_that_uses_a_named_registry():
    snapshot = project(files={LOCK: EMPTY + "packages:\n  'a@work:1.0.0': {}\n"})
    with pytest.raises(CodegenieError, match="named registry"):
        PnpmEditor().require_support(PNPM.read_lockfile(snapshot))
