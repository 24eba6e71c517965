"""Listed hosts, against servers of our own on loopback."""

import json
import os
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from codegenie import verify
from codegenie.exec import Job, select_jail

# Sends each argument to the proxy on a connection of its own, and gives the answers.
THROUGH_THE_PROXY = """
const port = new URL(process.env.HTTPS_PROXY).port;
const ask = (text) => new Promise((resolve) => {
  let answer = "";
  const client = net.connect(port, "127.0.0.1", () => client.write(text));
  client.on("data", (data) => answer += data).on("error", () => {});
  client.on("close", () => resolve(answer));
});
Promise.all(args.map(ask)).then(say);
"""
GET = "GET /engine HTTP/1.0\r\n\r\n"


class Handler(BaseHTTPRequestHandler):
    """A host, or the user's own proxy with that host behind it."""

    def do_GET(self):
        self.server.seen.append((self.command, self.path, self.headers["Proxy-Authorization"]))
        self.send_response(200)
        self.end_headers()
        if self.command == "CONNECT":
            return self.handle_one_request()
        return self.wfile.write(b"the engine")

    do_CONNECT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start():
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.seen, server.port = [], server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(autouse=True)
def _no_way_out(monkeypatch):
    """`files.test` is on loopback, and no other name is known."""
    if not select_jail().has_loopback:
        pytest.skip("no jail with a loopback of its own runs here")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def look_up(name, port, *_, **__):
        if name not in ("files.test", "127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


def script(folder, code, *args, hosts):
    node = Path(shutil.which("node")).resolve().parent
    prelude = "const args = process.argv.slice(1), say = (it) => console.log(JSON.stringify(it));"
    argv, readable = ["node", "-e", prelude + code, *args], [node, node.parent / "lib"]
    return Job(argv=argv, root=folder, env={"PATH": str(node)}, readable=readable, hosts=hosts)


def through_the_proxy(folder, hosts, *requests):
    done = select_jail().run(script(folder, THROUGH_THE_PROXY, *requests, hosts=hosts))
    return done, json.loads(done.stdout)


def requests_for(host):
    return f"GET http://{host}/engine HTTP/1.1\r\n\r\n", f"CONNECT {host} HTTP/1.1\r\n\r\n{GET}"


def test_the_proxy_serves_a_listed_host_and_names_the_others(tmp_path, serve):
    unlisted = serve()
    listed, other = (f"127.0.0.1:{server.port}" for server in (serve(), unlisted))
    requests = [*requests_for(listed), *requests_for(other), *requests_for("fonts.test:443")]
    done, answers = through_the_proxy(tmp_path, [listed], *requests)
    assert all(answer.endswith("the engine") for answer in answers[:2])
    assert all(answer.startswith("HTTP/1.1 403") for answer in answers[2:])
    assert (sorted(done.refused_hosts), unlisted.seen) == ([other, "fonts.test"], [])


def test_a_program_that_ignores_the_variables_gets_there_by_name(tmp_path, serve):
    port = serve().port
    code = "fetch(args[0]).then((answer) => answer.text()).then(say)"
    hosts = [f"files.test:{port}", f"127.0.0.1:{port}"]
    done = select_jail().run(script(tmp_path, code, f"http://files.test:{port}/", hosts=hosts))
    assert done.stdout == b'"the engine"\n', done.output


def test_the_users_own_proxy_gets_only_listed_hosts(tmp_path, serve, monkeypatch):
    own = serve()
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:pw@127.0.0.1:{own.port}")
    plain, tunnel = requests_for("fonts.test:443")
    unlisted = requests_for("other.test:443")
    _, answers = through_the_proxy(tmp_path, ["fonts.test"], plain + unlisted[0], tunnel, *unlisted)
    assert [answer.endswith("the engine") for answer in answers] == [True, True, False, False]
    assert sorted(own.seen) == [
        ("CONNECT", "fonts.test:443", "Basic bWU6cHc="),
        ("GET", "/engine", None),
        ("GET", "http://fonts.test:443/engine", "Basic bWU6cHc="),
    ]


def test_a_listed_host_that_is_down_is_named_with_the_cause(tmp_path):
    done, answers = through_the_proxy(tmp_path, ["down.test"], *requests_for("down.test:80"))
    assert all(answer.startswith("HTTP/1.1 502") for answer in answers)
    assert "down.test could not be reached from this machine: Name or service" in done.output


def install_signal(repo, url, base_settings, head_settings):
    files = {
        "package.json": {"name": "app", "scripts": {"postinstall": "node get.js"}},
        "get.js": f"require('http').get('{url}', (answer) => answer.resume());",
    }
    base = repo.commit(files | {"codegenie.toml": base_settings})
    head = repo.commit({"codegenie.toml": head_settings, "README.md": "Words.\n"})
    result = verify(repo.path, base=base, head=head, keep_going=True)
    return next(each.signal for each in result.signals if each.kind == "install")


def test_an_install_script_reaches_a_host_that_the_base_lists(repo, serve):
    host = f"127.0.0.1:{(server := serve()).port}"
    settings = f"install.hosts = ['{host}']"
    assert install_signal(repo, f"http://{host}/engine", settings, settings).status == "passed"
    assert server.seen == [("GET", "/engine", None)]


def test_a_patch_cannot_list_a_host_and_the_remedy_names_it(repo):
    signal = install_signal(repo, "http://files.test/", "", "install.hosts = ['files.test']")
    assert (signal.status, signal.details["refused_hosts"]) == ("degraded", ["files.test"])
    assert """--set 'install.hosts=["files.test"]'""" in signal.remedy
