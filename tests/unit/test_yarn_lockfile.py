import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie.errors import CodegenieError
from codegenie_node.managers.toolchain import StepFailed
from codegenie_yarn.lockfile import read_entries
from codegenie_yarn.manager import YARN
from codegenie_yarn.version import CLASSIC, choose_version

MANIFEST = {"name": "root", "dependencies": {"a": "^1.0.0", "old": "npm:@s/b@^2.0.0"}}
ONE = """\
# yarn lockfile v1

a@^1.0.0:
  version "1.10.0"
  resolved "https://example.invalid/a.tgz#0000000000000000000000000000000000000000"
  dependencies:
    "@s/b" "2 || 3"

"@s/b@2 || 3", "old@npm:@s/b@^2.0.0":
  version "2.0.0"
  integrity sha512-b/+=
"""
BERRY = """\
__metadata:
  version: 8
  cacheKey: 10c0

"a@npm:^1.0.0":
  version: 1.10.0
  resolution: "a@npm:1.10.0"
  dependencies:
    "@s/b": "npm:2 || 3"
  checksum: 10c0/aa

"@s/b@npm:2 || 3, old@npm:@s/b@^2.0.0":
  version: 2.0.0
  resolution: "@s/b@npm:2.0.0"

"root@workspace:.":
  resolution: "root@workspace:."
  dependencies:
    a: "npm:^1.0.0"
    old: "npm:@s/b@^2.0.0"
"""
both = pytest.mark.parametrize("text", [ONE, BERRY], ids=["1", "berry"])


@pytest.fixture
def read(repo):
    def read(text, **more):
        with repo.snapshots({}, {"package.json": MANIFEST | more, "yarn.lock": text}) as (_, head):
            lockfile = YARN.read_lockfile(head)
            return lockfile, [finding.message for finding in YARN.mismatches(head, lockfile)]

    return read


def first(lockfile):
    return lockfile.packages[lockfile.importers[""][0].target]


@both
def test_both_formats_give_the_same_graph_even_with_a_bom_and_crlf(read, text):
    lockfile, problems = read("\ufeff" + text.replace("\n", "\r\n"))
    a, old = (lockfile.packages[edge.target] for edge in lockfile.importers[""])
    assert (a.name, a.version, a.source) == ("a", "1.10.0", "registry")
    assert a.integrity == ("yarn10c0-aa" if text is BERRY else f"sha1-{'A' * 27}=")
    assert (old.name, old.version) == ("@s/b", "2.0.0")
    assert lockfile.packages[a.dependencies[0].target] == old
    assert "1.10.0" in text.splitlines()[a.line]
    assert problems == []


@both
def test_a_changed_range_or_a_new_resolution_must_be_locked(read, text):
    changed = MANIFEST["dependencies"] | {"a": "^1.2.0"}
    assert read(text, dependencies=changed)[1] == [
        "This manifest needs a@^1.2.0, which is not locked."
    ]
    (problem,) = read(text, resolutions={"@s/b": "2.0.1", "old": "npm:@s/b@^2.0.0"})[1]
    assert "not locked" in problem


@both
def test_a_version_out_of_its_range_is_found(read, text):
    (problem,) = read(text.replace("1.10.0", "0.9.0"))[1]
    assert "is locked to a@0.9.0" in problem


def test_a_resolution_of_yarn_1_may_leave_the_range(read):
    text = ONE.replace(
        '"@s/b@2 || 3", "old', '"@s/b@2 || 3", "@s/b@4.0.0":\n  version "4.0.0"\n"old'
    )
    assert read(text, resolutions={"**/@s/b": "4.0.0"})[1] == []
    assert read(text)[1] == ["@s/b@2 || 3 is locked to @s/b@4.0.0."]


def test_berry_s_resolution_counts_and_not_its_version_field(read):
    package = first(read(BERRY.replace('"a@npm:1.10.0"', '"a@npm:1.0.1"'))[0])
    assert package.version == "1.0.1"


def test_a_patched_package_is_its_original(read):
    spec = "patch:a@npm%3A1.10.0#~/a.patch"
    text = f'{BERRY}\n"a@{spec}":\n  resolution: "a@{spec}::hash=1"\n  checksum: 10c0/bb\n'
    lockfile, problems = read(text, resolutions={"a@npm:^1.0.0": spec})
    assert (first(lockfile).integrity, len(lockfile.packages), problems) == ("yarn10c0-aa", 3, [])


@pytest.mark.parametrize(
    ("reference", "source"),
    [
        ("https://example.invalid/a.git#commit=1", "git"),
        ("https://example.invalid/a.tgz", "tarball"),
        ("file:./a.tgz#./a.tgz::hash=1&locator=root%40workspace%3A.", "tarball"),
        ("portal:./a::locator=root%40workspace%3A.", "link"),
    ],
)
def test_berry_s_other_sources(read, reference, source):
    assert first(read(BERRY.replace("a@npm:1.10.0", f"a@{reference}"))[0]).source == source


def test_a_merge_conflict_is_named_with_its_line(read):
    with pytest.raises(CodegenieError, match="merge conflict, at line 12"):
        read(f"{ONE}<<<<<<< HEAD\n")


@given(st.sampled_from([ONE, BERRY]), st.integers(0, 400), st.text(' \n":,#\\a[', max_size=6))
def test_a_damaged_file_is_read_or_refused(text, place, noise):
    with contextlib.suppress(CodegenieError):
        assert all(e.descriptors for e in read_entries(text[:place] + noise + text[place:], "f"))


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"yarn.lock": ONE}, CLASSIC),
        ({"yarn.lock": BERRY.replace("version: 8", "version: 6")}, "3.8.7"),
        ({"yarn.lock": BERRY, ".yarnrc.yml": "yarnPath: .yarn/releases/yarn-4.4.1.cjs"}, "4.4.1"),
        ({"yarn.lock": BERRY, "package.json": {"packageManager": "yarn@4.1.0+sha224.a"}}, "4.1.0"),
    ],
)
def test_the_release_fits_the_project(repo, files, version):
    with repo.snapshots({"package.json": {}}, files) as (_, head):
        assert choose_version(head) == version


@pytest.mark.parametrize(
    "declared", ["yarn@https://example.invalid/y.js", "yarn@^4", "yarn@1.22.0"]
)
def test_only_an_exact_release_of_the_lockfile_s_kind_is_taken(repo, declared):
    files = {"yarn.lock": BERRY, "package.json": {"packageManager": declared}}
    with repo.snapshots({}, files) as (_, head), pytest.raises(StepFailed):
        choose_version(head)


@pytest.mark.parametrize("text", ["", "\n", "# yarn lockfile v1\n", "__metadata:\n  version: 8\n"])
@pytest.mark.parametrize("manager", ["yarn@1.22.22", "yarn@4.9.2"])
def test_an_emptied_lockfile_is_out_of_sync(repo, text, manager):
    files = {"yarn.lock": text, "package.json": MANIFEST | {"packageManager": manager}}
    with repo.snapshots({}, files) as (_, head):
        lockfile = YARN.read_lockfile(head)
        assert not lockfile.packages
        assert any("not locked" in found.message for found in YARN.mismatches(head, lockfile))


def test_a_warning_about_yarn_s_own_patch_does_not_blame_the_project():
    line = "YN0066: typescript@patch:typescript@npm%3A5.8.2#{}: Cannot apply hunk #1"
    assert YARN.project_faults.search(line.format("./own.patch"))
    assert not YARN.project_faults.search(line.format("optional!builtin<compat/typescript>"))
