import json

import pytest

from codegenie.errors import CodegenieError
from codegenie_pnpm import settings
from codegenie_pnpm.builds import decision
from codegenie_pnpm.manager import PNPM
from codegenie_pnpm.release import choose_version
from codegenie_pnpm.version import PINNED

COMMIT = "a" * 40
MANIFEST = {"dependencies": {"a": "^1.0.0", "old": "npm:@s/b@^2.0.0"}}
VERSION_5 = """\
lockfileVersion: 5.4
specifiers: {a: ^1.0.0, old: 'npm:@s/b@^2.0.0'}
dependencies: {a: 1.10.0_@s+b@2.0.0, old: /@s/b/2.0.0}
packages:
  /a/1.10.0_@s+b@2.0.0:
    resolution: {integrity: sha512-a}
    dependencies: {'@s/b': 2.0.0}
  /@s/b/2.0.0:
    resolution: {integrity: sha512-b}
"""
VERSION_6 = """\
lockfileVersion: '6.0'
dependencies:
  a: {specifier: ^1.0.0, version: 1.10.0(@s/b@2.0.0)}
  old: {specifier: 'npm:@s/b@^2.0.0', version: /@s/b@2.0.0}
packages:
  /a@1.10.0(@s/b@2.0.0):
    resolution: {integrity: sha512-a}
    dependencies: {'@s/b': 2.0.0}
  /@s/b@2.0.0:
    resolution: {integrity: sha512-b}
"""
VERSION_9 = """\
lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      a: {specifier: ^1.0.0, version: 1.10.0(@s/b@2.0.0)}
      old: {specifier: 'npm:@s/b@^2.0.0', version: '@s/b@2.0.0'}
packages:
  a@1.10.0:
    resolution: {integrity: sha512-a}
  '@s/b@2.0.0':
    resolution: {integrity: sha512-b}
snapshots:
  a@1.10.0(@s/b@2.0.0):
    dependencies: {'@s/b': 2.0.0}
  '@s/b@2.0.0': {}
"""
TWO_DOCUMENTS = f"---\nlockfileVersion: '9.0'\npackages:\n  pnpm@12.0.0: {{}}\n---\n{VERSION_9}"
EVERY = {"5": VERSION_5, "6": VERSION_6, "9": VERSION_9, "documents": TWO_DOCUMENTS}


@pytest.fixture
def read(repo):
    def read(text, files=None):
        files = {"package.json": MANIFEST, "pnpm-lock.yaml": text} | (files or {})
        with repo.snapshots({}, files) as (_, head):
            lockfile = PNPM.read_lockfile(head)
            return lockfile, [finding.message for finding in PNPM.mismatches(head, lockfile)]

    return read


@pytest.mark.parametrize("text", EVERY.values(), ids=EVERY)
def test_every_version_gives_the_same_graph_even_with_a_bom_and_crlf(read, text):
    lockfile, problems = read("\ufeff" + text.replace("\n", "\r\n"))
    a, old = (lockfile.packages[edge.target] for edge in lockfile.importers[""])
    assert (a.name, a.version, a.integrity, a.source) == ("a", "1.10.0", "sha512-a", "registry")
    assert (old.name, old.version) == ("@s/b", "2.0.0")
    assert lockfile.packages[a.dependencies[0].target] == old
    assert "sha512-a" in text.splitlines()[a.line]
    assert (len(lockfile.packages), problems) == (2, [])


@pytest.mark.parametrize(
    ("resolution", "source", "resolved"),
    [
        (f"type: git, repo: 'ssh://h/r', commit: {COMMIT}", "git", f"ssh://h/r#{COMMIT}"),
        ("tarball: 'file:vendor/a.tgz'", "tarball", "vendor/a.tgz"),
        ("type: directory, directory: ./vendor/a", "link", "vendor/a"),
        ("tarball: 'https://example.invalid/a.tgz'", "registry", "https://example.invalid/a.tgz"),
    ],
)
def test_the_resolution_decides_the_source(read, resolution, source, resolved):
    lockfile, _ = read(VERSION_9.replace("integrity: sha512-a", resolution))
    package = lockfile.packages[lockfile.importers[""][0].target]
    assert (package.source, package.resolved) == (source, resolved)


@pytest.mark.parametrize(
    ("text", "files", "problem"),
    [
        (VERSION_9.replace("specifier: ^1.0.0", "specifier: ^1.1.0"), {}, "written for ^1.1.0"),
        (VERSION_9.replace("1.10.0", "0.9.0"), {}, "the lockfile has a@0.9.0"),
        (VERSION_9.replace("{'@s/b': 2.0.0}", "{c: 1.0.0}"), {}, "a needs c@1.0.0"),
        (VERSION_6, {"package.json": {"dependencies": {"a": "^1.0.0"}}}, "does not have old"),
        (VERSION_5, {"package.json": MANIFEST | {"devDependencies": {"c": "1"}}}, "needs c@1"),
        (VERSION_9, {"pnpm-workspace.yaml": "overrides: {c: 2.0.0}"}, "override c is 2.0.0"),
        (VERSION_9 + "overrides: {c: 2.0.0}\n", {}, "override c is gone"),
        (VERSION_9, {"pnpm-workspace.yaml": "patchedDependencies: {a: p}"}, "lacks a patch of a"),
        (
            VERSION_9,
            {
                "pnpm-workspace.yaml": "packages: [w]",
                "w/package.json": {"dependencies": {"a": "1"}},
            },
            "needs a@1, which is not locked",
        ),
    ],
    ids=range(9),
)
def test_a_disagreement_is_found(read, text, files, problem):
    (found,) = read(text, files)[1]
    assert problem in found


