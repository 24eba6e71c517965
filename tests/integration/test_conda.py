"""Programs from a conda channel, which is served on loopback."""

import hashlib
import io
import json
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from codegenie.ext import RunContext
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime import conda

PLACEHOLDER = "/opt/placeholder"
INDEX = {"name": "tool", "version": "1.0", "build": "0", "build_number": 0, "subdir": "noarch"}
FILES = {"bin/home": PLACEHOLDER, "bin/.tool-post-link.sh": "touch $PREFIX/linked"}


def package():
    paths = [
        {"_path": path, "path_type": "hardlink", "prefix_placeholder": PLACEHOLDER}
        | {"file_mode": "text"}
        for path in FILES
    ]
    info = {"info/index.json": INDEX, "info/paths.json": {"paths_version": 1, "paths": paths}}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        for path, text in (FILES | {k: json.dumps(v) for k, v in info.items()}).items():
            member = tarfile.TarInfo(path)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.fixture
def channel(tmp_path, monkeypatch):
    folder = tmp_path / tmp_path.name / "noarch"
    folder.mkdir(parents=True)

    def publish(**changes):
        content = package()
        (folder / "tool-1.0-0.tar.bz2").write_bytes(content)
        record = INDEX | {"depends": [], "sha256": hashlib.sha256(content).hexdigest()} | changes
        listing = {"info": {"subdir": "noarch"}, "packages": {"tool-1.0-0.tar.bz2": record}}
        (folder / "repodata.json").write_text(json.dumps(listing))
        return folder

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/{tmp_path.name}"
        monkeypatch.setenv(conda.MIRROR_VARIABLE, address)
        yield publish
        server.shutdown()


@pytest.fixture
def install(tmp_path_factory):
    def run(spec):
        folder = tmp_path_factory.mktemp("run")
        places = dict.fromkeys(("project", "scratch", "logs"), folder)
        context = RunContext(base=None, settings=None, jail=None, **places)
        with context.cleanup:
            return conda.install(context, spec)

    return run


def test_a_package_knows_its_place_runs_no_script_and_is_downloaded_once(channel, install):
    folder = channel()
    prefix = install("tool 1.*")
    assert (prefix / "bin/home").read_text() == str(prefix)
    assert not (prefix / "linked").exists()
    (folder / "repodata.json").unlink()
    assert install("tool 1.*") == prefix


@pytest.mark.parametrize("checksum", ["0" * 64, None])
def test_a_package_with_a_wrong_checksum_or_none_is_refused(channel, install, checksum):
    channel(sha256=checksum)
    with pytest.raises(StepFailed, match=r"tool 1\.\* could not be downloaded") as raised:
        install("tool 1.*")
    assert not raised.value.patch_may_be_at_fault


def test_a_version_that_the_channel_lacks_is_named(channel, install):
    channel()
    with pytest.raises(StepFailed, match=r"has no tool 2\.\*"):
        install("tool 2.*")


def test_a_spec_cannot_name_another_channel(install):
    with pytest.raises(StepFailed, match="not a name and a version"):
        install("other::tool")
