import pytest

from codegenie.exec import BinaryNotAllowed, BinaryNotFound, run
from codegenie.exec.allowed import locate


@pytest.mark.parametrize("name", ["sh", "curl", "/usr/bin/git", "./git", "GIT", "git ", ""])
def test_only_an_exact_entry_is_allowed(name):
    with pytest.raises(BinaryNotAllowed, match="not in ALLOWED_BINARIES"):
        run([name])


def test_the_projects_compiler_never_runs_on_the_host(tmp_path):
    with pytest.raises(BinaryNotAllowed, match="only in a jail"):
        run(["./node_modules/.bin/tsc"], cwd=tmp_path)


@pytest.mark.parametrize("path", ["", ".", ":", "/absent:", "./"])
def test_a_program_in_the_current_folder_is_not_found(tmp_path, monkeypatch, path):
    (tmp_path / "git").touch(mode=0o755)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BinaryNotFound, match="`git` was not found"):
        locate("git", path)
    assert locate("git", f"{path}:{tmp_path}") == str(tmp_path / "git")
