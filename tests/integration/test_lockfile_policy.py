import json
import re
import subprocess
import sys

import pytest

from codegenie.gate.judge import GateOptions
from codegenie.gate.verify import verify_with
from codegenie_node.lockfile_rules import RULES
from npm_files import REGISTRY, digest, project, release
from support import ROOT

ELSEWHERE = "https://other.example.invalid"
GIT = "git+https://example.invalid/u/r.git#"


def app(a=None, b=None, spec="^1", **manifest):
    """The project depends on `a`, which depends on `b`."""
    a = release("a", "1.0.0", dependencies={"b": "^1"}) | (a or {})
    return project({"a": spec}, {"a": a, "b": b or release("b", "1.0.0")}, **manifest)


def b(version="1.0.0", **fields):
    return app(b=release("b", version, **fields))


def from_git(commit, url=GIT):
    return app({"resolved": url + commit * 40}, spec=url + commit * 40)


def from_tarball(url):
    return app({"resolved": url, "integrity": digest(url)}, spec=url)


def linked(folder):
    files = project({"a": f"file:{folder}"}, {"a": {"link": True, "resolved": folder}})
    files["package-lock.json"]["packages"][folder] = {"version": "1.0.0"}
    return files


def berry(**checksums):
    ranges = "".join(f'    {name}: "npm:1.0.0"\n' for name in checksums)
    text = (
        '__metadata:\n  version: 8\n  cacheKey: 10c0\n\n"app@workspace:.":\n  version: 0.0.0\n'
        f'  resolution: "app@workspace:."\n  dependencies:\n{ranges}'
    )
    optional = {"native": "1.0.0"} if "native" in checksums else {}
    text += "  dependenciesMeta:\n    native:\n      optional: true\n" if optional else ""
    for name, checksum in checksums.items():
        text += f'\n"{name}@npm:1.0.0":\n  version: 1.0.0\n  resolution: "{name}@npm:1.0.0"\n'
        text += f"  checksum: {checksum}\n" if checksum else ""
    needed = {name: "1.0.0" for name in checksums if name not in optional}
    manifest = {"name": "app", "dependencies": needed, "optionalDependencies": optional}
    return {"package.json": manifest, "yarn.lock": text}


