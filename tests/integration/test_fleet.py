"""`fleet` on one machine."""

import base64
import json
import os
import signal
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import osv
from codegenie import CodegenieError
from codegenie.fleet.branch_names import separate_branches
from codegenie.fleet.clones import clone_or_update
from codegenie.fleet.listing import parse_list
from codegenie.fleet.plan import FleetPlan, Task
from codegenie.fleet.process import WorkerProcess
from codegenie.forge.remote import push
from codegenie.git import open_repository
from codegenie.git.branch import write_branch
from fleets import bare_remote, branches, fleet, started, vulnerable_copies, wait_for, write_list
from forges import SLUG, hosting
from npm_files import project, release
from support import Repo, codegenie
from upgrades import BRANCH, new_world

SECRET = "s3cret-t0ken"
SECOND_ECOSYSTEM = """\
from codegenie import Plugin
from codegenie.ext import Ecosystem, InventoryReader

class Reader(InventoryReader):
    ecosystem = Ecosystem("PyPI", str)

    def read(self, snapshot):
        raise AssertionError("there is no such project")

plugin = Plugin(
    scope="vulnerability-remediation--python--pip", detect=lambda _: False, provides=[Reader()]
)
"""


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def data(tmp_path):
    return ["--advisories", osv.write_zip(tmp_path / "a.zip", osv.record("GHSA-1", "a", "2.0.0"))]


def app(folder, version="1.0.0"):
    repo = Repo(folder)
    repo.commit(project({"a": version}, {"a": release("a", version)}))
    return repo


class Host(SimpleHTTPRequestHandler):
    """git's plain HTTP protocol. /private needs a login, and /slow waits to be released."""

    def do_GET(self):
        if self.path.startswith("/slow"):
            self.server.asked.set()
            self.server.released.wait()
        login = f"Basic {base64.b64encode(f'me:{SECRET}'.encode()).decode()}"
        if self.path.startswith("/private") and self.headers["Authorization"] != login:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path):
    def publish(repo):
        Repo(repo.path).git("--git-dir", str(bare_remote(repo.path)), "update-server-info")
        return f"http://127.0.0.1:{server.server_port}/{repo.path.name}.git"

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Host, directory=tmp_path)) as server:
        server.asked, server.released = threading.Event(), threading.Event()
        server.publish, server.handle_error = publish, lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


def test_bad_repositories_stop_no_other_and_the_order_is_the_lists(tmp_path, data, host):
    app(tmp_path / "old")
    app(tmp_path / "new", "2.0.0")
    app(tmp_path / "broken").write({"package-lock.json": "{"})
    url = host.publish(app(tmp_path / "private"))
    good, wrong = (url.replace("//", f"//me:{word}@") for word in (SECRET, f"{SECRET}x"))
    lines = ["missing", "old/", "ext::false", "broken", good, "new", wrong + "-2", "private.git"]
    code, entries = fleet("scan", write_list(tmp_path, *lines), *data)
    assert code == 2
    assert [one["exit_code"] for one in entries] == [2, 1, 2, 2, 1, 0, 2, 1]
    assert [one["repository"] for one in entries][3:6] == ["broken", url, "new"]
    alone = codegenie("scan", tmp_path / "old", *data, "--format", "json")
    assert entries[1]["result"] == entries[4]["result"] == json.loads(alone.stdout)
    assert "not valid JSON" in entries[3]["error"]["problem"]
    assert SECRET not in json.dumps(entries)


