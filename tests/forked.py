"""Running the command line in a fork of a process that has already imported it.

A new Python would spend most of a small test on those imports.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from codegenie.cli.main import main

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "codegenie.ext", "codegenie_node.ext"])
_STREAMS = ("stdin", "stdout", "stderr")


def run_forked(args, env, cwd=None, input=""):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "stdin").write_text(input)
        child = _FORKS.Process(target=_run, args=(args, env, os.path.abspath(cwd or "."), folder))
        child.start()
        child.join()
        stdout, stderr = ((folder / stream).read_text() for stream in _STREAMS[1:])
    return subprocess.CompletedProcess(args, child.exitcode, stdout, stderr)


def _run(args, env, cwd, folder):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    tempfile.tempdir = None
    for number, stream in enumerate(_STREAMS):
        mode = "w" if number else "r"
        with open(folder / stream, mode) as file:
            os.dup2(file.fileno(), number)
        setattr(sys, stream, open(number, mode, buffering=1, closefd=False))  # noqa: SIM115
    sys.argv = ["codegenie", *args]
    main()