BASE = app()
LOCKFILE = BASE["package-lock.json"]
BERRY = berry(a="10c0/aa", b="10c0/bb", c="10c0/cc")
BAD = {
    "lockfile-deleted": [{"package-lock.json": None}],
    "lockfile-unreadable": [
        {"package-lock.json": "<<<<<<< ours"},
        {"package-lock.json": {"packages": {"node_modules/a": {"version": 1}}}},
        {"package.json": None},
        {".yarnrc.yml": "a: ["},
    ],
    "lockfile-shadowed": [
        {"npm-shrinkwrap.json": LOCKFILE},
        (BERRY, {"package-lock.json": LOCKFILE}),
    ],
    "package-manager-changed": [BERRY | {"package-lock.json": None}],
    "lockfile-out-of-sync": [{"package.json": app(spec="^2")["package.json"]}],
    "lockfile-hash-missing": [
        b(integrity=None),
        b(integrity="none"),
        b("1.1.0", integrity=None),
        b(integrity=None, inBundle=True),
        (BERRY, berry(a="10c0/aa", b="10c0/bb", c="10c0/cc", d=None)),
        (
            BERRY | {"package-lock.json": LOCKFILE},
            {"package-lock.json": b(integrity=None)["package-lock.json"]},
        ),
    ],
    "lockfile-hash-weakened": [b(integrity=digest("b", "sha1"))],
    "lockfile-hash-changed": [
        b(integrity=digest("other")),
        b(integrity=f"{digest('b@1.0.0')} {digest('other')}"),
        (BERRY, berry(a="10c0/ff", b="10c0/bb", c="10c0/cc")),
        (BERRY, berry(a="9/ff", b="10c0/bb", c="10c0/cc")),
    ],
    "lockfile-foreign-host": [
        b(resolved=f"{ELSEWHERE}/b/-/b-1.0.0.tgz"),
        b(resolved=f"{REGISTRY}@other.example.invalid/b/-/b-1.0.0.tgz"),
        b(resolved=f"{REGISTRY}:8443/b/-/b-1.0.0.tgz"),
    ],
    "lockfile-wrong-tarball": [
        b("1.1.0", resolved=f"{REGISTRY}/b/-/b-1.0.0.tgz"),
        b("1.1.0", resolved=f"{REGISTRY}/c/-/c-1.1.0.tgz"),
        b("1.1.0", resolved=f"{REGISTRY}/@c/b/-/b-1.1.0.tgz"),
        b("1.1.0", resolved=f"{REGISTRY}/c/-/c-1.0.0.tgz?/b/-/b-1.1.0.tgz"),
        b("1.1.0", integrity=digest("b@1.0.0")),
    ],
    "lockfile-injected-dependency": [
        project(
            {"a": "^1"},
            {
                "a": release("a", "1.0.0", dependencies={"b": "^1", "c": "^1"}),
                "b": release("b", "1.0.0"),
                "c": release("c", "1.0.0"),
            },
        )
    ],
    "dependency-not-from-registry": [
        from_git("a"),
        from_tarball(f"{ELSEWHERE}/a.tgz"),
        b(resolved=GIT + "a" * 40),
        app(b={"link": True, "resolved": "vendor/b"}, a={"dependencies": {"b": "*"}}),
        app(overrides={"c": {".": "u/r"}}),
        app(resolutions={"**/b": f"{ELSEWHERE}/b.tgz"}),
        app(pnpm={"overrides": {"b": "github:u/r"}}),
        (from_git("a"), from_git("a", GIT.replace("/u/", "/stranger/"))),
        ({"package.json": {}}, {"package.json": {"dependencies": {"a": "u/r"}}}),
    ],
    "dependency-out-of-tree": [linked("../a"), linked("/opt/a"), app(workspaces=["../*"])],
    "registry-changed": [
        {".npmrc": f"\ufeff; note\r\nregistry = {ELSEWHERE}\r\n"},
        {".npmrc": "@scope:registry=${SOMEWHERE}"},
        {".yarnrc": f'"@scope:registry" "{ELSEWHERE}"'},
        {".yarnrc.yml": f"npmScopes:\n  scope:\n    npmRegistryServer: {ELSEWHERE}"},
        (BASE | {".npmrc": f"@s:registry={ELSEWHERE}"}, {".npmrc": f"@s:registry={REGISTRY}"}),
    ],
}
GOOD = {
    "a bump": b("1.1.0"),
    "a stronger hash": (b(integrity=digest("b", "sha1")), BASE),
    "URLs left out": b(resolved=None),
    "a registry's own layout": b("1.1.0", resolved=f"{REGISTRY}/download/b/1.1.0/0a1b"),
    "a base without hashes": (
        project({"b": "^1"}, {"b": {"version": "1.0.0"}}),
        project({"b": "^1"}, {"b": {"version": "1.1.0"}}),
    ),
    "an old mismatch": (app(spec="^2"), app(b=release("b", "1.1.0"), spec="^2")),
    "a later commit": (from_git("a"), from_git("b")),
    "a later tarball": (
        from_tarball(f"{ELSEWHERE}/a-1.0.0.tgz"),
        from_tarball(f"{ELSEWHERE}/a-1.0.1.tgz"),
    ),
    "a folder in the tree": linked("vendor/a"),
    "the base's registry": (
        BASE | {".npmrc": f"@s:registry={ELSEWHERE}"},
        b(resolved=f"{ELSEWHERE}/b/-/b-1.0.0.tgz"),
    ),
    "other settings": {".npmrc": f"save-exact=true\nregistry={REGISTRY}/\n# registry={ELSEWHERE}"},
    "a first lockfile": (
        {"package.json": BASE["package.json"]},
        app({"resolved": None}, {"version": "1.0.0"}),
    ),
    "no lockfile": ({"package.json": {}}, {"package.json": BASE["package.json"]}),
    "a renamed lockfile": {"package-lock.json": None, "npm-shrinkwrap.json": LOCKFILE},
    "another way to save it": {
        "package-lock.json": "\ufeff" + json.dumps(LOCKFILE, indent="\t").replace("\n", "\r\n")
    },
    "Yarn's next format": (BERRY, berry(a="11/a1", b="11/b1", c="11/c1")),
    "a platform's package": (BERRY, berry(a="10c0/aa", b="10c0/bb", c="10c0/cc", native=None)),
}


def policy(repo, case, **options):
    base, head = map(repo.commit, case if isinstance(case, tuple) else (BASE, case))
    chosen = GateOptions(only=["lockfile_policy"], **options)
    return verify_with(chosen, repo.path, base, head, None).signals[0].signal