def test_each_format_says_who_has_the_advisory(tmp_path, data):
    app(tmp_path / "a|<b>")
    app(tmp_path / "new", "2.0.0")
    summary = tmp_path / "summary.md"
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    done = codegenie("fleet", "scan", "-", *data, input="a|<b>\nnew\n", cwd=tmp_path, env=env)
    assert done.returncode == 1
    assert "GHSA-1 in a  high  A fault in a\n  1 affected\n    a|<b>\n" in done.stdout
    assert "2 repositories: 1 with findings, 1 without findings." in done.stdout
    assert "| `a` | high | **1**: `a\\|<b>` |" in summary.read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_and_a_finished_one_is_not_reused(
    tmp_path, data, host, state, number
):
    first = app(tmp_path / "first")
    url = host.publish(app(tmp_path / "slow")).replace("//", f"//me:{SECRET}@")
    command = ["scan", write_list(tmp_path, "first", url), *data, "--jobs", "1"]
    with started(tmp_path / "log", *command) as process:
        wait_for(host.asked.is_set)
        process.send_signal(number)
        assert process.wait() in (130, -signal.SIGKILL)
    (journal,) = state.rglob("*.jsonl")
    assert SECRET not in journal.read_text()
    with journal.open("a") as file:
        file.write('{"schema_version": 1, "position": 1, "outc')
    host.released.set()
    app(first.path, "2.0.0")
    assert [one["exit_code"] for one in fleet(*command)[1]] == [1, 1]
    assert [one["exit_code"] for one in fleet(*command)[1]] == [0, 1]


def test_a_worker_imports_nothing_from_the_current_folder(tmp_path, data, monkeypatch):
    (listed,) = parse_list(str(app(tmp_path / "app").path), tmp_path).targets
    (tmp_path / "selectors.py").write_text("raise SystemExit(9)\n")
    monkeypatch.chdir(tmp_path)
    task = Task("run", FleetPlan(action="scan", timeout_s=300, advisories=str(data[1])), listed)
    with closing(WorkerProcess()) as process:
        assert process.perform(task, threading.Event()).exit_code == 1


def test_data_for_one_of_two_ecosystems_is_enough_and_none_is_one_error(tmp_path, data):
    (tmp_path / "site/snakes-1.dist-info").mkdir(parents=True)
    (tmp_path / "site/snakes.py").write_text(SECOND_ECOSYSTEM)
    (tmp_path / "site/snakes-1.dist-info/METADATA").write_text("Name: snakes\nVersion: 1\n")
    entry_point = "[codegenie.plugins]\nsnakes = snakes:plugin\n"
    (tmp_path / "site/snakes-1.dist-info/entry_points.txt").write_text(entry_point)
    path = filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")])
    env = {"PYTHONPATH": os.pathsep.join(path)}
    assert "snakes" in codegenie("plugins", env=env).stdout
    listed = write_list(tmp_path, app(tmp_path / "app").path)
    code, (repository,) = fleet("scan", listed, *data, env=env)
    assert (code, repository["result"]["findings"][0]["advisory"]) == (1, "GHSA-1")
    (tmp_path / "empty").mkdir()
    done = codegenie("fleet", "scan", listed, "--advisories", tmp_path / "empty", env=env)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("holds no advisory") == 1


def test_a_hung_or_killed_process_costs_only_its_repository(tmp_path, data, host):
    lines = f"{app(tmp_path / 'fine').path}\n{host.publish(app(tmp_path / 'slow'))}"
    fine, slow = parse_list(lines, tmp_path).targets
    with closing(WorkerProcess()) as process:

        def perform(target, timeout_s=300):
            plan = FleetPlan(action="scan", timeout_s=timeout_s, advisories=str(data[1]))
            return process.perform(Task("run", plan, target), threading.Event())

        def kill_when_asked():
            host.asked.wait()
            os.kill(process._child._pid, signal.SIGKILL)

        threading.Thread(target=kill_when_asked, daemon=True).start()
        assert "ended with code 137" in perform(slow).error.problem
        assert "stopped after 1 s" in perform(slow, 1).error.problem
        assert perform(fine).exit_code == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["scan", "nowhere"], "Can't read the list"),
        (["scan", "list.txt", "--set", "scan.typo=1"], "Unknown setting"),
        (["fix", "list.txt", "--branch", "a b"], "not a valid branch"),
        (["fix", "list.txt", "--dry-run", "--push"], "no branch to push"),
        (["scan", "list.txt", "--temporal", "no port"], "HOST:PORT"),
        (["scan", "list.txt", "--temporal", "no port", "--jobs", "2"], "worker's choice"),
    ],
)
def test_bad_usage_is_one_error(tmp_path, data, args, message):
    write_list(tmp_path, "a", "b")
    done = codegenie("fleet", *args, *data, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count(message)) == (2, "", 1)


