"""Stand-ins for GitHub and GitLab, on loopback, over bare repositories."""

import base64
import json
import os
import re
import subprocess
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

TOKEN = "stand-in-token"
SLUG = "example/app"
NOT_FOUND = 404, {"message": "Not Found"}


class _Forge(ThreadingHTTPServer):
    """It serves the repositories in `folder` with `git http-backend`, to the token alone."""

    page_size = 2

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.remotes = {}
        self.listed = []
        self.pulls = []
        """In neither forge's form. `state` is open, closed or merged."""
        self.calls = []
        self.forced = None
        """A status, a document and headers, to answer every call of the API with."""
        self.refusals = defaultdict(list)
        """By method, answers of the same form, each given once. None lets a call through."""
        self.moved_to = None
        """The server to which git is redirected."""
        # Neither variable is left to its default, which is a real host.
        self.env = {"GITHUB_API_URL": "https://github.example.invalid", "GH_TOKEN": ""}
        self.env |= {"GITLAB_HOST": "gitlab.example.invalid", "GITHUB_REPOSITORY": ""}
        self.env |= self.variables()

    def add(self, slug, source=None, **facts):
        """List a repository. With `source` it can be cloned."""
        self.listed.append({"slug": slug, **facts})
        if source:
            self.remotes[slug] = self.folder / f"{slug}.git"
            subprocess.run(["git", "clone", "-q", "--bare", source, self.remotes[slug]], check=True)
        return f"{self.url}/{slug}"

    @property
    def remote(self):
        return self.remotes[SLUG]

    def git(self, *args, slug=SLUG):
        done = subprocess.run(
            ["git", *args], cwd=self.remotes[slug], capture_output=True, text=True
        )
        return done.stdout.strip() if done.returncode == 0 else None

    def find(self, slug, head):
        return [pull for pull in self.pulls if (pull["slug"], pull["head"]) == (slug, head)]

    def open(self, slug, head, base, title, body):
        """None if there is one already, or nothing to merge."""
        commits = f"refs/heads/{base}..refs/heads/{head}"
        if slug in self.remotes and not self.git("rev-list", commits, slug=slug):
            return None
        if any(pull["state"] == "open" for pull in self.find(slug, head)):
            return None
        facts = {"slug": slug, "head": head, "base": base, "title": title, "body": body}
        self.pulls.append({"number": len(self.pulls) + 1, "state": "open", **facts})
        return self.pulls[-1]

    def page(self, items, path, query):
        number = int(query.get("page", 1))
        links = [f'<{self.url}{path}?{urlencode(query | {"page": 1})}>; rel="first"']
        if number * self.page_size < len(items):
            links += [f'<{self.url}{path}?{urlencode(query | {"page": number + 1})}>; rel="next"']
        found = items[(number - 1) * self.page_size : number * self.page_size]
        return 200, found, ("link", ", ".join(links))


