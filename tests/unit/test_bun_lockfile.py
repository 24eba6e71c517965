import json
from types import SimpleNamespace

import pytest

from codegenie.errors import CodegenieError
from codegenie.git import open_repository
from codegenie_bun import bunfig, registries
from codegenie_bun.manager import BUN
from codegenie_bun.release import PINNED, choose_version, platform_package
from support import Repo

ROOT = {"name": "app", "workspaces": ["lib"], "dependencies": {"a": "^1.0.0", "old": "npm:@s/b@1"}}
LOCK = """\
{
  "lockfileVersion": 1, // "packages": { "in": ["a comment"] }
  "workspaces": {
    "": { "name": "app", "dependencies": { "a": "^1.0.0", "old": "npm:@s/b@1", }, },
    "lib": { "name": "@s/lib", "version": "3.0.0", "devDependencies": { "@s/b": "^2.0.0" } },
  },
  "packages": {
    "@s/b": ["@s/b@1.5.0", "", {}, "sha512-b15"],
    "@s/lib": ["@s/lib@workspace:lib"],
    "a": ["a@1.0.0", "", { "dependencies": { "@s/b": "^1.0.0", "in": "*", "g": "o/g" } }, ""],
    "g": ["g@github:o/g#abc1234", {}, "o-g-abc1234"],
    "old": ["@s/b@1.5.0", "", {}, "sha512-b15"],
    "@s/lib/@s/b": ["@s/b@2.0.0", "https://mirror.example/b-2.0.0.tgz", {}, "sha512-b2"],
    "a/in": ["in@1.0.0", "", { "dependencies": { "deep": "*" }, "bundled": true }, "sha512-in"],
    "a/deep": ["deep@1.0.0", "", {}, "sha512-deep"],
  }
}
"""
FILES = {
    "package.json": ROOT,
    "lib/package.json": {"name": "@s/lib", "devDependencies": {"@s/b": "^2.0.0"}},
    "bun.lock": LOCK,
}


@pytest.fixture(scope="module")
def side(tmp_path_factory):
    """The project with these files changed."""
    repo = Repo(tmp_path_factory.mktemp("bun"))
    repo.commit(FILES)
    with open_repository(repo.path) as repository:
        start = repository.snapshot("HEAD")

        def changed(files):
            texts = {p: c if isinstance(c, str) else json.dumps(c) for p, c in files.items()}
            return repository.edit(start, {p: t.encode() for p, t in texts.items()}, "change")

        yield changed


@pytest.mark.parametrize("text", [LOCK, "\ufeff" + LOCK.replace("\n", "\r\n").replace("  ", "\t")])
def test_each_dependent_gets_the_nearest_copy(side, text):
    lockfile = BUN.read_lockfile(snapshot := side({"bun.lock": text + "\n"}))
    packages = lockfile.packages
    assert [edge.target for edge in packages["a"].dependencies] == ["@s/b", "a/in", "g"]
    (own,) = lockfile.importers["lib"]
    assert (own.kind, packages[own.target].version, packages[own.target].line) == (
        "dev",
        "2.0.0",
        13,
    )
    assert packages[own.target].resolved == "https://mirror.example/b-2.0.0.tgz"
    assert (str(packages["old"]), packages["old"].integrity) == ("@s/b@1.5.0", "sha512-b15")
    assert (packages["g"].source, packages["g"].integrity) == ("git", None)
    assert (packages["@s/lib"].source, packages["@s/lib"].resolved) == ("link", "lib")
    assert {key for key, package in packages.items() if package.bundled} == {"a/in", "a/deep"}
    assert not list(BUN.mismatches(snapshot, lockfile))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "not a Bun lockfile"),
        ("no {{{ lockfile", "not a Bun lockfile"),
        ('{"lockfileVersion": 1, "workspaces": {}}', "lacks the root"),
        (LOCK.replace('Version": 1', 'Version": 4'), "Upgrade codegenie"),
        (LOCK.replace('"", {}, "sha512-deep"', '""'), "broken entry for a/deep, in line 15"),
        (LOCK.replace('  "workspaces"', '  "packages": {},\n  "workspaces"'), "a second time"),
        (
            LOCK.replace('    "old": [', '<<<<<<< HEAD\n=======\n>>>>>>> x\n    "old": ['),
            "conflict",
        ),
    ],
)
def test_what_is_no_lockfile_is_an_error(side, text, problem):
    with pytest.raises(CodegenieError, match=problem):
        BUN.read_lockfile(side({"bun.lock": text}))


def test_a_mark_that_bun_ignores_makes_no_bundle(side):
    marked = LOCK.replace('abc1234", {}', 'abc1234", { "bundled": true }')
    assert not BUN.read_lockfile(side({"bun.lock": marked})).packages["g"].bundled


def needs(**dependencies):
    return ROOT | {"dependencies": ROOT["dependencies"] | dependencies}


