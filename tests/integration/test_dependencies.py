"""How trees get their dependencies: through an overlay, or as a copy, with the same verdicts."""

import os
from contextlib import ExitStack

import pytest

from codegenie.exec import probe_jails, select_jail
from codegenie.exec.overlays import mount_overlays, overlays_work
from codegenie.gate.health import diagnose
from projects import gate, locked, signal

MANIFEST = {
    "name": "app",
    "dependencies": {"ms": "2.1.3"},
    "scripts": {"build": "sh build.sh", "test": "node --test"},
}
TEST = 'require("node:test")("works", () => { %s });\n'
STARTING_OVER = "Starting over at the head, with a copy of the dependencies"


@pytest.fixture
def app(repo):
    files = {"build.sh": "", "test/a.test.js": TEST % 'require("ms")'}
    repo.commit(locked({"package.json": MANIFEST}) | files)
    return repo


@pytest.fixture
def overlays(tmp_path):
    if not select_jail().has_overlays or not overlays_work(tmp_path):
        pytest.skip("this machine has no overlays")


@pytest.mark.parametrize("overlay", ["true", "false"])
def test_what_a_patch_writes_to_node_modules_is_gone_in_the_next_run(app, overlay):
    spoil = """
        echo 'throw 1' >> node_modules/ms/index.js && rm node_modules/ms/package.json &&
        touch node_modules/planted
    """
    setting = f"install.overlay={overlay}"
    assert gate(app.write({"build.sh": spoil}), setting, only=["build"]).verdict == "pass"
    intact = "test -f node_modules/ms/package.json && ! test -e node_modules/planted"
    assert gate(app.write({"build.sh": intact}), setting).verdict == "pass"


@pytest.mark.parametrize("overlay", ["true", "false"])
@pytest.mark.parametrize(
    "plant",
    [
        "mkdir node_modules/chai && touch node_modules/chai/index.js",
        "mkdir -p lib/node_modules/chai && touch lib/node_modules/chai/index.js",
    ],
)
def test_what_a_script_writes_among_the_dependencies_is_noticed(app, overlay, plant):
    result = gate(app.write({"build.sh": plant}), f"install.overlay={overlay}")
    assert [finding.rule for finding in signal(result, "tests").findings] == [
        "test-runner-tampered"
    ]


@pytest.mark.parametrize("jail", ["bubblewrap", "unshare"])
def test_scripts_work_on_an_overlay_and_hold_no_handle_on_it(app, overlays, jail):
    if not next(probe.works for probe in probe_jails() if probe.name == jail):
        pytest.skip(f"the {jail} jail does not run here")
    script = """
        grep -q '/node_modules overlay' /proc/mounts &&
        ! ls -l /proc/[0-9]*/fd/ | grep -E ' -> (/$|mnt:|user:)'
    """
    before = len(os.listdir("/proc/self/fd"))
    assert gate(app.write({"build.sh": script}), jail=jail).verdict == "pass"
    assert len(os.listdir("/proc/self/fd")) == before


MOVE = 'fs.renameSync("node_modules/ms", "node_modules/moved"); '
MOVE += 'fs.renameSync("node_modules/moved", "node_modules/ms")'


@pytest.mark.parametrize(
    "change",
    [
        {"build.sh": f"mkdir once && node -e '{MOVE}'"},
        {"build.sh": "ln node_modules/ms/index.js linked.js"},
        {"build.sh": "cp -a node_modules kept && rm -r node_modules && mv kept node_modules"},
        {
            "build.sh": "touch built",
            "test/b.test.js": TEST % f'const fs = require("fs"); fs.rmSync("built"); {MOVE}',
            "test/a.test.js": TEST % "",
        },
    ],
)
def test_what_only_a_real_folder_allows_is_done_again_in_a_fresh_copy(app, overlays, change):
    said = []
    result = gate(app.write(change), only=["tests"], progress=said.append)
    assert (result.verdict, said.count(STARTING_OVER)) == ("pass", 1)


def test_a_failure_that_names_such_an_error_still_fails(app):
    app.write({"build.sh": "echo EXDEV; exit 1"})
    assert signal(gate(app), "build").status == "failed"


def test_a_cache_folder_may_have_any_name(app, overlays, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / "a, b=c"))
    app.write({"build.sh": "grep -q '/node_modules overlay' /proc/mounts"})
    assert gate(app).verdict == "pass"


def test_where_the_kernel_refuses_an_overlay_there_is_none(tmp_path):
    with ExitStack() as stack:
        assert mount_overlays({tmp_path: tmp_path / "missing"}, tmp_path / "w", stack) is None


def test_doctor_tells_where_runs_must_copy(overlays, monkeypatch):
    def summary():
        return next(one.summary for one in diagnose(None) if one.name == "jail")

    assert "overlay" not in summary()
    monkeypatch.setattr("codegenie.exec.overlays.mount_overlays", lambda *_: None)
    assert "No overlay can be mounted" in summary()
