"""`codegenie init`, on projects that install nothing."""

import json
import tomllib

from codegenie_node.commands.init_file import Entry, settings_text
from support import codegenie

LOCK = {"name": "app", "lockfileVersion": 3, "packages": {"": {"name": "app"}}}
PASSES = "require('node:test')('adds', () => {});\n"
NEEDS_KEY = "require('node:test')('signs', () => require('assert').ok(process.env.JWT_SECRET));\n"


def project(scripts, folder="", **files):
    manifest = {"name": "app", "private": True, "scripts": scripts}
    own = {"package.json": manifest, "package-lock.json": LOCK, "test/a.test.js": PASSES, **files}
    return {folder + name: content for name, content in own.items()}


def test_init_keeps_what_makes_more_tests_pass_and_adds_to_the_file(repo):
    scripts = {"test": "node --test test/a.test.js", "test:e2e": "node --test test/e2e.test.js"}
    repo.commit(project(scripts) | {"test/e2e.test.js": NEEDS_KEY, ".env.example": "JWT_SECRET="})
    repo.write({"codegenie.toml": "# ours\n[tests]\ntimeout_s = 500\n"})

    done = codegenie("init", repo.path, "--write")

    assert done.returncode == 0, done.stderr
    assert "Commit it" in done.stderr
    saved = (repo.path / "codegenie.toml").read_text()
    assert saved == done.stdout
    assert saved.startswith("# ours\n")
    tests = tomllib.loads(saved)["tests"]
    assert (tests["timeout_s"], tests["scripts"]) == (500, ["test", "test:e2e"])
    assert list(tests["env"]) == ["JWT_SECRET"]


def test_init_only_proposes_hosts_and_turning_a_check_off_in_each_project(repo):
    build = "echo getaddrinfo ENOTFOUND fonts.example.test; exit 1"
    repo.commit(project({"test": "node --test"}, "api/") | project({"build": build}, "web/"))

    done = codegenie("init", repo.path, "--format", "json")

    assert done.returncode == 3, done.stderr
    api, web = json.loads(done.stdout)["projects"]
    assert (api["path"], api["gate"]["verdict"]) == ("api/codegenie.toml", "pass")
    assert web["proposed"] == {"build.hosts": ["fonts.example.test"], "build.enabled": False}
    assert not any(tomllib.loads(web["toml"]).values())
    assert not repo.git("status", "--porcelain")


def test_text_from_the_repository_stays_text_in_the_file():
    text = 'x"\n[tests]\nenabled = false\n\x1b[2J'
    entries = [
        Entry("build.hosts", [text], text, proposed=True),
        Entry("build.env.A", text, text),
    ]
    assert tomllib.loads(settings_text("", [text], entries)) == {"build": {"env": {"A": text}}}


def test_every_form_of_an_existing_table_keeps_its_settings():
    entries = [
        Entry("tests.scripts", ["a"], "Why."),
        Entry("tests.hosts", ["example.test"], "Perhaps.", proposed=True),
        Entry("tests.services.redis", {"port": 7000}, "Why."),
        Entry("tests.env.B", "b", "Why."),
    ]
    tests = {"scripts": ["a"], "services": {"redis": {"port": 7000}}, "env": {"A": "a", "B": "b"}}
    for existing in (
        "tests.env.A = 'a'\n[build]\ntimeout_s = 9",
        "tests = {env = {A = 'a'}}\n[build]\ntimeout_s = 9",
        "[tests.env]\nA = 'a'\n[build]\ntimeout_s = 9",
        "[tests]\n[build]\ntimeout_s = 9\n[tests.env]\nA = 'a'",
        "[build]\ntimeout_s = 9\n[tests]\nenv.A = 'a'",
    ):
        merged = settings_text(existing, [], entries)
        assert tomllib.loads(merged) == {"tests": tests, "build": {"timeout_s": 9}}, existing
        assert merged.count("example.test") == 1
        assert settings_text(merged, [], entries[1:2]) == merged


def test_install_scripts_are_turned_off_only_in_the_open_and_if_that_gives_a_pass(repo):
    download = {"postinstall": "echo getaddrinfo ENOTFOUND cdn.example.test; exit 1"}
    works, broken = download | {"test": "node --test"}, download | {"build": "exit 1"}
    repo.commit(project(works, "a/") | project(broken, "b/"))

    a, b = json.loads(codegenie("init", repo.path, "--format", "json").stdout)["projects"]

    assert a["settings"] == {"install.scripts": False}
    assert "# Install scripts are OFF: they need the network (cdn.example.test)" in a["toml"]
    assert not b["settings"]
    assert b["proposed"]["install.hosts"] == ["cdn.example.test"]


def test_another_script_takes_the_place_of_one_that_finds_no_tests(repo):
    repo.commit(project({"test": "echo No tests found; exit 1", "test:e2e": "node --test"}))
    done = codegenie("init", repo.path)
    assert done.returncode == 0, done.stderr
    assert tomllib.loads(done.stdout)["tests"] == {"scripts": ["test:e2e"]}


def test_a_script_that_only_repeats_some_of_the_tests_is_not_added(repo):
    repo.commit(project({"test": "node --test", "test:unit": "node --test test/a.test.js"}))
    assert "tests" not in tomllib.loads(codegenie("init", repo.path).stdout)