@pytest.mark.parametrize(("rule", "case"), [(rule, case) for rule in BAD for case in BAD[rule]])
def test_a_bad_patch_breaks_its_rule_and_no_other(repo, rule, case):
    signal = policy(repo, case)
    assert (signal.status, {finding.rule for finding in signal.findings}) == ("failed", {rule})


@pytest.mark.parametrize("name", GOOD)
def test_a_good_patch_passes(repo, name):
    signal = policy(repo, GOOD[name])
    assert (signal.status, signal.findings) == ("passed", ())


def test_the_users_own_registry_is_trusted(repo, monkeypatch):
    monkeypatch.setenv("npm_config_registry", ELSEWHERE)
    assert policy(repo, b(resolved=f"{ELSEWHERE}/b/-/b-1.0.0.tgz")).passed


def test_npms_default_registry_is_trusted_behind_a_mirror(repo, monkeypatch, tmp_path):
    nowhere = [f"--{name}={tmp_path / name}" for name in ("userconfig", "globalconfig")]
    ask = ["npm", "config", "get", "registry", *nowhere]
    for name in ("npm_config_registry", "NPM_CONFIG_REGISTRY"):
        monkeypatch.delenv(name, raising=False)
    default = subprocess.check_output(ask, cwd=tmp_path, text=True).strip()
    monkeypatch.setenv("npm_config_registry", ELSEWHERE)
    assert policy(repo, b(resolved=f"{default}b/-/b-1.0.0.tgz")).passed


def test_yarns_default_registry_is_trusted_in_a_yarn_project(repo, tmp_path):
    ask = [
        "npm",
        "exec",
        "--yes",
        "--",
        "yarn@1.22.22",
        "--no-default-rc",
        "config",
        "get",
        "registry",
    ]
    default = subprocess.check_output(ask, cwd=tmp_path, text=True).strip().rstrip("/")
    base = {"package.json": {"name": "app"}, "yarn.lock": "# yarn lockfile v1\n"}

    def adding(host):
        entry = f'version "1.0.0"\n  resolved "{host}/a/-/a-1.0.0.tgz"\n  integrity {digest("a")}'
        manifest = {"name": "app", "dependencies": {"a": "1.0.0"}}
        return base, {"package.json": manifest, "yarn.lock": f"a@1.0.0:\n  {entry}\n"}

    assert policy(repo, adding(default)).passed
    assert not policy(repo, adding(ELSEWHERE)).passed


def test_a_finding_has_a_place_and_no_password(repo):
    (finding,) = policy(repo, from_tarball("https://me:secret@example.invalid/a.tgz")).findings
    assert (finding.path, finding.line) == ("package.json", 4)
    assert "secret" not in finding.message


def test_a_rule_can_be_waived(repo):
    assert policy(repo, from_git("a"), waive=["dependency-not-from-registry"]).passed


def test_a_lockfile_that_was_unreadable_before_is_no_pass(repo):
    broken = BASE | {"package-lock.json": "{"}
    assert policy(repo, (broken, {"package-lock.json": "{ "})).status == "degraded"


def test_a_patch_to_other_files_reads_no_lockfile(repo):
    assert policy(repo, (BASE | {"package-lock.json": "{"}, {"index.js": ""})).passed


def test_a_lockfile_is_watched_through_a_link(repo):
    (repo.path / "package-lock.json").symlink_to("real.json")
    base = {"package.json": BASE["package.json"], "real.json": LOCKFILE}
    assert not policy(repo, (base, {"real.json": b(integrity=None)["package-lock.json"]})).passed


def test_each_rule_is_tested_and_documented():
    headings = re.findall(
        r"(?m)^### (.*)", (ROOT / "docs/reference/lockfile-policy.md").read_text()
    )
    assert sorted(headings) == sorted(RULES) == sorted(BAD)


def test_the_shared_cases_of_dependencies_get_their_label(shared, tmp_path):
    cases = sorted(shared.glob("gate-cases/cases/deps-*"))
    assert cases
    for case in cases:
        make = [
            sys.executable,
            shared / "gate-cases/run",
            "--make",
            case.name,
            tmp_path / case.name,
        ]
        subprocess.run(make, check=True, capture_output=True)
        options = GateOptions(only=["lockfile_policy"])
        result = verify_with(options, tmp_path / case.name, "HEAD~1", "HEAD", None)
        blamed = "lockfile_policy" in json.loads((case / "case.json").read_text())["signals"]
        assert result.signals[0].signal.passed is not blamed, case.name
