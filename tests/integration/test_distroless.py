"""Migrations built and started by the real buildah, on stand-ins for the base images.

The stand-ins are made from this machine's node. The distroless one has the real image's entry
point and user, and no shell. Every registry is sent to a closed port on loopback.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from codegenie.files import remove
from support import codegenie

BUILDER = "docker.io/library/node:{major}-slim"
RUNTIME = "registry.example.invalid/distroless/nodejs{major}:nonroot"
DOCKERFILE = """\
FROM node:{major}-slim
WORKDIR /srv/app
COPY . .
{more}
EXPOSE 3000
CMD {command}
"""
SERVER = """\
require('http').createServer((_, reply) => reply.end(JSON.stringify({
  uid: process.getuid(), mode: process.env.MODE, files: require('fs').readdirSync('.'),
  shell: require('fs').existsSync('/bin/sh'),
}))).listen(process.env.PORT || 3000, '127.0.0.1', () => console.log('up'));
"""


def output_of(*argv, env=None):
    done = subprocess.run(argv, env=os.environ | (env or {}), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def put_program(root, program, place):
    libraries = re.findall(r"/\S+", output_of("ldd", program))
    for source, target in [(program, place), *zip(libraries, libraries, strict=True)]:
        (root / target[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / target[1:])


class Engine:
    def __init__(self, folder):
        self.folder = folder
        self.major = output_of("node", "-p", "parseInt(process.versions.node)")
        self.runtime = RUNTIME.format(major=self.major)
        (folder / "storage.conf").write_text(
            f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/images"\nrunroot = "{folder}/run"\n'
        )
        closed = f"127.0.0.1:{free_port()}"
        (folder / "registries.conf").write_text(
            'unqualified-search-registries = ["docker.io"]\n'
            + "".join(
                f'[[registry]]\nprefix = "{host}"\nlocation = "{closed}/{host}"\n'
                for host in ("docker.io", "gcr.io", "cgr.dev", "registry.example.invalid")
            )
        )
        self.env = {
            "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
            "CONTAINERS_REGISTRIES_CONF": str(folder / "registries.conf"),
            "BUILDAH_ISOLATION": "chroot",
        }

    def __call__(self, *arguments):
        return output_of("buildah", *arguments, env=self.env)

    def stand_in(self, name, programs, *config):
        root = self.folder / "root"
        for program, place in programs.items():
            put_program(root, os.path.realpath(shutil.which(program)), place)
        container = self("from", "scratch")
        self("copy", container, root, "/")
        self("config", "--env", "PATH=/usr/local/bin:/usr/bin:/bin", *config, container)
        self("commit", "--rm", container, name)
        remove(root)

    def migrate(self, repo, *flags):
        settings = ("engine=buildah", f"reference={self.runtime}", "start_s=120")
        chosen = [f"--set=distroless.{setting}" for setting in settings]
        done = codegenie("distroless", repo.path, "--format=json", *chosen, *flags, env=self.env)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    for program in ("buildah", "bwrap"):
        if sys.platform != "linux" or not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    engine = Engine(tmp_path_factory.mktemp("engine"))
    # An ordinary user needs a range in /etc/subuid before a file can belong to user 65532.
    (engine.folder / "owned").touch()
    trial = ["buildah", "unshare", "chown", "65532:65532", engine.folder / "owned"]
    for argv in (["buildah", "from", "scratch"], *([trial] if os.geteuid() else [])):
        tried = subprocess.run(argv, env=os.environ | engine.env, capture_output=True, text=True)
        if tried.returncode:
            pytest.skip(f"buildah can't work here: {tried.stderr}")
    tools = {"node": "/usr/local/bin/node", "sh": "/bin/sh", "rm": "/bin/rm"}
    engine.stand_in(BUILDER.format(major=engine.major), tools)
    config = ("--user", "65532", "--workingdir", "/home/nonroot")
    config += ("--entrypoint", '["/nodejs/bin/node"]')
    engine.stand_in(engine.runtime, {"node": "/nodejs/bin/node"}, *config)
    yield engine
    engine("rm", "--all")
    engine("rmi", "--all", "--force")


def service(repo, major, code=SERVER, command="node server.js", more="", files=None):
    dockerfile = DOCKERFILE.format(major=major, command=command, more=more)
    manifest = {"scripts": {"start": "MODE=live node server.js"}}
    repo.commit(
        {"Dockerfile": dockerfile, "server.js": code, "package.json": manifest} | (files or {})
    )


def image_build(document):
    return document["gate"]["signals"][1]


def branches(repo):
    return repo.git("branch", "--format=%(refname:short)").split()


def test_a_migrated_service_builds_and_answers_a_request(repo, engine, tmp_path):
    port = free_port()
    check = "HEALTHCHECK CMD curl -fsS http://127.0.0.1:$PORT/ || exit 1"
    service(repo, engine.major, command="npm start", more=check, files={"test/a.js": ""})
    code, document = engine.migrate(repo, "--set=distroless.start_s=1")
    assert (code, document["outcome"], document["gate"]["verdict"]) == (0, "verified", "pass")
    assert document["gate"]["head"] == repo.git("rev-parse", document["branch"])
    assert repo.git("status", "--porcelain") == ""
    assert "codegenie-" not in engine("images") + engine("containers")

    repo.git("switch", "--quiet", document["branch"])
    engine("build", "--tag", "localhost/migrated", repo.path)
    config = json.loads(engine("inspect", "--type", "image", "localhost/migrated"))["OCIv1"][
        "config"
    ]
    run = ["buildah", "run", f"--env=PORT={port}", engine("from", "localhost/migrated"), "--"]
    health = json.loads(
        re.search("HEALTHCHECK CMD (.*)", (repo.path / "Dockerfile").read_text())[1]
    )
    env = os.environ | engine.env
    # A namespace of its own, so that all of its processes end with it.
    tied = ["bwrap", "--dev-bind", "/", "/", "--proc", "/proc", "--cap-add", "ALL"]
    tied += ["--unshare-pid", "--die-with-parent"]
    tied = tied if os.geteuid() == 0 else ["buildah", "unshare", "--", *tied]
    assert subprocess.run([*run, *health], env=env).returncode == 1
    command = [*tied, *run, *config["Entrypoint"], *config["Cmd"]]
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, start_new_session=True
    ) as server:
        try:
            assert server.stdout.readline() == b"up\n"
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            reply = json.load(direct.open(f"http://127.0.0.1:{port}/"))
            assert subprocess.run([*run, *health], env=env).returncode == 0
        finally:
            os.killpg(server.pid, 9)
    files = ["package.json", "server.js"]
    assert reply == {"uid": 65532, "mode": "live", "files": files, "shell": False}


def test_a_module_that_is_left_behind_fails_and_writes_no_branch(repo, engine):
    more = "COPY vendor /tmp/vendor"
    code = "require('/tmp/vendor/lib.js');" + SERVER
    service(repo, engine.major, code, more=more, files={"vendor/lib.js": ""})
    code, document = engine.migrate(repo)
    assert (code, document["branch"], branches(repo)) == (1, None, ["main"])
    assert "Cannot find module" in image_build(document)["findings"][0]["message"]


def test_a_service_that_only_root_can_run_fails(repo, engine):
    service(repo, engine.major, "require('fs').writeFileSync('/app.pid', '');")
    code, document = engine.migrate(repo)
    assert code == 1
    assert image_build(document)["summary"] == "the service exits with 1, unlike the base's"


def test_a_service_cut_off_from_its_database_on_both_sides_is_unverified(repo, engine):
    with socket.create_server(("127.0.0.1", 0)) as database:
        connect = f"require('net').connect({database.getsockname()[1]}, '127.0.0.1');"
        service(repo, engine.major, connect + SERVER)
        code, document = engine.migrate(repo)
    assert code == 3
    assert image_build(document)["details"]["degraded_reason"] == "base_exits_too"
    assert "ECONNREFUSED" in image_build(document)["remedy"]


def test_an_image_that_cannot_be_pulled_leaves_an_unverified_branch(repo, engine):
    service(repo, engine.major)
    code, document = engine.migrate(repo, f"--set=distroless.reference={engine.runtime}-absent")
    assert code == 3
    assert image_build(document)["details"]["degraded_reason"] == "pull_failed"
    assert "Unverified: " in repo.git("log", "-1", "--format=%b", document["branch"])


@pytest.fixture
def no_engine(tmp_path):
    """Runs the command on a machine that has git and a jail, but no container engine."""
    (tmp_path / "bin").mkdir()
    for program in filter(None, map(shutil.which, ("git", "cp", "bwrap", "sandbox-exec"))):
        (tmp_path / "bin" / Path(program).name).symlink_to(program)
    return lambda *args: codegenie("distroless", *args, env={"PATH": str(tmp_path / "bin")})


def test_the_fold_lacks_the_type_check_though_the_node_plugin_is_loaded(repo, no_engine):
    service(repo, 22, files={"tsconfig.json": {}, "bad.ts": "const n: number = '';"})
    done = no_engine(repo.path, "--format=json")
    gate = json.loads(done.stdout)["gate"]
    assert "typecheck.typescript" in codegenie("plugins").stdout
    assert (done.returncode, gate["scope"]) == (3, "distroless-migration--node--*")
    assert [(signal["kind"], signal["status"]) for signal in gate["signals"]] == [
        ("dockerfile_policy", "passed"),
        ("image_build", "degraded"),
    ]


def test_a_second_run_keeps_the_branch_and_a_merged_one_leaves_nothing_to_do(repo, no_engine):
    service(repo, 22)
    assert (
        "Wrote the branch slim. It is unverified." in no_engine(repo.path, "--branch=slim").stdout
    )
    first = repo.git("rev-parse", "slim")
    no_engine(repo.path, "--branch=slim")
    assert repo.git("rev-parse", "slim") == first
    repo.git("merge", "--quiet", "slim")
    done = no_engine(repo.path, "--format=json")
    assert (done.returncode, json.loads(done.stdout)["outcome"]) == (0, "nothing_to_do")


def test_a_dry_run_shows_the_change_and_writes_no_branch(repo, no_engine):
    repo.commit({"api/ops/web": "FROM node:24\nWORKDIR /a\nCMD node a.js", "api/package.json": {}})
    done = no_engine(repo.path / "api", "--dockerfile=ops/web", "--dry-run")
    assert "+++ b/api/ops/web" in done.stdout
    assert '+CMD ["a.js"]' in done.stdout
    assert (done.returncode, branches(repo)) == (3, ["main"])


def test_a_refusal_names_its_line_and_a_waiver_shows_in_the_gate(repo, no_engine):
    service(repo, 22, more="RUN apt-get install -y ffmpeg")
    done = no_engine(repo.path)
    assert (done.returncode, branches(repo)) == (1, ["main"])
    assert "Dockerfile:4  os-package" in done.stdout
    document = json.loads(no_engine(repo.path, "--waive=os-package", "--format=json").stdout)
    (finding,) = document["gate"]["signals"][0]["findings"]
    assert (finding["waived"], finding["source"]) == (True, "RUN apt-get install -y ffmpeg")


def test_a_missing_dockerfile_is_an_error_that_names_the_others(repo, no_engine):
    repo.commit({"docker/api.Dockerfile": "FROM node:22"})
    done = no_engine(repo.path)
    assert done.returncode == 2
    assert "docker/api.Dockerfile" in done.stderr
