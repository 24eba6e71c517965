"""The projects that the stored files belong to."""

import gzip
import io
import subprocess
from contextlib import contextmanager
from unittest import mock

import upgrades
from released.pins import HERE
from support import Repo, tarball

PATIENT = ("--set", "typecheck.timeout_s=300")
OLD_CALL = 'require("greeter")()'
HEAD_ERRORS = {
    "src/index.ts": 'export const old: number = "old";\n'
    "export const invented = [1].frobnicate();\n",
    "src/more.ts": "export const café: string = 1;\n",
}


def restore(folder, name):
    """A repository with the very commits that the release saw and wrote."""
    repo = Repo(folder)
    stream = (HERE / "stored" / name).read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, check=True)
    repo.git("reset", "--quiet", "--hard")
    return repo


def _timeless(files):
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=0, mtime=0) as archive:
        archive.write(gzip.decompress(tarball(files)))
    return buffer.getvalue()


@contextmanager
def registry(folder):
    """Its archives have the same hashes every time, so stored lockfiles fit them."""
    with upgrades.new_world(folder) as world, mock.patch.object(upgrades, "tarball", _timeless):
        world.publish_all("easy@1.0.0", "easy@1.0.1", "greeter@1.0.0", "quiet@1.0.0")
        world.publish("greeter@2.0.0", code="exports.greet = () => {};\n")
        world.advise("easy", "1.0.1", aliases=["CVE-2024-0001"])
        world.advise("greeter", "2.0.0")
        world.advise("quiet")
        yield world
