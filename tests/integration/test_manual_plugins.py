"""The manual's plugins work as printed, installed with pip from outside the repository."""

import json
import os
import re
import subprocess
import sys

import osv
from projects import javascript_project
from support import ROOT, codegenie

GUIDE = "guides/write-a-signal.md"


def block(page, language):
    return re.search(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text())[1]


def installed(folder, source):
    """The environment in which the guide's package, with this source, is installed."""
    package, site = folder / "no-todo", folder / "site"
    package.mkdir()
    (package / "pyproject.toml").write_text(block(GUIDE, "toml"))
    (package / "no_todo.py").write_text(source)
    flags = ["--no-build-isolation", "--no-index", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, package], check=True)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))}


def test_the_guides_signal_has_one_import_and_blames_a_patch_for_what_it_adds(repo, tmp_path):
    source = block(GUIDE, "python")
    assert len(re.findall(r"\bimport\b", source)) == 1
    repo.commit(javascript_project() | {"notes.txt": "TODO old\n"})
    repo.write({"notes.txt": "TODO old\nTODO new\n"})
    done = codegenie("verify", repo.path, env=installed(tmp_path, source))
    assert done.returncode == 1, done.stderr
    assert re.findall(r"notes.txt:(\d)  todo", done.stdout) == ["2"]


def test_the_example_of_a_language_is_scanned_and_gated(repo, tmp_path):
    record = osv.record("PYSEC-1", "post", "1.0.post2")
    record["affected"][0]["package"]["ecosystem"] = "PyPI"
    record["affected"][0]["ranges"][0]["type"] = "ECOSYSTEM"
    advisories = osv.write_zip(tmp_path / "all.zip", record)
    repo.commit({"requirements.txt": "post==1.1\n"})
    repo.write({"requirements.txt": "post==1.0\nother==2\n"})
    env = installed(tmp_path, block("reference/extending.md", "python"))
    done = codegenie("scan", repo.path, "--format=json", f"--advisories={advisories}", env=env)
    assert [found["advisory"] for found in json.loads(done.stdout)["findings"]] == ["PYSEC-1"]
    done = codegenie("verify", repo.path, f"--advisories={advisories}", env=env)
    assert (done.returncode, "FAIL: pypi_delta failed" in done.stdout) == (1, True)
