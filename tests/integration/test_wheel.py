"""The wheel works away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

from support import ROOT, Repo


def test_the_installed_wheel_rejects_the_bad_example_and_passes_its_repair(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True, capture_output=True)
    # The dependencies are borrowed. Their folder comes last, and its own .pth files are not read.
    site = next(tmp_path.glob("venv/lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    example = shutil.copytree(ROOT / "examples/site-config", tmp_path / "example")
    Repo(example / "project").commit()
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def verify(patch):
        flags = ["--patch", f"../patches/{patch}.patch", "--set", "typecheck.timeout_s=300"]
        command = [python.with_name("codegenie"), "verify", *flags]
        return subprocess.run(
            command, cwd=example / "project", env=env, capture_output=True
        ).returncode

    assert (verify("invented-method"), verify("repaired")) == (1, 0)
    assert (site / "codegenie/py.typed").exists()
    page = "codegenie/report/page"
    assert {file.name for file in (ROOT / "src" / page).glob("*.*")} <= set(os.listdir(site / page))
