import os
import shutil
import subprocess
import sys

import pytest

from codegenie.errors import CodegenieError
from codegenie.exec import JAIL_NAMES, probe_jails, select_jail

CHOOSE = """
from codegenie.errors import CodegenieError
from codegenie.exec import select_jail
for name in {names}:
    try:
        print("chose", select_jail(name).name)
    except CodegenieError as error:
        print(error)
"""
# These limits belong to the new user namespace, and end with it.
BLOCK_NAMESPACES = """
from codegenie.exec.launcher.private_root import NEWNS, unshare_as_same_user
import os
unshare_as_same_user(NEWNS)
for kind in ("user", "mnt"):
    with open(f"/proc/sys/user/max_{kind}_namespaces", "w") as limit:
        limit.write("0")
if os.fork():
    os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.fixture
def _namespaces():
    probe = next(probe for probe in probe_jails() if probe.name == "unshare")
    if not probe.works:
        pytest.skip(f"the unshare jail does not run here: {probe.problem}")


def choose(names, before="", **env):
    command = [sys.executable, "-c", before + CHOOSE.format(names=names)]
    return subprocess.check_output(command, env=os.environ | env, text=True)


def test_every_jail_is_probed_and_one_that_fails_says_why():
    probes = probe_jails()
    assert tuple(probe.name for probe in probes) == JAIL_NAMES
    assert all(probe.works != bool(probe.problem) for probe in probes)
    assert [probe.name for probe in probes if not probe.full] == ["files", "none"]


def test_the_unconfined_jail_always_runs_and_says_what_it_is():
    assert "unconfined" in select_jail("none").weakness


def test_an_unknown_name_lists_the_real_ones():
    with pytest.raises(CodegenieError, match="bubblewrap, unshare, sandbox-exec, files, none"):
        select_jail("docker")


@pytest.mark.usefixtures("_namespaces")
def test_without_bubblewrap_unshare_is_chosen(tmp_path):
    said = choose([None, "bubblewrap"], PATH=str(tmp_path))
    assert said.startswith("chose unshare\nThe bubblewrap jail does not run here.")
    assert "Install the `bubblewrap` package" in said
    assert "Or leave out `--jail`, to use unshare." in said


@pytest.mark.usefixtures("_namespaces")
def test_a_bubblewrap_that_is_installed_but_fails_is_passed_over(tmp_path):
    (tmp_path / "bwrap").symlink_to(shutil.which("false"))
    assert choose([None], PATH=str(tmp_path)) == "chose unshare\n"


@pytest.mark.usefixtures("_namespaces")
def test_where_namespaces_are_blocked_a_weaker_jail_is_offered_not_chosen():
    refusal, chosen = choose([None, "none"], BLOCK_NAMESPACES).split("chose ")
    assert refusal.startswith("No full jail runs here.")
    assert "sudo sysctl -w user.max_user_namespaces=" in refusal
    assert "--jail files" in refusal
    assert "--jail none" in refusal
    assert chosen == "none\n"
