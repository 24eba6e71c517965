"""Each promise of a jail, on every back end that runs here, against canaries made by the test."""

import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from codegenie.errors import CodegenieError
from codegenie.exec import (
    BinaryNotAllowed,
    BinaryNotFound,
    Job,
    allowed,
    probe_jails,
    process,
    select_jail,
    stop_all,
)
from codegenie.exec.launcher import landlock
from codegenie.exec.loopback import open_loopback
from codegenie.exec.server import Server

LINUX = ["bubblewrap", "unshare", "files", "none"]
NAMESPACES = ["bubblewrap", "unshare"]
NATIVE = LINUX if sys.platform == "linux" else ["sandbox-exec", "none"]
CONFINING = [name for name in NATIVE if name != "none"]
BUSY = [f"{name}+busy" for name in NAMESPACES]
"""With a service running and a host listed."""
TSC = "./node_modules/.bin/tsc"

NODE = Path(shutil.which("node") or "node").resolve()
TOOLS = [NODE.parent, NODE.parent.parent / "lib"]
PATH = f"{NODE.parent}:/usr/bin:/bin"
PRELUDE = """
const attempt = (action) => { try { action(); return "done" } catch { return "refused" } };
const read = (path) => attempt(() => fs.readFileSync(path));
const write = (path) => attempt(() => fs.writeFileSync(path, "changed"));
const say = (value) => console.log(JSON.stringify(value));
const connect = (...to) => {
  const client = net.connect(...to, () => { say("done"); client.destroy() });
  client.on("error", () => say("refused"));
};
const args = process.argv.slice(1);
"""
# The grandchild leaves the session, ignores SIGTERM, and holds the FIFO open while it lives.
DAEMON = """
const daemon = child_process.spawn(
  "/bin/sh", ["-c", "trap '' TERM; exec 3>alive; printf x >&3; echo up; exec sleep 120"],
  { detached: true, stdio: ["ignore", "pipe", "inherit"] });
"""
FOREVER = "setInterval(() => {}, 1000);"


def on(names):
    return pytest.mark.parametrize("jail", names, indirect=True)


def working(name):
    probe = next(probe for probe in probe_jails() if probe.name == name)
    if not probe.works:
        pytest.skip(f"the {name} jail does not run here: {probe.problem}")
    return select_jail(name)


class BusyJail:
    """Gives each job a service on the port 5000, and a listed host."""

    def __init__(self, name, folder, stack):
        self.name, self.folder, self._jail = name, folder, working(name)
        self.loopback = open_loopback(None, {"db": "127.0.0.1"}, stack)
        self.listed = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        code = "net.createServer((c) => c.destroy()).listen(5000, () => say('up'))"
        job = script(folder, code, loopback=self.loopback, hides_root=True)
        server = stack.enter_context(Server(self._jail, job, re.compile(b'"up"')))
        assert server.wait_until_ready(60), server.output

    def run(self, job):
        hosts = [f"127.0.0.1:{self.listed}"]
        return self._jail.run(replace(job, loopback=self.loopback, hosts=hosts))


@pytest.fixture(params=NATIVE)
def jail(request, tmp_path_factory):
    name, _, busy = request.param.partition("+")
    with ExitStack() as stack:
        yield BusyJail(name, tmp_path_factory.mktemp("service"), stack) if busy else working(name)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def tree(home):
    root = home / ".cache" / "a tree é"
    root.mkdir(parents=True)
    return root


