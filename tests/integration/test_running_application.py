"""Tests that reach the application over the network."""

import tomllib

from codegenie import verify
from support import codegenie

SERVER = 'require("http").createServer((_, out) => out.end("hello")).listen(4123);\n'
ASKS = """
require("node:test").it("greets", async () => {
  require("assert").equal(await (await fetch("http://localhost:4123")).text(), "hello");
});
"""
FILES = {
    "package.json": {"name": "app", "scripts": {"start": "node server.js", "test": "node --test"}},
    "server.js": SERVER,
    "a.test.js": ASKS,
}
SETTINGS = {"codegenie.toml": '[tests]\nstart = "npm start"\nport = 4123\n'}


def judged(repo, base, change):
    before, after = repo.commit(FILES | SETTINGS | base), repo.commit(change)
    result = verify(repo.path, base=before, head=after)
    return next(each.signal for each in result.signals if each.kind == "tests")


def test_init_finds_that_the_application_must_be_up(repo):
    repo.commit(FILES)
    done = codegenie("init", repo.path)
    assert done.returncode == 0, done.stderr
    assert tomllib.loads(done.stdout)["tests"] == {"start": "npm run start", "port": 4123}


def test_a_patch_that_keeps_the_application_from_starting_fails(repo):
    signal = judged(repo, {}, {"server.js": f'throw new Error("no " + 42);\n{SERVER}'})
    assert signal.status == "failed"
    assert "no 42" in signal.findings[0].message


def test_an_application_that_never_starts_is_no_old_failure(repo):
    signal = judged(repo, {"server.js": ""}, {"README.md": "Words.\n"})
    assert signal.status == "degraded"
    assert "no server on port 4123" in signal.summary
