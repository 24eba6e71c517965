"""Which npm, which lockfile and which release age a project gets."""

import json
from types import SimpleNamespace

import pytest

from codegenie import CodegenieError
from codegenie.git.folder import FolderSnapshot
from codegenie_npm import versions
from codegenie_npm.manager import NPM
from codegenie_npm.versions import LOCKFILE, NPM_10, NPM_12, SHRINKWRAP

LOCKED = json.dumps({"lockfileVersion": 3, "packages": {}})
DAY_S = 86_400


@pytest.fixture
def project(tmp_path):
    def write(manifest, files=None):
        for path, text in {"package.json": json.dumps(manifest), **(files or {})}.items():
            (tmp_path / path).write_text(text)
        return FolderSnapshot(tmp_path)

    return write


def engines(version):
    return {"devEngines": {"packageManager": [{"name": "npm", "version": version}]}}


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        ({}, "11.5.0"),
        ({"packageManager": "npm@10.8.2+sha512.abc"} | engines("^10"), "10.8.2"),
        ({"packageManager": "npm@12.0.0-pre.1"}, "12.0.0-pre.1"),
        ({"packageManager": "npm@latest"}, "11.5.0"),
        ({"packageManager": "pnpm@10.1.0"}, "11.5.0"),
        (engines(">=10"), "11.5.0"),
        (engines("^10"), NPM_10),
        (engines(">=12"), NPM_12),
        (engines("~11.6.1"), "11.6.1"),
    ],
)
def test_the_users_npm_runs_unless_the_project_asks_for_another(project, manifest, expected):
    assert versions.version_for(project(manifest), "11.5.0") == expected


@pytest.mark.parametrize(
    ("own", "manifest", "expected"),
    [
        ("11.5.0", {}, [SHRINKWRAP, LOCKFILE]),
        ("12.1.0", {}, [LOCKFILE, SHRINKWRAP]),
        ("11.5.0", engines(">=10"), [SHRINKWRAP, LOCKFILE]),
        ("11.5.0", {"packageManager": "npm@12.2.3"}, [LOCKFILE]),
        ("12.1.0", {"packageManager": "npm@10.9.2"}, [SHRINKWRAP]),
    ],
)
def test_the_lockfile_that_npm_reads_comes_first(project, monkeypatch, own, manifest, expected):
    monkeypatch.setattr(versions, "_own_version", lambda _: own)
    assert NPM.lockfile_paths(project(manifest, {LOCKFILE: LOCKED, SHRINKWRAP: LOCKED})) == expected


def test_a_shrinkwrap_alone_locks_nothing_under_npm_12(project):
    with pytest.raises(CodegenieError, match=r"ignore .*npm-shrinkwrap\.json"):
        NPM.read_lockfile(project({"packageManager": "npm@12.2.3"}, {SHRINKWRAP: LOCKED}))


def test_a_lockfile_without_packages_lacks_each_dependency(project):
    snapshot = project({"dependencies": {"a": "^1"}}, {LOCKFILE: LOCKED})
    [found] = NPM.mismatches(snapshot, NPM.read_lockfile(snapshot))
    assert "a@^1, which is not locked" in found.message


def release_age(snapshot, own=None):
    return NPM.release_age(SimpleNamespace(base=snapshot, own_settings=own or {}))


def test_the_bases_release_age_wins_over_the_users_and_has_its_exceptions(project):
    text = "min-release-age=7\nmin-release-age-exclude[]=@mine/*,b\nmin-release-age-exclude[]=!c\n"
    rule = release_age(project({}, {".npmrc": text}), {"before": ["2020-01-01"]})
    assert (rule.seconds, rule.setting) == (7 * DAY_S, "min-release-age in .npmrc")
    assert [n for n in ("@mine/a", "@other/a", "b", "d") if rule.exempts(n, "1")] == [
        "@mine/a",
        "b",
    ]


def test_a_date_wins_over_an_age_beside_it_and_a_variable_over_both(project, monkeypatch):
    snapshot = project({}, {".npmrc": "min-release-age=1\nbefore=2020-01-01T00:00:00Z\n"})
    assert release_age(snapshot).seconds > 1000 * DAY_S
    monkeypatch.setenv("npm_config_min_release_age", "0")
    assert release_age(snapshot) is None


def test_a_release_age_that_is_no_number_is_an_error(project):
    with pytest.raises(CodegenieError, match="min-release-age in your npm settings"):
        release_age(project({}), {"min-release-age": ["a week"]})
