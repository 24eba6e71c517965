"""Each lockfile of a tree is scanned, or the result says why it is no all-clear."""

import json

import pytest

from codegenie import CodegenieError, scan
from codegenie.gate.judge import GateOptions
from codegenie.gate.verify import verify_with
from codegenie.report.sarif import scan_sarif
from codegenie.report.scan_markdown import scan_markdown
from codegenie.report.scan_text import scan_text
from codegenie.scan.survey import is_excluded
from codegenie_node.project.formats import MAX_YAML_SIZE
from npm_files import digest, project, release
from osv import record, write_zip
from support import codegenie

CLEAN = project({"tool": "*"}, {"tool": release("tool", "2.0.0")})
VULNERABLE = project({"tool": "*"}, {"tool": release("tool", "1.0.0")})
YARN_LOCK = '# yarn lockfile v1\n\n"tool@*":\n  version "1.0.0"\n'
BUN_LOCK = json.dumps(
    {
        "lockfileVersion": 1,
        "workspaces": {"": {"name": "app", "dependencies": {"tool": "*"}}},
        "packages": {"tool": ["tool@1.0.0", "", {}, digest("tool")]},
    }
)
CONFLICT = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n"


def within(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.fixture
def advisories(tmp_path):
    return write_zip(tmp_path / "all.zip", record("GHSA-1", "tool", "2.0.0", aliases=["CVE-1"]))


@pytest.fixture
def scanned(repo, advisories):
    return lambda files, **flags: scan(repo.write(files).path, advisories=advisories, **flags)


@pytest.mark.parametrize(
    ("files", "path"),
    [
        (CLEAN | within("web", VULNERABLE), "web/package-lock.json"),
        (within("api", CLEAN) | within("apps/web", VULNERABLE), "apps/web/package-lock.json"),
        (CLEAN | within("test/fixtures/a", VULNERABLE), "test/fixtures/a/package-lock.json"),
        (CLEAN | {"yarn.lock": YARN_LOCK}, "yarn.lock"),
        (CLEAN | {"bun.lock": BUN_LOCK}, "bun.lock"),
        (VULNERABLE | {"bun.lock": BUN_LOCK.replace("@1.0.0", "@2.0.0")}, "package-lock.json"),
    ],
)
def test_a_vulnerable_lockfile_is_found_beside_and_below_a_clean_one(scanned, files, path):
    result = scanned(files)
    assert [finding.path for finding in result.findings] == [path]
    assert (len(result.lockfiles), result.exit_code, result.notes) == (2, 1, ())
    assert all(name in scan_text(result).split("Lockfiles:")[1] for name in result.lockfiles)


def test_paths_start_at_the_folder_that_is_no_repository(tmp_path, scanned, repo):
    (repo.path / ".git").rename(tmp_path / "gone")
    assert scanned(CLEAN | within("web", VULNERABLE)).findings[0].path == "web/package-lock.json"


def test_a_workspace_counts_with_another_managers_lockfile_but_not_with_its_own(scanned):
    files = project({"tool": "*"}, {"tool": release("tool", "2.0.0")}, workspaces=["web"])
    files["package-lock.json"]["packages"] |= {
        "web": VULNERABLE["package.json"],
        "node_modules/app": {"resolved": "web", "link": True},
    }
    result = scanned(files | within("web", VULNERABLE))
    assert result.exit_code == 0
    assert result.notes == ("No package manager would read web/package-lock.json.",)
    assert "web/yarn.lock" in [one.path for one in scanned({"web/yarn.lock": YARN_LOCK}).findings]


def test_what_git_ignores_or_a_manager_installed_is_no_project(scanned):
    built = within("dist/copy", VULNERABLE) | within("node_modules/a", VULNERABLE)
    result = scanned(CLEAN | built | {".gitignore": "dist\n"})
    assert (result.lockfiles, result.exit_code, result.notes) == (("package-lock.json",), 0, ())


def test_people_can_exclude_fixtures_and_are_told_of_a_pattern_with_no_effect(scanned):
    files = CLEAN | within("examples/a", VULNERABLE) | within("test/fixtures", VULNERABLE)
    files["test/fixtures/package.json"] = "{"
    result = scanned(files | {"codegenie.toml": '[scan]\nexclude = ["examples", "fixtures/", "x"]'})
    assert result.exit_code == 0
    assert result.notes == (
        "scan.exclude leaves out examples/a/package-lock.json, test/fixtures/package-lock.json.",
        "'x' in scan.exclude leaves out nothing. Mend or remove it.",
    )


def test_the_lockfile_that_the_project_installs_from_is_never_excluded(scanned):
    assert scanned(VULNERABLE, settings=['scan.exclude=["*"]']).exit_code == 1


@pytest.mark.parametrize(
    ("pattern", "covered", "spared"),
    [
        ("examples", "a/examples/b/yarn.lock", "my-examples/yarn.lock"),
        ("/examples", "examples/b/yarn.lock", "a/examples/yarn.lock"),
        ("./a/b/", "a/b/yarn.lock", "c/a/b/yarn.lock"),
        ("examples/**", "examples/yarn.lock", "a/examples/yarn.lock"),
        ("**/fixtures", "fixtures/a/yarn.lock", "fixtures2/yarn.lock"),
        ("apps/*/demo", "apps/a/demo/yarn.lock", "apps/a/b/demo/yarn.lock"),
        ("/yarn.lock", "yarn.lock", "a/yarn.lock"),
    ],
)
def test_patterns_are_those_of_gitignore(pattern, covered, spared):
    assert is_excluded(covered, [pattern])
    assert not is_excluded(spared, [pattern])


@pytest.mark.parametrize(
    ("files", "path", "cause"),
    [
        ({"package.json": CLEAN["package.json"], "yarn.lock": ""}, "yarn.lock", "needs tool@*"),
        (
            CLEAN | {"package-lock.json": {"lockfileVersion": 3, "packages": {}}},
            "package-lock.json",
            "needs tool@*",
        ),
        (
            CLEAN | {"package.json": {"name": "app", "dependencies": {"tool": "^1.0.0"}}},
            "package-lock.json",
            "package.json needs tool@^1.0.0",
        ),
        (
            project({"tool": "*"}, {"tool": release("tool", "2.0.0", dependencies={"deep": "1"})}),
            "package-lock.json",
            "deep",
        ),
        (
            CLEAN | {"package.json": CLEAN["package.json"] | {"overrides": {"tool": "1.0.0"}}},
            "package-lock.json",
            "tool@1.0.0",
        ),
        (
            {
                "package.json": {"peerDependencies": {"tool": "1.0.0"}},
                "package-lock.json": {"lockfileVersion": 3, "packages": {}},
            },
            "package-lock.json",
            "the peer tool",
        ),
        (
            CLEAN | {"yarn.lock": YARN_LOCK.replace("1.0.0", "2.0.0"), "package-lock.json": "{{"},
            "package-lock.json",
            "not valid JSON",
        ),
        (CLEAN | within("web", CLEAN | {"package.json": "{"}), "web/package-lock.json", "JSON"),
    ],
)
def test_versions_that_are_not_known_make_a_scan_inconclusive(scanned, files, path, cause):
    result = scanned(files)
    gap = result.unchecked[0]
    assert (result.exit_code, gap.path) == (3, path)
    assert cause in gap.problem
    assert all("Inconclusive" in report(result) for report in (scan_text, scan_markdown))
    assert scan_sarif(result)["runs"][0]["invocations"][0]["executionSuccessful"] is False


def test_a_lockfile_that_is_broken_does_not_hide_the_one_beside_it(scanned):
    result = scanned(CLEAN | within("web", VULNERABLE | {"yarn.lock": "{{"}))
    assert [finding.path for finding in result.findings] == ["web/package-lock.json"]
    assert [gap.path for gap in result.unchecked] == ["web/yarn.lock"]


def test_a_lockfile_that_only_holds_too_much_still_gives_an_answer(scanned):
    result = scanned(CLEAN | {"package.json": {"name": "app"}})
    assert result.exit_code == 0
    assert "out of date" in result.notes[0]


def test_a_lockfile_that_is_not_on_disk_is_not_passed_over(repo, scanned, tmp_path):
    repo.commit(CLEAN | within("web", VULNERABLE) | {"docs/a.md": ""})
    repo.git("sparse-checkout", "set", "docs")
    (gap,) = scanned({}).unchecked
    assert (gap.path, "sparse" in gap.problem) == ("web/package-lock.json", True)
    repo.git("sparse-checkout", "disable")
    (repo.path / "web/package.json").rename(tmp_path / "package.json")
    (repo.path / "web/package.json").symlink_to(tmp_path / "package.json")
    assert "a link" in scanned({}).unchecked[0].problem


def test_a_gap_that_the_filters_would_hide_anyway_does_not_count(scanned):
    manifest = CLEAN["package.json"] | {"devDependencies": {"new": "1"}}
    files = CLEAN | {"package.json": manifest}
    assert scanned(files).exit_code == scanned(files, packages=["new"]).exit_code == 3
    assert scanned(files, production=True).exit_code == 0
    assert scanned(files, packages=["tool"]).exit_code == 0


def test_an_example_or_a_linked_folder_needs_no_lockfile(scanned):
    files = project({"lib": "file:lib"}, {"lib": {"resolved": "lib", "link": True}})
    files["package-lock.json"]["packages"] |= {
        "lib": {"dependencies": {"tool": "*"}},
        "node_modules/tool": release("tool", "2.0.0"),
    }
    manifests = dict.fromkeys(
        ["lib/package.json", "examples/a/package.json"], CLEAN["package.json"]
    )
    assert scanned(files | manifests).exit_code == 0


def test_fix_names_what_it_left_in_other_lockfiles(repo, advisories):
    def fix():
        done = codegenie("fix", repo.path, "--advisories", advisories, "--format=json")
        return done.returncode, json.loads(done.stdout)

    repo.commit(CLEAN | within("examples", VULNERABLE))
    code, report = fix()
    left = [(one["path"], one["reason"]) for one in report["remaining"]]
    assert (code, left) == (1, [("examples/package-lock.json", "other_lockfile")])
    repo.commit({"examples/package-lock.json": "{{"})
    code, report = fix()
    assert (code, report["unchecked"][0]["path"]) == (3, "examples/package-lock.json")


@pytest.mark.parametrize(
    ("ignore", "cause"),
    [
        ('advisory = "CVE-11"', "no advisory has that id"),
        ('advisory = "CVE-1"\npackage = "tol"', "it doesn't affect tol here"),
    ],
)
def test_an_ignore_that_matches_nothing_says_why(scanned, ignore, cause):
    table = f'[[scan.ignore]]\n{ignore}\nreason = "r"\nexpires = 2999-01-01\n'
    result = scanned(VULNERABLE | {"codegenie.toml": table})
    assert result.exit_code == 1
    assert cause in result.notes[0]


@pytest.mark.parametrize(
    "name",
    [
        "package.json",
        "package-lock.json",
        "pnpm-lock.yaml",
        "yarn.lock",
        "bun.lock",
        ".npmrc",
        ".yarnrc.yml",
        "pnpm-workspace.yaml",
        "bunfig.toml",
        "codegenie.toml",
    ],
)
def test_a_merge_conflict_is_named_with_its_file_and_line(scanned, name):
    with pytest.raises(CodegenieError, match=rf"{name} .*merge conflict, at line 2"):
        scanned(CLEAN | {name: f"\n{CONFLICT}"})


@pytest.mark.parametrize("command", ["scan", "fix"])
def test_a_utf16_manifest_is_refused_as_npm_refuses_it(repo, advisories, command):
    repo.commit(VULNERABLE | {"package.json": json.dumps(CLEAN["package.json"]).encode("utf-16")})
    done = codegenie(command, repo.path, "--advisories", advisories)
    assert done.returncode == 2
    assert "is saved as UTF-16" in done.stderr


def test_nobody_is_advised_to_ignore_malware(repo, tmp_path):
    advisories = write_zip(tmp_path / "all.zip", record("MAL-1", "tool"))
    report = scan_markdown(scan(repo.write(CLEAN).path, advisories=advisories))
    assert "goes back to an earlier release" in report
    assert "ignore" not in report


def test_yaml_past_the_limit_is_refused(scanned):
    with pytest.raises(CodegenieError, match="larger than the limit of 16 MiB"):
        scanned(CLEAN | {"pnpm-lock.yaml": "#" * (MAX_YAML_SIZE + 1)})


def pnpm_project(version, **manifest):
    lockfile = (
        "lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies:\n      tool:\n"
        f"        specifier: '*'\n        version: {version}\npackages:\n  tool@{version}:\n"
        f"    resolution: {{integrity: {digest(version)}}}\nsnapshots:\n  tool@{version}: {{}}\n"
    )
    return {"package.json": CLEAN["package.json"] | manifest, "pnpm-lock.yaml": lockfile}


AUDIT = {"pnpm": {"auditConfig": {"ignoreCves": ["CVE-1", "CVE-2"]}}}


def test_the_managers_own_audit_settings_are_honoured_in_the_open(scanned):
    result = scanned(pnpm_project("1.0.0", **AUDIT) | within("web", VULNERABLE))
    assert [finding.path for finding in result.findings] == ["web/package-lock.json"]
    assert "Ignored: GHSA-1 in tool@1.0.0: Listed in " in scan_text(result)
    assert result.notes[0].startswith("CVE-2 in ")


def judged(repo, kind, base, head, **options):
    before, after = repo.commit(base), repo.commit(head)
    result = verify_with(GateOptions(only=[kind], **options), repo.path, before, after, None)
    signal = result.signals[0].signal
    return signal.status, [(finding.rule, finding.path) for finding in signal.findings]


@pytest.mark.parametrize(
    ("base", "head", "status", "path"),
    [
        (within("web", CLEAN), within("web", VULNERABLE), "failed", "web/package-lock.json"),
        ({}, within("web", VULNERABLE), "failed", "web/package-lock.json"),
        (within("web", VULNERABLE), {"web/README.md": "Words."}, "passed", None),
        (within("web", CLEAN), {"web/package-lock.json": "{"}, "degraded", None),
        (
            {"codegenie.toml": '[scan]\nexclude = ["web"]'},
            within("web", VULNERABLE),
            "passed",
            None,
        ),
        (pnpm_project("2.0.0"), VULNERABLE, "failed", "package-lock.json"),
        (pnpm_project("2.0.0"), pnpm_project("1.0.0", **AUDIT), "failed", "pnpm-lock.yaml"),
        (pnpm_project("2.0.0", **AUDIT), pnpm_project("1.0.0", **AUDIT), "passed", None),
    ],
)
def test_cve_delta_covers_each_changed_lockfile(repo, advisories, base, head, status, path):
    findings = [("new-vulnerability", path)] if path else []
    found = judged(repo, "cve_delta", CLEAN | base, head, advisories=advisories)
    assert found == (status, findings)


@pytest.mark.parametrize("folder", ["web", "examples/a"])
def test_the_lockfile_rules_hold_in_a_nested_project(repo, folder):
    tampered = project({"tool": "*"}, {"tool": release("tool", "2.0.0", integrity=digest("x"))})
    found = judged(repo, "lockfile_policy", CLEAN | within(folder, CLEAN), within(folder, tampered))
    assert found == ("failed", [("lockfile-hash-changed", f"{folder}/package-lock.json")])
