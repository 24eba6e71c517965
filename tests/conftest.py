import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from codegenie.exec import probe_jails
from support import ROOT, Repo

NEW_NODE = ROOT / ".tools/node24/bin"
"""For the package managers that need it. `scripts/setup test` installs it."""

pytest.register_assert_rewrite("managed")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell ignores SIGINT in background jobs. Children would inherit that, and never be interrupted.
signal.signal(signal.SIGINT, signal.default_int_handler)


def _jail():
    return next(probe for probe in probe_jails() if probe.works)


def pytest_collection_modifyitems(items):
    lines = (ROOT / "tests/exhaustive.txt").read_text().splitlines()
    repeats = [] if os.environ.get("ALL_TESTS") else [line for line in lines if line[0] != "#"]
    for item in items:
        if any(part in item.name for part in repeats):
            item.add_marker(pytest.mark.skip(reason="`make test-all` runs it"))
        if item.path.relative_to(ROOT / "tests").parts[0] not in ("unit", "fence"):
            item.add_marker(pytest.mark.slow)


def pytest_terminal_summary(terminalreporter):
    weaker = "" if _jail().full else ", which is weaker: no full jail runs on this machine"
    terminalreporter.write_line(f"The gate's tests used the {_jail().name} jail{weaker}.")


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """One cache for the whole run, so that tests share installs, and none of the user's state."""
    base = tmp_path_factory.getbasetemp()
    common = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CODEGENIE_CACHE_DIR", str(common / "cache"))
        patch.setenv("TEST_LOCKFILES", str(common / "lockfiles"))
        patch.setenv("XDG_STATE_HOME", str(common / "state"))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("CODEGENIE_JAIL", _jail().name if not _jail().full else "")
        if not os.environ.get("ALL_TESTS"):  # the workers already fill the cores
            patch.setenv("CODEGENIE_CORES", os.environ.get("CODEGENIE_CORES", "1"))
        if (NEW_NODE / "node").exists():
            patch.setenv("CODEGENIE_TEST_NODE", str(NEW_NODE))
        for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "NO_COLOR"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture(scope="session")
def shared() -> Path:
    """Data sets that are kept beside the checkout, not in it."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the data sets in ../shared are not here")
    return folder
