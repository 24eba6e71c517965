"""Applying a patch file to a revision, in the store and never on disk."""

import codecs
import os
import re
from itertools import product

from codegenie.errors import CodegenieError
from codegenie.git.patch_text import folders_to_strip
from codegenie.git.store import Store
from codegenie.text import tail

MAX_PATCH_BYTES = 64 * 1024 * 1024
_COLOURED_HEADER = re.compile(rb"(?m)^\x1b\[")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


def apply_patch(store: Store, commit: str, patch: bytes, folder: str) -> str:
    """The id of the tree that results. `folder` is the project's, from the repository's root."""
    if len(patch) > MAX_PATCH_BYTES:
        raise CodegenieError(
            f"The patch is larger than the limit of {MAX_PATCH_BYTES >> 20} MiB.",
            "Commit it, and pass --head.",
        )
    if not patch.strip():
        raise CodegenieError("The patch is empty.", "Pass the output of `git diff`.")
    # `git diff` writes paths from the repository's root; `--relative` and `diff -u` don't.
    # A patch that only adds files applies either way, and then belongs to the project.
    places = [(), (f"--directory={folder}",)] if folder else [()]
    if os.fsencode(folder) not in patch:
        places.reverse()
    complaints = []
    for reading in _readings(patch):
        for strip, place in product(folders_to_strip(reading), places):
            with store.index(commit) as git:
                done = git.attempt(
                    "apply", "--cached", "--whitespace=nowarn", f"-p{strip}", *place, stdin=reading
                )
                if done.ok:
                    return git.line("write-tree")
                complaints.append(done.output)
    if "invalid path" in complaints[0] or "beyond a symbolic link" in complaints[0]:
        raise CodegenieError(
            f"The patch names a path outside the repository's files:\n{tail(complaints[0], 3)}"
        )
    if "failed to read" in complaints[0]:
        raise CodegenieError(f"git lacks a file:\n{tail(complaints[0], 3)}", store.git.remedy)
    raise CodegenieError(
        f"The patch does not apply to {commit[:12]}:\n{tail(complaints[0], 5)}",
        "Pass the revision that it was made from as --base. If an editor has changed its white "
        "space, make it again with `git diff --output=FILE`.",
    )


def _readings(patch: bytes) -> list[bytes]:
    """The patch as it was before an editor, a shell or a mail program saved it."""
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        patch = patch.decode("utf-16", "replace").encode()
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if _COLOURED_HEADER.search(patch):
        patch = _COLOUR.sub(b"", patch)
    converted = patch.count(b"\r\n") == patch.count(b"\n")
    if not patch.endswith(b"\n"):
        patch += b"\r\n" if converted else b"\n"
    if not converted:
        return list(dict.fromkeys([patch, patch.replace(b"\r\n", b"\n")]))
    # Every line ends in CRLF, headers too. The files that it changes may use either ending.
    headers_only = re.sub(rb"(?m)^((?:--- |\+\+\+ |[^-+ \r]).*)\r$", rb"\1", patch)
    return [patch.replace(b"\r\n", b"\n"), headers_only]
