"""No signal that has been registered drops out of a verdict."""

import os

import pytest

from support import codegenie

IMPORTS = "from codegenie import Plugin, TrustSignal, register_signal_kind\n"
PLUGIN = IMPORTS + 'plugin = Plugin(scope="vulnerability-remediation--toy--*", detect=bool)\n'
PLUGIN += 'register_signal_kind("proof", proof=True)(lambda context: TrustSignal(True))\n'
ELSEWHERE = IMPORTS + 'plugin = Plugin(scope="vulnerability-remediation--other--*")\n'
VETO = IMPORTS + '@register_signal_kind("veto")\ndef veto(context): return TrustSignal(False)\n'
LATE = """
@register_signal_kind("importer")
def importer(context):
    import checks
    return TrustSignal(True)
"""
CASES = {
    "in no plugin's package": ({"toy/z.py": PLUGIN + "import checks"}, 1, "FAIL: veto failed"),
    "between two plugins": (
        {"toy/z.py": PLUGIN + "import toy.checks", "toy/checks.py": VETO},
        1,
        "FAIL: veto failed",
    ),
    "registered late": ({"toy/z.py": PLUGIN + LATE}, 2, "veto did not run"),
    "without a name": ({"toy/z.py": PLUGIN + VETO.replace('("veto")', "")}, 2, "needs a name"),
    "exits when imported": ({"toy/z.py": "raise SystemExit(0)"}, 2, "can't be loaded"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_signal_runs_or_the_gate_says_why_not(repo, tmp_path, case):
    files, code, said = CASES[case]
    site = tmp_path / "site"
    common = {
        "toy-1.dist-info/METADATA": "Name: toy\nVersion: 1\n",
        "toy-1.dist-info/entry_points.txt": "[codegenie.plugins]\na=toy.a:plugin\nz=toy.z:plugin",
        "toy/a.py": ELSEWHERE,
        "checks.py": VETO,
    }
    for path, text in (common | files).items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text(text)
    repo.commit({"notes.txt": "old\n"})
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    done = codegenie("verify", repo.write({"notes.txt": "new\n"}).path, env={"PYTHONPATH": path})
    assert (done.returncode, said in done.stdout + done.stderr) == (code, True), done.stderr