@pytest.fixture
def alive(tree):
    """The reading end of DAEMON's FIFO."""
    os.mkfifo(tree / "alive")
    with open(os.open(tree / "alive", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as fifo:
        yield fifo


def script(root, code, *args, env=None, readable=(), **options):
    return Job(
        argv=["node", "-e", PRELUDE + code, *map(str, args)],
        root=root,
        env={"PATH": PATH, **(env or {})},
        readable=[*TOOLS, *readable],
        **options,
    )


def answer(jail, *args, **options):
    completed = jail.run(script(*args, **options))
    assert completed.ok, completed.output
    return json.loads(completed.stdout)


def next_byte(fifo):
    """Waits for it. Empty once every writer has gone."""
    assert select.select([fifo], [], [], 60)[0]
    return fifo.read(1)


def launcher():
    (child,) = process._running
    return child._process


def daemon_ran_and_is_gone(fifo):
    # While a writer lives, the second read gives None.
    return (fifo.read(1), fifo.read(1)) == (b"x", b"")


def test_gives_the_exit_code_and_both_streams(jail, tree):
    done = jail.run(script(tree, "console.log('out'); console.error('err'); process.exit(127)"))
    assert (done.exit_code, done.stdout, done.stderr) == (127, b"out\n", b"err\n")


def test_death_by_a_signal_is_128_plus_its_number(jail, tree):
    done = jail.run(script(tree, "process.kill(process.pid, 'SIGTERM');" + FOREVER))
    assert (done.exit_code, done.timed_out) == (128 + signal.SIGTERM, False)


def test_paths_are_the_same_inside_even_through_a_link(jail, tree, tmp_path):
    (tree / "sub").mkdir()
    (tmp_path / "link").symlink_to(tree.parent)
    root = tmp_path / "link" / tree.name
    code = "say([process.cwd(), write(args[0])])"
    seen = answer(jail, root, code, root / "made", cwd=root / "sub")
    assert seen == [str(tree / "sub"), "done"]
    assert (tree / "made").read_text() == "changed"


def test_the_environment_is_clean_and_home_is_empty(jail, tree, monkeypatch):
    monkeypatch.setenv("CANARY", "secret")
    code = "say([process.env, fs.readdirSync(os.homedir()), write(os.tmpdir() + '/a')])"
    env, files, temporary = answer(jail, tree, code, env={"GIVEN": "a b\n=c"})
    assert {"HOME", "TMPDIR", "LANG"} <= env.keys()
    assert (env["GIVEN"], files, temporary) == ("a b\n=c", [], "done")
    assert "CANARY" not in env
    assert not os.path.exists(env["HOME"])


def test_ordinary_programs_find_what_they_need(jail, tree):
    code = """
    fs.mkdirSync("a"); fs.writeFileSync("f", ""); fs.renameSync("f", "a/f");
    new WebAssembly.Memory({ initial: 1 });
    const shell = "git init -q . && yes | head -n 1 && echo gone > /dev/null";
    const piped = child_process.execSync(shell).toString();
    const server = http.createServer((_, response) => response.end("own"));
    server.listen(0, "localhost", async () => {
      const reply = await fetch(`http://localhost:${server.address().port}`);
      say([await reply.text(), piped, fs.readFileSync(0, "utf8")]);
      process.exit();
    });
    """
    assert answer(jail, tree, code) == ["own", "y\n", ""]


@on(NAMESPACES)
def test_the_user_is_known_but_the_hosts_settings_are_not(jail, tree):
    code = "say([os.userInfo().uid, os.userInfo().homedir == os.homedir(), fs.readdirSync('/etc')])"
    uid, at_home, settings = answer(jail, tree, code)
    assert (uid, at_home) == (os.geteuid(), True)
    assert not {"shadow", "npmrc", "gitconfig", "resolv.conf"} & {*settings}


def test_npm_runs_a_script(jail, tree):
    manifest = {"scripts": {"test": 'node -p "6 * 7" > /dev/stdout'}}
    (tree / "package.json").write_text(json.dumps(manifest))
    done = jail.run(Job(argv=["npm", "test", "-s"], root=tree, env={"PATH": PATH}, readable=TOOLS))
    assert (done.exit_code, done.output) == (0, "42\n")


@on([*CONFINING, *BUSY])
def test_files_outside_the_tree_are_out_of_reach(jail, tree, home, tmp_path):
    canaries = [home / ".npmrc", tree.parent / "neighbour", tmp_path / "elsewhere"]
    for canary in canaries:
        canary.write_text("secret")
    (tree / "link").symlink_to(canaries[0])
    code = """
    const linked = attempt(() => fs.linkSync(args[0], "hard"));
    say([linked, ...args.map(read)]);
    args.forEach(write); args.forEach((path) => attempt(() => fs.unlinkSync(path)));
    """
    assert answer(jail, tree, code, *canaries, tree / "link") == ["refused"] * 5
    assert [canary.read_text() for canary in canaries] == ["secret"] * 3


@on(CONFINING)
def test_readable_is_read_only_and_writable_is_writable(jail, tree, home):
    tools, single = home / "tools", home / "single"
    (tools / "cache").mkdir(parents=True)
    for file in (tools / "file", single):
        file.write_text("kept")
    code = "say(args.map((path) => [write(path), read(path)]))"
    paths = (tools / "file", single, tools / "cache" / "new")
    options = {"readable": [tools, single, home / "absent"], "writable": [tools / "cache"]}
    assert answer(jail, tree, code, *paths, **options) == [
        ["refused", "done"],
        ["refused", "done"],
        ["done", "done"],
    ]


@on(["bubblewrap", "unshare", "files", *BUSY])
def test_project_code_has_no_capabilities_even_as_root(jail, tree):
    status = answer(jail, tree, "say(fs.readFileSync('/proc/self/status', 'utf8'))")
    assert "CapPrm:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status


@on(["bubblewrap", "unshare", "files", *BUSY])
def test_the_variables_of_an_outside_process_are_hidden(jail, tree):
    command = [sys.executable, "-c", "input()"]
    with subprocess.Popen(command, env={**os.environ, "CANARY": "1"}, stdin=subprocess.PIPE) as it:
        seen = answer(jail, tree, "say(read(args[0]))", f"/proc/{it.pid}/environ")
        it.communicate(b"\n")
    assert seen == "refused"


@on([*NAMESPACES, *BUSY])
def test_no_process_in_the_jail_holds_the_callers_variables(jail, tree, monkeypatch):
    monkeypatch.setenv("CANARY", "secret")
    code = """
    const pids = fs.readdirSync("/proc").filter(Number), seen = [];
    for (const pid of pids) attempt(() => seen.push(fs.readFileSync(`/proc/${pid}/environ`)));
    say([pids.length, seen.join()]);
    """
    processes, seen = answer(jail, tree, code)
    assert processes == 2
    assert "LANG=" in seen
    assert "CANARY" not in seen


@on([*NAMESPACES, *BUSY])
def test_tmp_and_shared_memory_are_private(jail, tree):
    paths = [Path(folder, uuid.uuid4().hex) for folder in ("/tmp", "/dev/shm")]
    assert answer(jail, tree, "say(args.map(write))", *paths) == ["done", "done"]
    assert not any(path.exists() for path in paths)


@on(NAMESPACES)
@pytest.mark.parametrize(("network", "expected"), [(False, "refused"), (True, "done")])
def test_a_server_on_the_host_answers_only_with_network(jail, tree, network, expected):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        code = "connect(Number(args[0]), '127.0.0.1')"
        assert answer(jail, tree, code, port, network=network) == expected


@on(BUSY)
def test_a_job_reaches_its_service_and_its_listed_host_and_no_other_socket(
    jail, tree, home, monkeypatch
):
    monkeypatch.chdir(home)
    abstract = "\0" + uuid.uuid4().hex.ljust(107, "x")
    with ExitStack() as stack:
        other = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        for name in (abstract, "s"):
            stack.enter_context(socket.create_server(name, family=socket.AF_UNIX))
        places = [[5000, "db"], [jail.listed, "127.0.0.1"], [other, "127.0.0.1"]]
        places += [[abstract], ["../../s"]]
        seen = [answer(jail, tree, f"connect(...{json.dumps(place)})") for place in places]
    assert seen == ["done", "done", "refused", "refused", "refused"]


@on(BUSY)
def test_a_job_cannot_see_the_files_of_its_service(jail, tree):
    (jail.folder / "data").touch()
    assert answer(jail, tree, "say(read(args[0]))", jail.folder / "data") == "refused"


@on(NAMESPACES)
def test_a_service_ends_with_its_block(jail, tree, alive):
    with Server(jail, script(tree, DAEMON + FOREVER), re.compile(b"never")) as server:
        assert next_byte(alive) == b"x"
    assert (server.is_running, next_byte(alive)) == (False, b"")


@on(NAMESPACES)
def test_a_service_does_not_outlive_a_killed_codegenie(jail, tree, alive):
    program = f"""
import contextlib, dataclasses, re
from pathlib import PosixPath
from codegenie.exec import Job, select_jail
from codegenie.ext import Server, open_loopback
stack = contextlib.ExitStack()
job = {script(tree, DAEMON + FOREVER, timeout_s=90, hides_root=True)!r}
job = dataclasses.replace(job, loopback=open_loopback(None, dict(), stack))
with Server(select_jail({jail.name!r}), job, re.compile(b"never")) as server:
    server.wait_until_ready(90)
"""
    with subprocess.Popen([sys.executable, "-c", program]) as codegenie:
        assert next_byte(alive) == b"x"
        codegenie.kill()
    assert next_byte(alive) == b""


@on([*NAMESPACES, "none"])
@pytest.mark.parametrize("network", [False, True])
@pytest.mark.parametrize("abstract", [False, True])
def test_only_full_jails_hide_the_hosts_unix_sockets(
    jail, tree, home, monkeypatch, network, abstract
):
    if abstract and (sys.platform != "linux" or (network and landlock.abi() < 6)):
        pytest.skip("hiding abstract sockets on a shared network takes Linux 6.12")
    monkeypatch.chdir(home)
    # Some versions of Node pad an abstract name, so this one leaves no room for that.
    name = "\0" + uuid.uuid4().hex.ljust(107, "x") if abstract else "agent"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(name)
        server.listen()
        code = f"connect({json.dumps(name if abstract else '../../agent')})"
        seen = answer(jail, tree, code, network=network)
    assert seen == ("done" if jail.name == "none" else "refused")


@on(CONFINING)
def test_a_certificate_named_in_the_variables_comes_with_the_network(jail, tree, home):
    (home / "ca.pem").touch()
    code, env = "say(read(process.env.SSL_CERT_FILE))", {"SSL_CERT_FILE": str(home / "ca.pem")}
    assert answer(jail, tree, code, env=env, network=True) == "done"
    assert answer(jail, tree, code, env=env) == "refused"


@on(LINUX)
def test_memory_is_capped(jail, tree):
    code = "say(attempt(() => Buffer.allocUnsafe(1 << 30)))"
    assert answer(jail, tree, code, memory_mb=512) == "refused"
    assert answer(jail, tree, code, memory_mb=2048) == "done"


def test_output_is_capped(jail, tree):
    flood = "child_process.spawnSync('yes', { stdio: 'inherit' })"
    done = jail.run(script(tree, flood, max_output=1000))
    assert (done.output_exceeded, done.ok, len(done.stdout)) == (True, False, 1000)


def test_the_log_has_the_command_and_no_secret(jail, tree, home):
    options = {"env": {"TOKEN": "hunter2"}, "secrets": ["hunter2"], "log": home / "log"}
    assert answer(jail, tree, "say(process.env.TOKEN)", **options) == "[redacted]"
    log = (home / "log").read_text()
    assert log.startswith("$ node -e ")
    assert log.endswith('"[redacted]"\n')


@on([*LINUX, *BUSY])
def test_no_process_outlives_a_normal_exit(jail, tree, alive):
    assert jail.run(script(tree, DAEMON + "daemon.stdout.on('data', () => process.exit())")).ok
    assert daemon_ran_and_is_gone(alive)


@on(LINUX)
def test_no_process_outlives_a_timeout(jail, tree, alive):
    for timeout_s in (0.001, 0.5, 3, 30):
        done = jail.run(script(tree, DAEMON + FOREVER, timeout_s=timeout_s))
        assert (done.timed_out, done.ok) == (True, False)
        if alive.read(1):
            assert alive.read(1) == b""
            return
    pytest.fail("the daemon never started")


@on(LINUX)
def test_stop_all_ends_the_job_of_another_thread(jail, tree, alive):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(jail.run, script(tree, DAEMON + FOREVER, timeout_s=60))
        assert next_byte(alive) == b"x"
        stop_all()
        assert alive.read(1) == b""
        with pytest.raises(CodegenieError, match="stopped before it finished"):
            job.result()


@on(LINUX)
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["SIGKILL", "SIGINT"])
def test_no_process_outlives_codegenie(jail, tree, alive, number):
    program = f"""
import signal
from pathlib import PosixPath
from codegenie.exec import Job, select_jail
signal.signal(signal.SIGINT, signal.default_int_handler)
select_jail({jail.name!r}).run({script(tree, DAEMON + FOREVER, timeout_s=90)!r})
"""
    with subprocess.Popen([sys.executable, "-c", program], start_new_session=True) as codegenie:
        assert next_byte(alive) == b"x"
        os.killpg(codegenie.pid, number)
    assert next_byte(alive) == b""


@on(NAMESPACES)
def test_no_process_outlives_the_launcher(jail, tree, alive):
    with ThreadPoolExecutor() as pool:
        pool.submit(jail.run, script(tree, DAEMON + FOREVER, timeout_s=90))
        assert next_byte(alive) == b"x"
        launcher().kill()
        assert next_byte(alive) == b""


def test_a_stop_from_outside_is_not_the_programs_failure(jail, tree, alive):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(jail.run, script(tree, "write('alive');" + FOREVER, timeout_s=60))
        assert next_byte(alive)
        launcher().terminate()
        with pytest.raises(CodegenieError, match="stopped from outside"):
            job.result()


@pytest.mark.parametrize("oddity", ["os.close(0)", "signal.signal(signal.SIGCHLD, signal.SIG_IGN)"])
def test_the_exit_code_survives_an_odd_start_of_codegenie(jail, tree, oddity):
    program = f"""
import os, signal
from pathlib import PosixPath
from codegenie.exec import Job, select_jail
{oddity}
print(select_jail({jail.name!r}).run({script(tree, "process.exit(3)")!r}).exit_code)
"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"3\n"


def test_jobs_run_side_by_side(jail, tree):
    with ThreadPoolExecutor(4) as pool:
        seen = pool.map(lambda n: answer(jail, tree, "say(Number(args[0]))", n), range(4))
    assert list(seen) == [0, 1, 2, 3]


def install_tsc(tree, text):
    (tree / TSC).parent.mkdir(parents=True)
    (tree / TSC).write_text(text)
    (tree / TSC).chmod(0o755)
    return Job(argv=[TSC, "--version"], root=tree)


def test_the_projects_compiler_starts_only_while_it_is_allowed(jail, tree, monkeypatch):
    with pytest.raises(BinaryNotFound):
        jail.run(Job(argv=[TSC], root=tree))
    job = install_tsc(tree, '#!/bin/sh\necho "$1"')
    assert jail.run(job).stdout == b"--version\n"
    monkeypatch.setattr(allowed, "ALLOWED_BINARIES", allowed.ALLOWED_BINARIES - {TSC})
    with pytest.raises(BinaryNotAllowed, match="not in ALLOWED_BINARIES"):
        jail.run(job)


def test_a_failure_to_start_is_not_the_programs_failure(jail, tree):
    with pytest.raises(CodegenieError, match=f"The {jail.name} jail could not run .*No such"):
        jail.run(install_tsc(tree, "#!/no/such/interpreter\n"))


@on(NAMESPACES)
def test_a_folder_outside_the_jail_is_no_place_to_start(jail, tree, tmp_path):
    (tmp_path / "outside").mkdir()
    with pytest.raises(CodegenieError, match=r"could not run .*outside"):
        jail.run(script(tree, "", cwd=tmp_path / "outside"))


@on(["none"])
@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"env": {"A=B": "c"}}, "cannot be set"),
        ({"env": {"A": "b\0--bind"}}, "cannot be set"),
        ({"argv": ["cp", "a\0"]}, "NUL"),
        ({"cwd": Path("absent")}, "is not a folder"),
        ({"writable": [Path("absent")]}, "is not a folder"),
    ],
)
def test_a_bad_job_is_refused(jail, tree, options, problem):
    with pytest.raises(CodegenieError, match=problem):
        jail.run(Job(**{"argv": ["cp"], "root": tree, **options}))
