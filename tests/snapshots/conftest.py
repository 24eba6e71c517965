"""After a deliberate change of output: `pytest tests/snapshots --snapshot-update`."""

import pytest

from upgrades import new_world

pytest.register_assert_rewrite("snapshot_support")

from snapshot_support import Cli  # noqa: E402


@pytest.fixture
def isolated(tmp_path, monkeypatch):
    """Each test has its own cache and state, since reports say what was reused."""
    folder = tmp_path.resolve()
    fixed = {
        "CODEGENIE_CACHE_DIR": str(folder / "cache"),
        "XDG_STATE_HOME": str(folder / "state"),
        "CODEGENIE_CORES": "1",  # work on a spare core shows no progress
        "GIT_AUTHOR_DATE": "2024-01-01T00:00:00Z",
        "GIT_COMMITTER_DATE": "2024-01-01T00:00:00Z",
        "TERM": "xterm",
        "COLUMNS": "100",
        "PYTHONUTF8": "1",
        "TZ": "UTC",
    }
    for name, value in fixed.items():
        monkeypatch.setenv(name, value)
    return folder


@pytest.fixture
def world(isolated):
    with new_world(isolated) as world:
        yield world


@pytest.fixture
def cli(world, snapshot):
    return Cli(world.folder, snapshot)