class GitHub(_Forge):
    """Follows the REST API's pages on organization repositories, pull requests and pagination."""

    kind = "github"

    def variables(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": TOKEN}

    def address(self):
        return f"https://github.example.invalid/{SLUG}.git"

    def answer(self, method, path, query, fields, signed_in):
        if route := re.fullmatch(r"/orgs/([^/]+)/repos", path):
            own = [repo for repo in self.listed if repo["slug"].startswith(f"{route[1]}/")]
            seen = [self._repository(**repo) for repo in own if signed_in or repo.get("public")]
            return self.page(seen, path, query) if own else NOT_FOUND
        route = re.fullmatch(r"/repos/(([^/]+)/[^/]+)/pulls(?:/(\d+))?", path)
        if not route or not signed_in:
            return NOT_FOUND
        slug, owner, number = route.groups()
        if method == "GET":
            pulls = map(self._pull, self.find(slug, query["head"].removeprefix(f"{owner}:")))
            state = query.get("state", "open")
            return self.page([p for p in pulls if state in ("all", p["state"])][::-1], path, query)
        if len(fields["body"]) <= 65_536 and method == "PATCH":
            self.pulls[int(number) - 1].update(fields)
            return 200, self._pull(self.pulls[int(number) - 1])
        if (
            len(fields["body"]) <= 65_536
            and method == "POST"
            and (pull := self.open(slug, **fields))
        ):
            return 201, self._pull(pull)
        return 422, {"message": "Validation Failed", "errors": [{"code": "custom"}]}

    def _repository(self, slug, topics=(), archived=False, fork=False, url=None, **_):
        url = url or f"{self.url}/{slug}.git"
        return {"clone_url": url, "topics": topics, "archived": archived, "fork": fork}

    def _pull(self, pull):
        return pull | {
            "html_url": f"https://github.example.invalid/{pull['slug']}/pull/{pull['number']}",
            "state": "open" if pull["state"] == "open" else "closed",
            "merged_at": "2030-01-01T00:00:00Z" if pull["state"] == "merged" else None,
            "head": {"ref": pull["head"]},
            "base": {"ref": pull["base"]},
        }


class GitLab(_Forge):
    """Follows API v4's pages on a group's projects, merge requests and offset-based pagination."""

    kind = "gitlab"

    def variables(self):
        return {"GITLAB_HOST": self.url, "GITLAB_TOKEN": TOKEN}

    def address(self):
        return f"git@127.0.0.1:{SLUG}.git"

    def page(self, items, path, query):
        return *super().page(items, path, query), ("x-total", str(len(items)))

    def answer(self, method, path, query, fields, signed_in):
        if route := re.fullmatch(r"/api/v4/groups/([^/]+)/projects", path):
            depth = ".+" if query.get("include_subgroups") == "true" else "[^/]+"
            inside = re.compile(f"{re.escape(unquote(route[1]))}/{depth}").fullmatch
            shared = query.get("with_shared") != "false"
            own = [r for r in self.listed if inside(r["slug"]) or (shared and r.get("shared"))]
            seen = [self._project(**repo) for repo in own if signed_in or repo.get("public")]
            return self.page(seen, path, query) if own else NOT_FOUND
        route = re.fullmatch(r"/api/v4/projects/([^/]+)/merge_requests(?:/(\d+))?", path)
        if not route or not signed_in:
            return NOT_FOUND
        slug, body = unquote(route[1]), fields.get("description", "").rstrip()
        if method == "GET":
            pulls = map(self._request, self.find(slug, query["source_branch"]))
            state = query.get("state", "all")
            return self.page([p for p in pulls if state in ("all", p["state"])][::-1], path, query)
        if method == "PUT":
            pull = self.pulls[int(route[2]) - 1]
            pull.update(title=fields.get("title", pull["title"]), body=body)
            pull.update({"state": "closed"} if fields.get("state_event") == "close" else {})
            return 200, self._request(pull)
        ends = fields["source_branch"], fields["target_branch"]
        if pull := self.open(slug, *ends, fields["title"], body):
            return 201, self._request(pull)
        return 409, {"message": ["Another open merge request already exists"]}

    def _project(self, slug, topics=(), archived=None, fork=False, empty=False, url=None, **_):
        url = url or f"{self.url}/{slug}.git"
        facts = {"http_url_to_repo": url, "topics": topics, "archived": archived}
        return facts | {"empty_repo": empty} | ({"forked_from_project": {"id": 9}} if fork else {})

    def _request(self, pull):
        return {
            "id": 1000 + pull["number"],
            "iid": pull["number"],
            "web_url": f"{self.url}/{pull['slug']}/-/merge_requests/{pull['number']}",
            "title": pull["title"],
            "description": pull["body"],
            "state": pull["state"].replace("open", "opened"),
            "target_branch": pull["base"],
            "source_project_id": 2 if pull.get("from_a_fork") else 1,
            "target_project_id": 1,
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, server, login = urlsplit(self.path), self.server, self.headers["Authorization"]
        server.calls.append((self.command, url.path, login))
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if ".git/" in url.path:
            return self._git(url, login, body)
        queued = server.refusals[self.command]
        answer = server.forced or (queued.pop(0) if queued else None)
        if not answer and login not in (None, f"Bearer {TOKEN}"):
            answer = 401, {"message": "Bad credentials"}
        query, fields = dict(parse_qsl(url.query)), json.loads(body or "{}")
        answer = answer or server.answer(self.command, url.path, query, fields, bool(login))
        return self._send(answer[0], json.dumps(answer[1]).encode(), *answer[2:])

    do_POST = do_PATCH = do_PUT = do_GET

    def _git(self, url, login, body):
        if self.server.moved_to:
            return self._send(302, b"", ("Location", self.server.moved_to + self.path))
        if not login or base64.b64decode(login.split()[1]).decode().partition(":")[2] != TOKEN:
            return self._send(401, b"", ("WWW-Authenticate", 'Basic realm="git"'))
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "token",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return self._send(int(headers.pop("Status", "200")[:3]), content, *headers.items())

    def _send(self, status, content, *headers):
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(kind, folder, monkeypatch=None):
    with kind(folder) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name, value in server.env.items() if monkeypatch else ():
            monkeypatch.setenv(name, value)
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def hosting(repo, kind=GitHub, monkeypatch=None):
    """Put `repo`'s main in a bare remote, which it knows by an address like the forge's."""
    with serving(kind, repo.path.with_name("hosted"), monkeypatch) as server:
        server.add(SLUG, repo.path)
        repo.git("remote", "add", "origin", "placeholder")
        point_at(repo, server)
        yield server


def point_at(repo, server):
    repo.git("remote", "set-url", "origin", server.address())
    repo.git("config", f"url.{server.remote.as_uri()}.insteadOf", server.address())
