from pathlib import Path

import pytest

from codegenie.errors import CodegenieError
from codegenie.exec import Job
from codegenie.exec.view import SYSTEM, view_of


@pytest.fixture
def root(tmp_path):
    (tmp_path / "tree").mkdir()
    return tmp_path / "tree"


@pytest.mark.parametrize(
    "secret",
    [
        *("/etc/shadow", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "/etc/gitconfig"),
        *("/etc/ssl/private", "/etc/pki/tls/private", "/etc/environment", "/usr/src/app/.env"),
        *("/run/docker.sock", "/run/secrets", "/root", "/home", "/usr/home", "/var/lib/jenkins"),
    ],
)
def test_the_system_folders_hold_no_usual_place_for_secrets(secret):
    assert not [path for path in SYSTEM if Path(secret).is_relative_to(path)]


def test_a_home_inside_a_system_folder_is_cut_out_of_it(tmp_path, monkeypatch):
    system = tmp_path / "share"
    for folder in ("fonts", "ci/tools", "ci/home/.ssh", "ci/home/tree"):
        (system / folder).mkdir(parents=True)
    (system / "shortcut").symlink_to("ci/home")
    monkeypatch.setenv("HOME", str(system / "shortcut"))
    view = view_of(Job(argv=["cp"], root=system / "ci/home/tree"), [str(system)])
    assert view.readable == (str(system / "ci/tools"), str(system / "fonts"))
    assert view.writable == (str(system / "ci/home/tree"),)


def test_a_home_that_holds_the_system_folders_does_not_hide_them(root, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    view = view_of(Job(argv=["cp"], root=root), [str(tmp_path / "bin")])
    assert view.readable == (str(tmp_path / "bin"),)


def test_each_link_on_the_way_to_a_path_is_kept(root, tmp_path):
    (tmp_path / "v20/bin").mkdir(parents=True)
    (tmp_path / "default").symlink_to("tree/../v20")
    (tmp_path / "shell").symlink_to(tmp_path / "default")
    view = view_of(Job(argv=["cp"], root=root, readable=[tmp_path / "shell/bin"]), [])
    assert view.readable == (str(tmp_path / "v20/bin"),)
    assert view.links == {
        str(tmp_path / "shell"): str(tmp_path / "default"),
        str(tmp_path / "default"): "tree/../v20",
    }


@pytest.mark.parametrize("kind", ["readable", "writable"])
def test_a_link_planted_in_the_tree_grants_nothing(root, tmp_path, kind):
    (tmp_path / "private").mkdir()
    (root / "node_modules").symlink_to(tmp_path / "private")
    with pytest.raises(CodegenieError, match="leads out of the tree"):
        view_of(Job(argv=["cp"], root=root, **{kind: [root / "node_modules"]}), [])


def test_a_folder_that_only_starts_like_the_tree_is_not_inside_it(root, tmp_path):
    (tmp_path / "tree2").mkdir()
    view = view_of(Job(argv=["cp"], root=root, readable=[tmp_path / "tree2", root]), [])
    assert view.readable == (str(tmp_path / "tree2"),)