def test_without_the_extra_only_temporal_is_refused(tmp_path, data):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['temporalio'] = None\n")
    command = ["fleet", "scan", write_list(tmp_path, app(tmp_path / "old").path), *data]
    env = {"PYTHONPATH": str(tmp_path)}
    assert codegenie(*command, env=env).returncode == 1
    assert "codegenie[fleet]" in codegenie(*command, "--temporal", "no port", env=env).stderr


def test_a_clone_with_nothing_to_fix_is_not_kept(tmp_path, data, state):
    urls = [app(tmp_path / "new", "2.0.0").path.as_uri(), Repo(tmp_path / "empty").path.as_uri()]
    _, entries = fleet("fix", write_list(tmp_path, *urls), *data)
    assert [one["exit_code"] for one in entries] == [0, 2]
    assert not list(state.rglob(".git"))


def test_a_urls_branch_outlives_the_cache_and_is_pushed_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / "cache"))
    with new_world(tmp_path) as world:
        remote = bare_remote(vulnerable_copies(world, 1)[0])
        command = ["fix", write_list(tmp_path, remote.as_uri()), "--advisories", world.advisories]
        code, (entry,) = fleet(*command)
        assert (code, branches(remote)) == (0, ["main"])
        codegenie("cache", "clear", check=True)
        kept = Repo(Path(entry["branch_at"]["folder"]))
        assert kept.git("rev-parse", BRANCH) == entry["result"]["commit"]
        done = codegenie("fleet", *command, "--push")
    assert f"1 fixed; {BRANCH} at origin" in done.stdout
    assert kept.git("ls-remote", "origin", BRANCH).startswith(entry["result"]["commit"])


def test_projects_of_one_repository_get_a_branch_and_a_pull_request_each(tmp_path):
    with new_world(tmp_path) as world:
        vulnerable_copies(world, 0)
        names = ("package.json", "package-lock.json", "test.js")
        world.repo.commit({f"sub/{name}": (world.repo.path / name).read_text() for name in names})
        with hosting(world.repo) as github:
            env = github.env | {"GH_TOKEN": "", "GITHUB_REPOSITORY": SLUG}
            listed = write_list(tmp_path, "repo", "repo/sub")
            code, entries = fleet("fix", listed, "--advisories", world.advisories, "--pr", env=env)
    assert code == 0, entries
    written = [one["result"]["branch"] for one in entries]
    assert branches(github.remote) == [*written, "main"]
    assert written[1].startswith(f"{BRANCH}-sub-")
    assert {one["result"]["pull_request"]["number"] for one in entries} == {1, 2}


def test_a_kept_clone_follows_its_remote_but_loses_no_persons_work(repo, tmp_path):
    repo.commit({"a": "1"})
    folder, url = tmp_path / "clone", repo.path.as_uri()
    clone_or_update(url, folder)
    repo.git("commit", "--amend", "--message", "rewritten")
    repo.commit({"a": "2"})
    clone_or_update(url, folder)
    assert (folder / "a").read_text() == "2"
    mine = Repo(folder).write({"a": "mine"})
    for _ in ("uncommitted", "committed"):
        with pytest.raises(CodegenieError, match="would lose"):
            clone_or_update(url, folder)
        mine.commit()


def test_a_push_repeats_nothing_and_replaces_only_codegenies_commits(repo):
    def fix_and_push(content, message="Upgrade"):
        with open_repository(repo.path) as repository:
            base = repository.snapshot("HEAD")
            head = repository.edit(base, {"a": content}, message)
            push(repo.path, BRANCH, base.commit, write_branch(repository, base, head, message))
        return head.commit

    repo.commit({"a": "1"})
    repo.git("remote", "add", "origin", str(bare_remote(repo.path)))
    first = fix_and_push(b"2")
    fix_and_push(b"2", "Again")
    assert repo.git("ls-remote", "origin", BRANCH).startswith(first)
    second = fix_and_push(b"3")
    assert repo.git("ls-remote", "origin", BRANCH).startswith(second)
    repo.commit({"b": "private"})
    with pytest.raises(CodegenieError, match="origin doesn't have"):
        fix_and_push(b"4", "Later")
    repo.git("push", "--force", "origin", f"HEAD:{BRANCH}")
    repo.git("reset", "--hard", "HEAD~")
    with pytest.raises(CodegenieError, match="person's commit"):
        fix_and_push(b"5")


