"""The programs that codegenie may start, and how each is found."""

import os
import shutil
import sys
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.text import one_line

ALLOWED_BINARIES: frozenset[str] = frozenset(
    {"git", "node", "npm", "cp", "./node_modules/.bin/tsc", "python", "bwrap", "sandbox-exec"}
    | {"bun", "docker", "podman", "buildah", "./service"}
)
"""Each entry has a record in docs/decisions."""


class BinaryNotAllowed(CodegenieError):
    """The program is not in ALLOWED_BINARIES, so it was not started."""


class BinaryNotFound(CodegenieError):
    """The program is allowed, but it is not installed."""


def locate(name: str, search_path: str, tree: Path | None = None) -> str:
    """The absolute path of an allowed program.

    An entry with a slash is the project's own code, and is found only in a jailed job's `tree`.
    """
    if name not in ALLOWED_BINARIES:
        raise BinaryNotAllowed(
            f"`{one_line(name)}` was not started: it is not in ALLOWED_BINARIES.",
            f"codegenie starts only {', '.join(sorted(ALLOWED_BINARIES))}.",
        )
    if name == "python":
        return sys.executable
    if "/" in name:
        if tree is None:
            raise BinaryNotAllowed(f"`{name}` is the project's code, so it runs only in a jail.")
        if found := shutil.which(tree / name):
            return str(found)
        raise BinaryNotFound(
            f"`{name}` is missing or not executable.", "Add its package to the project."
        )
    # A relative entry would find a program of that name in the repository under test.
    folders = [folder for folder in search_path.split(os.pathsep) if os.path.isabs(folder)]
    if program := shutil.which(name, path=os.pathsep.join(folders)):
        return program
    raise BinaryNotFound(
        f"`{name}` was not found on PATH.", f"Install {name}, or add its folder to PATH."
    )