@pytest.mark.parametrize(
    ("manifest", "edit", "problem"),
    [
        (needs(a=">=1"), None, None),
        (needs(a="^2.0.0"), None, "needs a@^2.0.0, but the lockfile has a@1.0.0"),
        (needs(new="1"), None, "needs new@1, which is not locked"),
        (needs(a="catalog:") | {"catalog": {"a": "1.0.0"}}, None, None),
        (needs(a="catalog:") | {"catalog": {"a": "1.0.1"}}, None, "needs a@1.0.1"),
        (ROOT | {"overrides": {"a": "1.0.1"}}, None, "the lockfile has a@1.0.0"),
        (ROOT | {"dependencies": {"a": "^1.0.0"}}, None, "still has old"),
        (ROOT | {"workspaces": []}, None, "still has the workspace lib"),
        (ROOT, ('"a@1.0.0"', '"other@1.0.0"'), "the lockfile has other@1.0.0"),
        (ROOT, ('"@s/b": ["@s/b@1.5.0"', '"@s/b": ["@s/b@0.1.0"'), "a needs @s/b@^1.0.0, but"),
        (
            ROOT | {"overrides": {"a": {"@s/b": "0.1.0"}}},
            ('b": ["@s/b@1.5', 'b": ["@s/b@0.1'),
            None,
        ),
        (ROOT, ("github:o/g", "github:stranger/g"), "the lockfile has g@github:stranger"),
        (
            ROOT,
            ('    "old": [', '    "x": ["x@1.0.0", "", {}, ""],\n    "old": ['),
            "Nothing needs x",
        ),
        (ROOT, ('"sha512-b15"', '""'), "differ in their address or hash"),
    ],
)
def test_a_lockfile_that_disagrees_is_out_of_sync(side, manifest, edit, problem):
    snapshot = side(
        {"package.json": manifest, "bun.lock": LOCK.replace(*edit, 1) if edit else LOCK}
    )
    found = [finding.message for finding in BUN.mismatches(snapshot, BUN.read_lockfile(snapshot))]
    assert any(problem in message for message in found) if problem else not found


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"bun.lock": '{"lockfileVersion": 0}'}, PINNED[0]),
        ({"bun.lock": '{"lockfileVersion": 1}'}, PINNED[1]),
        ({"bun.lock": '{"lockfileVersion": 1, "configVersion": 0}'}, PINNED[2]),
        ({"bun.lock": '{"lockfileVersion": 3}'}, PINNED[3]),
        ({"package.json": {"packageManager": "bun@1.3.1"}, ".bun-version": "1.2.0"}, "1.3.1"),
        ({".bun-version": "v1.2.4\r\n"}, "1.2.4"),
        ({".bun-version": "latest"}, PINNED[3]),
        ({"package.json": {"engines": {"bun": ">=1.3"}}}, PINNED[2]),
        ({"package.json": {"engines": {"bun": "~1.4.1"}}}, "~1.4.1"),
        ({"package.json": {"packageManager": "bun@1.0.0"}}, PINNED[0]),
    ],
)
def test_the_release_is_the_projects_or_one_that_fits_its_lockfile(side, files, version):
    assert choose_version(side(files)) == version


@pytest.mark.parametrize(
    ("version", "platform", "libc", "build"),
    [
        ("1.2.23", "linux-x64", "glibc", "linux-x64-baseline"),
        ("1.2.23", "linux-x64", "", "linux-x64-musl-baseline"),
        ("1.5.0", "linux-x64", "glibc", "linux-x64"),
        ("1.2.23", "darwin-arm64", "", "darwin-aarch64"),
    ],
)
def test_the_build_runs_on_this_machine(version, platform, libc, build):
    assert platform_package(version, platform, libc) == f"@oven/bun-{build}"


@pytest.fixture
def tools(side, tmp_path, monkeypatch):
    """Given the base's bunfig.toml and the user's."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))

    def make(text, users=""):
        (tmp_path / ".bunfig.toml").write_text(users)
        return SimpleNamespace(
            base=side({"bunfig.toml": text}), npm_connection={}, project=tmp_path
        )

    return make


def test_registries_come_from_the_base_and_the_user(tools, monkeypatch):
    monkeypatch.setenv("SECRET", "s3")
    base = '[install.scopes]\nacme = { url = "https://a.example/npm", token = "$SECRET" }'
    users = 'install.registry = "https://me:pw@mirror.example"'
    assert BUN.connection(tools(base, users)) == {
        "registry": ["https://mirror.example/"],
        "//mirror.example/:username": ["me"],
        "//mirror.example/:_password": ["cHc="],
        "@acme:registry": ["https://a.example/npm/"],
        "//a.example/npm/:_authToken": ["s3"],
    }


def test_a_scope_with_an_unset_address_does_not_fall_back_to_the_public_registry(tools):
    with pytest.raises(CodegenieError, match=r"@acme:registry in bunfig\.toml is not a URL"):
        BUN.connection(tools('install.scopes.acme = "$NOT_SET"'))


def test_an_entry_without_an_address_is_fetched_from_its_scopes_registry():
    text = registries.with_addresses(LOCK, {"@s:registry": ["https://s.example/npm"]})
    assert text.count('"https://s.example/npm/@s/b/-/b-1.5.0.tgz"') == 2
    assert '["a@1.0.0", "", ' in text


def test_a_hosts_token_serves_a_registry_below_it():
    connection = {"registry": ["https://s.example/npm"], "//s.example/:_authToken": ["t"]}
    assert registries.with_exact_credentials(connection)["//s.example/npm/:_authToken"] == ["t"]


def test_the_release_age_has_its_exceptions(tools):
    users = "install.minimumReleaseAge = 60"
    age = BUN.release_age(tools('install.minimumReleaseAgeExcludes = ["a"]', users))
    assert (age.seconds, age.exempts("a", "1.0.0"), age.exempts("b", "1.0.0")) == (60, True, False)
    assert BUN.release_age(tools("install.minimumReleaseAge = 0", users)) is None


def test_scripts_see_no_token_and_start_as_at_the_base(side):
    settings = 'install.registry = { url = "https://a.example", token = "t" }\n'
    head = side({"bunfig.toml": f'{settings}run.shell = "bun"\ntest.preload = ["./dom.ts"]\n'})
    written = dict(BUN.trusted_settings(side({"bunfig.toml": settings}), head))["bunfig.toml"]
    assert bunfig.committed(side({"bunfig.toml": written.decode()})) == {
        "test": {"preload": ["./dom.ts"]}
    }