def test_a_fix_for_a_feature_branch_does_not_replace_that_of_the_default_branch(repo):
    def fix_and_push():
        with open_repository(repo.path) as repository:
            base = repository.snapshot("HEAD")
            head = repository.edit(base, {"a": b"2"}, "Upgrade")
            push(repo.path, BRANCH, base.commit, write_branch(repository, base, head, BRANCH))

    repo.commit({"a": "1"})
    repo.git("remote", "add", "origin", str(bare_remote(repo.path)))
    fix_and_push()
    before = repo.git("ls-remote", "origin", BRANCH)
    repo.git("checkout", "-b", "wip")
    repo.commit({"b": "unfinished"})
    repo.git("push", "origin", "wip")
    with pytest.raises(CodegenieError, match="would add the commits of wip"):
        fix_and_push()
    assert repo.git("ls-remote", "origin", BRANCH) == before


def test_an_advisory_that_the_data_lacks_is_no_all_clear(tmp_path):
    record = osv.record("GHSA-12", "a", "2.0.0") | {"aliases": ["CVE-2030-12"]}
    data = ["--advisories", osv.write_zip(tmp_path / "a.zip", record)]
    listed = write_list(tmp_path, *(app(tmp_path / name, "2.0.0").path for name in "ab"))
    asked = [f"--advisory={name}" for name in ("cve-2030-12", "ghsa-12", "CVE-2030-1")]
    note = "The advisory data has no CVE-2030-1, so it was not looked for."
    for action in ("scan", "fix"):
        assert fleet(action, listed, *data, *asked)[1][0]["result"]["notes"] == [note]
    report = codegenie("fleet", "scan", listed, *data, *asked, "--format=markdown").stdout
    assert report.startswith("## ⚠️")
    assert f"In all 2 repositories: {note}" in report


def test_a_repository_that_ignores_an_advisory_is_named(tmp_path, data):
    rule = '[[scan.ignore]]\nadvisory = "GHSA-1"\nreason = "Unused."\nexpires = 2999-01-01\n'
    app(tmp_path / "old").write({"codegenie.toml": rule})
    app(tmp_path / "new", "2.0.0")
    report = codegenie("fleet", "scan", write_list(tmp_path, "old", "new"), *data).stdout
    assert "1 ignored\n    old\n" in report
    assert "In old: codegenie.toml ignores some findings." in report
    assert "1 with only ignored findings, 1 without findings" in report


def test_a_project_keeps_its_branch_when_it_is_listed_alone(repo):
    def suffixes(*folders):
        listing = parse_list("\n".join(folders), repo.path)
        separate_branches(listing, BRANCH)
        return [one.branch_suffix for one in listing.targets]

    repo.commit({"apps/api/a": "", "apps/web/a": ""})
    assert suffixes("apps/api") == [""]
    api, web = suffixes("apps/api", "apps/web")
    assert api != web
    repo.git("branch", BRANCH + api)
    assert suffixes("apps/api") == suffixes("apps/api", ".")[:1] == [api]


def test_a_resumed_fix_does_again_what_has_changed_since(tmp_path, host):
    with new_world(tmp_path) as world:
        kept, lost = vulnerable_copies(world, 2)
        slow = host.publish(Repo(tmp_path / "slow"))
        listed = write_list(tmp_path, kept, lost, slow)
        command = ["fix", listed, "--advisories", world.advisories, "--jobs", "1"]
        plan = codegenie("fleet", "fix", "-", *command[2:], "--dry-run", input=str(kept)).stdout
        assert f"{kept}: leaf 1.0.0 → 1.0.1" in plan
        with started(tmp_path / "log", *command) as process:
            wait_for(host.asked.is_set)
            process.send_signal(signal.SIGINT)
            process.wait()
        assert "The same command goes on" in (tmp_path / "log").read_text()
        host.released.set()
        Repo(lost).git("branch", "-D", BRANCH)
        report = codegenie("fleet", *command).stdout
    assert branches(lost) == [BRANCH, "main"]
    assert "1 repository had been done before an interruption" in report
    assert "2 fixed on a branch, 1 could not run" in report
