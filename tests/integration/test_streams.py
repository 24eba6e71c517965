"""Trouble with a stream, the disk or memory is never taken for a verdict."""

import errno
import os
import subprocess
import sys

import pytest

from codegenie.cli.failures import explain

COMMAND = [sys.executable, "-m", "codegenie"]


@pytest.mark.parametrize(("flag", "exit_code"), [("--version", 0), ("--no-such-flag", 2)])
def test_a_reader_that_has_left_does_not_change_the_exit_code(flag, exit_code):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        assert subprocess.run([*COMMAND, flag], stdout=pipe, stderr=pipe).returncode == exit_code


@pytest.mark.skipif(sys.platform != "linux", reason="it writes to /dev/full")
@pytest.mark.parametrize(
    ("line", "exit_code", "said"),
    [
        ("--version >&-", 2, "Can't write the result"),
        ("--version >/dev/full", 2, "No space left"),
        ("--version 2>&- <&-", 0, ""),
        ("--no-such-flag 2>/dev/full", 2, ""),
        ("hook <&- >&-", 1, "Can't write the result"),
    ],
)
def test_a_lost_result_is_an_error_and_lost_progress_is_not(line, exit_code, said):
    done = subprocess.run(["sh", "-c", f'"$@" {line}', "sh", *COMMAND], capture_output=True)
    assert (done.returncode, said.encode() in done.stderr) == (exit_code, True)
    assert b"Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (MemoryError(), "ran out of memory"),
        (OSError(errno.ENOSPC, "", "/data/x"), "disk is full, so codegenie can't write to /data."),
        (OSError(errno.EDQUOT, ""), "quota is used up"),
        (OSError(errno.EROFS, "", "/data/x"), "read-only, so codegenie can't write to /data."),
    ],
)
def test_a_shortage_is_named_with_its_remedy(error, said):
    cause, remedy = explain(error).split("\n")
    assert (said in cause, "bug" in cause + remedy) == (True, False)
