"""A stand-in for the pull request calls of GitHub's REST API, on loopback, over a bare remote."""

import json
import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "stand-in-token"
SLUG = "example/app"


class GitHub(ThreadingHTTPServer):
    def __init__(self, remote):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.remote = remote
        self.pulls = []
        self.calls = []
        self.forced = None
        """A status, a document and headers, to answer everything under /repos with."""
        self.refusals = {"GET": [], "POST": [], "PATCH": []}
        """Answers of the same form, each of which is given once."""
        self.env = {"GITHUB_API_URL": f"http://127.0.0.1:{self.server_port}", "GITHUB_TOKEN": TOKEN}

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.remote, capture_output=True, text=True)
        return done.stdout.strip() if done.returncode == 0 else None

    def find(self, head=None, state="open"):
        return [p for p in self.pulls if p["state"] == state and head in (None, p["head"]["label"])]

    def create(self, title, head, base, body=None):
        label = f"{SLUG.partition('/')[0]}:{head}"
        ahead = self.git("rev-list", f"refs/heads/{base}..refs/heads/{head}")
        if not ahead or self.find(label) or len(body or "") > 65_536:
            return 422, {"message": "Validation Failed", "errors": [{"code": "custom"}]}
        number = len(self.pulls) + 1
        self.pulls.append(
            {
                "number": number,
                "html_url": f"https://github.example.invalid/{SLUG}/pull/{number}",
                "state": "open",
                "title": title,
                "body": body,
                "head": {"ref": head, "label": label},
                "base": {"ref": base},
            }
        )
        return 201, self.pulls[-1]


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        url, server = urlsplit(self.path), self.server
        server.calls.append((self.command, url.path, self.headers["Authorization"]))
        fields = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        route = re.fullmatch(rf"/repos/{SLUG}/pulls(?:/(\d+))?", url.path)
        if not route:
            return 404, {"message": "Not Found"}
        if server.forced:
            return server.forced
        if server.refusals[self.command]:
            return server.refusals[self.command].pop(0)
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        if self.command == "GET":
            return 200, server.find(**dict(parse_qsl(url.query)))
        if self.command == "POST":
            return server.create(**fields)
        pull = server.pulls[int(route[1]) - 1]
        pull.update(fields)
        return 200, pull

    def do_GET(self):
        status, document, *headers = self._answer()
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def hosting(repo):
    """Push `repo`'s main to a bare remote, which it knows by an address like GitHub's."""
    remote = repo.path.with_name("remote.git")
    repo.git("clone", "--quiet", "--bare", ".", str(remote))
    repo.git("remote", "add", "origin", "placeholder")
    point_at(repo, remote)
    with GitHub(remote) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def point_at(repo, remote):
    address = f"https://github.example.invalid/{SLUG}.git"
    repo.git("remote", "set-url", "origin", address)
    repo.git("config", f"url.{remote.as_uri()}.insteadOf", address)