def test_a_catalog_is_held_to_the_lockfile(read):
    text = VERSION_9.replace("specifier: ^1.0.0", "specifier: 'catalog:'")
    text += "catalogs: {default: {a: {specifier: ^1.0.0, version: 1.10.0}}}\n"
    files = {"package.json": {"dependencies": MANIFEST["dependencies"] | {"a": "catalog:"}}}
    assert read(text, files | {"pnpm-workspace.yaml": "catalog: {a: ^1.0.0}"})[1] == []
    assert (
        "written for" in read(text, files | {"pnpm-workspace.yaml": "catalog: {a: ^1.2.0}"})[1][0]
    )


def test_an_override_may_replace_a_direct_range(read):
    text = VERSION_9.replace("specifier: ^1.0.0", "specifier: 1.10.0") + "overrides: {a: 1.10.0}\n"
    assert (
        read(text, {"package.json": MANIFEST | {"pnpm": {"overrides": {"a": "1.10.0"}}}})[1] == []
    )


@pytest.mark.parametrize(
    "text", ["", "a: b", "lockfileVersion: 99", "lockfileVersion: 9\npackages: [1]", "<<<<<<< a\n:"]
)
def test_what_is_no_lockfile_is_refused(read, text):
    with pytest.raises(CodegenieError, match=r"pnpm-lock\.yaml"):
        read(text)


@pytest.mark.parametrize(
    ("text", "declared", "node", "version"),
    [
        (VERSION_5, None, "20.0.0", PINNED[7]),
        (VERSION_6, None, "20.0.0", PINNED[8]),
        (VERSION_9, None, "20.0.0", PINNED[10]),
        (TWO_DOCUMENTS, None, "20.0.0", PINNED[12]),
        (VERSION_9, "pnpm@9.1.0+sha512.abc", "20.0.0", "9.1.0"),
        (VERSION_9, "pnpm@11.3.0", "22.13.0", "11.3.0"),
        (VERSION_9, "pnpm@11.3.0", "20.0.0", PINNED[12]),
    ],
    ids=range(7),
)
def test_the_release_fits_the_project_and_node(repo, text, declared, node, version):
    files = {"package.json": {"packageManager": declared}, "pnpm-lock.yaml": text}
    with repo.snapshots({}, files) as (_, head):
        assert choose_version(head, node) == version


def test_a_patch_changes_only_the_layout(repo):
    name = "pnpm-workspace.yaml"
    before = {"shellEmulator": True, "registry": "https://example.invalid", "hoist": True}
    after = {"scriptShell": "/bin/true", "nodeOptions": "-r x", "hoist": False}
    with repo.snapshots({name: json.dumps(before)}, {name: json.dumps(after)}) as (base, head):
        assert settings.for_scripts(base, head, name) == {"shellEmulator": True, "hoist": False}


def test_settings_that_aliases_blow_up_are_refused(repo):
    text = "k0: &k0 [a]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(40))
    with (
        repo.snapshots({}, {"pnpm-workspace.yaml": text}) as (_, head),
        pytest.raises(CodegenieError, match="more than"),
    ):
        settings.workspace_file(head)


@pytest.mark.parametrize(
    ("chosen", "major", "allowed"),
    [
        ({}, 9, True),
        ({}, 10, None),
        ({"onlyBuiltDependencies": ["b"]}, 9, None),
        ({"onlyBuiltDependencies": ["a@1.0.0 || 2.0.0"]}, 10, True),
        ({"onlyBuiltDependencies": ["a"]}, 11, None),
        ({"neverBuiltDependencies": ["a"]}, 9, False),
        ({"ignoredBuiltDependencies": ["a"]}, 10, False),
        ({"allowBuilds": {"a@2.0.0": True}}, 11, None),
        ({"allowBuilds": {"a": "set this to true or false"}}, 11, None),
        ({"allowBuilds": {"a": True, "a@1.0.0": False}}, 11, False),
        ({"allowBuilds": {"a@git+ssh://git.invalid/a.git": True}}, 11, True),
        ({"dangerouslyAllowAllBuilds": True}, 10, True),
    ],
)
def test_allow_lists_choose_the_install_scripts(chosen, major, allowed):
    assert decision(chosen, major, "a", "1.0.0") is allowed
