import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie import CodegenieError
from codegenie.git.folder import FolderSnapshot
from codegenie_node.project.formats import object_lines
from codegenie_npm.lockfile import read_lockfile
from codegenie_npm.sync import mismatches
from npm_files import project, release

TREE = {
    "a": release("a", "1.0.0", dependencies={"b": "^1"}, optionalDependencies={"c": "^1"}),
    "b": release("b", "1.0.0", peerDependencies={"absent": "*"}),
    "c": release("c", "1.0.0"),
}


def read(repo, files):
    return read_lockfile(FolderSnapshot(repo.write(files).path), "package-lock.json")


def problems(repo, files):
    lockfile = read(repo, files)
    return [finding.message for finding in mismatches(FolderSnapshot(repo.path), lockfile)]


def asking(dependencies, **manifest):
    return project({"a": "^1"}, TREE) | {"package.json": {"dependencies": dependencies, **manifest}}


def locking(**entries):
    return project({"a": "^1"}, {key: entry for key, entry in (TREE | entries).items() if entry})


def npm(repo, *args):
    command = ["npm", *args, "--offline", "--ignore-scripts", "--no-audit"]
    subprocess.run(command, cwd=repo.path, check=True, capture_output=True)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_what_npm_writes_is_read_and_in_sync(repo, version):
    repo.write(
        {
            "package.json": {"dependencies": {"near": "file:near", "packed": "./packed-1.0.0.tgz"}},
            "near/package.json": {"name": "near", "version": "1.0.0"},
            "src/package.json": {
                "name": "packed",
                "version": "1.0.0",
                "dependencies": {"inner": "^2"},
                "bundleDependencies": ["inner"],
            },
            "src/node_modules/inner/package.json": {"name": "inner", "version": "2.0.0"},
        }
    )
    npm(repo, "pack", "./src")
    npm(repo, "install", f"--lockfile-version={version}")
    packages = read(repo, {}).packages
    assert {key: (p.source, p.resolved, p.bundled) for key, p in packages.items()} == {
        "node_modules/near": ("link", "near", False),
        "node_modules/packed": ("tarball", "packed-1.0.0.tgz", False),
        "node_modules/packed/node_modules/inner": ("registry", None, True),
    }
    lines = (repo.path / "package-lock.json").read_text().split("\n")
    assert all(f'{p.name}": {{' in lines[p.line - 1] for p in packages.values())
    assert problems(repo, {}) == []


def test_workspaces_that_come_and_go_are_noticed(repo):
    one = {"name": "one", "version": "1.0.0"}
    two = {"dependencies": {"one": "^1"}}
    repo.write(
        {
            "package.json": {"workspaces": ["p/*"]},
            "p/one/package.json": one,
            "p/two/package.json": two,
        }
    )
    npm(repo, "install")
    assert list(read(repo, {}).importers) == ["", "p/one", "p/two"]
    assert problems(repo, {}) == []
    assert problems(repo, {"p/two/package.json": None, "p/three/package.json": two}) == [
        "The lockfile still has the workspace p/two, which is gone.",
        "The lockfile lacks the workspace three.",
    ]


def test_version_1_keeps_aliases_and_sources_in_the_version(repo):
    old = {
        "nick": {"version": "npm:real@1.0.0", "requires": {"fork": "github:u/r", "b": "1.0.0"}},
        "fork": {"version": "github:u/r#" + "a" * 40},
        "b": {"version": "1.0.1"},
    }
    files = {
        "package.json": {"dependencies": {"nick": "npm:real@^1"}},
        "package-lock.json": {"lockfileVersion": 1, "dependencies": old},
    }
    nick, fork, _ = read(repo, files).packages.values()
    assert (nick.name, nick.version, fork.source) == ("real", "1.0.0", "git")
    assert problems(repo, {}) == []


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        (asking({"a": "^2"}), "needs a@^2, but the lockfile has a@1.0.0"),
        (asking({"a": "^1", "d": "*"}), "needs d@*, which is not locked"),
        (asking({}), "still has a"),
        (asking({"a": "npm:other@^1"}), "needs a@npm:other@^1"),
        (asking({"a": "u/r"}), "needs a@u/r"),
        (asking({"a": "^1"}, peerDependencies={"d": "*"}), "needs d@*"),
        (asking({"a": "^1"}, overrides={"b": "1.5.0"}), "b@1.5.0 (by an override)"),
        (asking({"a": "^1"}, overrides={"a": {"b@1": "2"}}), "b@2 (by an override)"),
        (asking({"a": "^1"}, overrides={"a": "1.0.0"}), "conflicts with the direct"),
        (locking(b=release("b", "2.0.0")), "node_modules/a needs b@^1"),
        (locking(b=release("other", "1.0.0", name="other")), "the lockfile has other@1.0.0"),
        (locking(c=None), "needs c@^1, which is not locked"),
        (locking(d=release("d", "1.0.0")), "Nothing depends on node_modules/d"),
        (locking(d=release("d", "1.0.0", peer=True, dependencies={"d": "*"})), "Nothing depends"),
    ],
)
def test_a_mismatch_is_found_once(repo, files, problem):
    (found,) = problems(repo, files)
    assert problem in found


@pytest.mark.parametrize(
    "files",
    [
        asking({"a": ">=1"}),
        asking({"a": "latest"}),
        asking({}, devDependencies={"a": "^1"}),
        asking({"a": "^1"}, overrides={"a": "$a", "b@2": "2.1.0", "other": {"b": "9"}}),
        asking(
            {"a": "^1"}, peerDependencies={"d": "*"}, peerDependenciesMeta={"d": {"optional": True}}
        ),
        project({"a": "^1"}, TREE | {"b": release("b", "2.0.0")}, overrides={"a": {"b": "^2"}}),
        project(
            {"a": "^1"}, TREE | {"b": release("x", "1.0.0", name="x")}, overrides={"b": "npm:x@1"}
        ),
        locking(c=release("c", "1.0.0", dependencies={"d": "*"}, bundleDependencies=["d"])),
    ],
)
def test_what_npm_accepts_is_in_sync(repo, files):
    assert problems(repo, files) == []


@pytest.mark.parametrize(
    "content",
    ["", "[]", "{}", {"lockfileVersion": 5}, {"packages": []}, {"dependencies": {"a": 1}}],
)
def test_what_is_no_lockfile_is_refused(repo, content):
    with pytest.raises(CodegenieError, match=r"package-lock\.json"):
        read(repo, {"package.json": {}, "package-lock.json": content})


TEXT = st.text('a{}":\\\n', max_size=4)
VALUES = st.recursive(
    TEXT, lambda inner: st.dictionaries(TEXT, inner) | st.lists(inner), max_leaves=5
)


@given(st.dictionaries(TEXT, VALUES, max_size=3))
def test_objects_are_placed_whatever_strings_hold(value):
    text = json.dumps(value, indent=1)
    opening = [n for n, line in enumerate(text.split("\n"), 1) if line.endswith(("{", "{}", "{},"))]
    assert [line for _, line in object_lines(text)] == opening
