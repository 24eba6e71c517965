"""Real git repositories for tests, and ways to run codegenie on them."""

import io
import json
import os
import re
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

from codegenie.git import open_repository
from forked import run_forked

ROOT = Path(__file__).parent.parent
_AT_START = re.compile("PYTHON|LANG|LC_")


class Repo:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *args):
        identity = ("-c", "user.name=Tests", "-c", "user.email=tests@example.invalid")
        done = subprocess.run(["git", *identity, *args], cwd=self.path, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).strip()

    def write(self, files):
        """Text and bytes are written as they are, dicts as JSON. None deletes the file."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
                continue
            if isinstance(content, dict):
                content = json.dumps(content, indent=2) + "\n"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "change")
        return self.git("rev-parse", "HEAD")

    @contextmanager
    def snapshots(self, base_files, changes):
        """Commit a base and a change to it, and give both snapshots."""
        base, head = self.commit(base_files), self.commit(changes)
        with open_repository(self.path) as repository:
            yield repository.snapshot(base), repository.snapshot(head)


def tarball(files, mode=0o644):
    """An npm package's archive."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size, member.mode = len(text.encode()), mode
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def codegenie(*args, env=None, **options):
    """Run the command line in a process of its own: a fork, unless how Python starts matters."""
    args, whole = list(map(str, args)), os.environ | (env or {})
    if options.keys() <= {"cwd", "input"} and not any(map(_AT_START.match, env or ())):
        return run_forked(args, whole, **options)
    argv = [sys.executable, "-m", "codegenie", *args]
    return subprocess.run(argv, capture_output=True, text=True, env=whole, **options)
