import json
import shutil

import pytest

from codegenie import CodegenieError, scan
from codegenie.gate.judge import GateOptions
from codegenie.gate.verify import verify_with
from npm_files import project, release
from osv import record, serving, write_zip
from ranked import statement, vex
from support import codegenie

FILES = project(
    {"web": "^1", "nick": "npm:real@^1", "fork": "u/r"},
    {
        "web": release("web", "1.0.0", dependencies={"deep": "^1"}, bundleDependencies=["deep"]),
        "web/node_modules/deep": {"version": "1.0.0", "inBundle": True},
        "nick": release("real", "1.0.0", name="real"),
        "tool": release("tool", "1.0.0"),
        "fork": {"version": "1.0.0", "resolved": "git+ssh://git@github.com/u/r.git#" + "a" * 40},
    },
    devDependencies={"tool": "^1"},
)
IGNORE = '[[scan.ignore]]\nadvisory = "CVE-1"\nreason = "not reachable"\nexpires = {}\n'


@pytest.fixture
def advisories(tmp_path):
    return write_zip(
        tmp_path / "all.zip",
        record("DEEP", "deep", "1.2.0", aliases=["CVE-1"], summary="a\x1b[2J\nb"),
        record("REAL", "real", severity="LOW"),
        record("TOOL", "tool", "2.0.0", severity=None),
        record("NICK", "nick"),
        record("FORK", "fork"),
    )


def ids(result):
    return [finding.advisory for finding in result.findings]


def test_real_lockfiles_give_the_findings_of_osv_scanner(shared):
    expected = sorted(shared.glob("lockfiles/*/expected-findings.json"))
    assert expected
    for path in expected:
        findings = scan(path.parent, advisories=shared / "advisories/npm-osv.zip").findings
        found = [
            {"package": f.package, "version": f.version, "advisory": f.advisory} for f in findings
        ]
        assert found == json.loads(path.read_text()), path


def test_the_report_says_where_a_finding_comes_from(repo, advisories):
    done = codegenie("scan", repo.write(FILES).path, "--advisories", advisories, "--format", "json")
    report = json.loads(done.stdout)
    deep, real, tool = report["findings"]
    assert done.returncode == 1
    assert (deep["via"], deep["bundled"], deep["fixed_version"]) == (["web@1.0.0"], True, "1.2.0")
    assert (real["package"], real["production"], tool["production"]) == ("real", True, False)
    lines = (repo.path / deep["path"]).read_text().split("\n")
    assert "node_modules/web/node_modules/deep" in lines[deep["line"] - 1]
    assert report["unscanned"] == [{"package": "fork", "reason": "it comes from git"}]
    assert report["advisories"]["newest"] == "2024-01-01T00:00:00+00:00"


def test_text_from_an_advisory_stays_on_its_line(repo, advisories):
    text = codegenie("scan", repo.write(FILES).path, "--advisories", advisories).stdout
    assert "  high      DEEP  fixed in 1.2.0     a b\n" in text
    assert "3 findings in 4 packages" in text
    assert "days ago" in text


@pytest.mark.parametrize(
    ("only", "found"),
    [
        ({"severity": "high"}, ["DEEP", "TOOL"]),
        ({"production": True}, ["DEEP", "REAL"]),
        ({"packages": ["real"]}, ["REAL"]),
        ({"advisory_ids": ["cve-1", "TOOL"]}, ["DEEP", "TOOL"]),
    ],
)
def test_filters_say_how_much_they_left_out(repo, advisories, only, found):
    result = scan(repo.write(FILES).path, advisories=advisories, **only)
    assert (ids(result), result.filtered) == (found, 3 - len(found))


def test_an_ignore_holds_until_it_expires(repo, advisories):
    repo.write(FILES | {"codegenie.toml": IGNORE.format("2999-01-01")})
    result = scan(repo.path, advisories=advisories)
    assert (ids(result), result.ignored[0].reason) == (["REAL", "TOOL"], "not reachable")
    repo.write({"codegenie.toml": IGNORE.format("2020-01-01")})
    result = scan(repo.path, advisories=advisories)
    assert "DEEP" in ids(result)
    assert result.notes == ("The ignore of CVE-1 expired on 2020-01-01.",)


@pytest.mark.parametrize("table", ['reason = "r"', 'reason = " "\nexpires = 2999-01-01'])
def test_an_ignore_needs_a_reason_and_a_date(repo, advisories, table):
    repo.write(FILES | {"codegenie.toml": f'[[scan.ignore]]\nadvisory = "DEEP"\n{table}'})
    with pytest.raises(CodegenieError, match=r"scan\.ignore"):
        scan(repo.path, advisories=advisories)


def test_any_folder_can_be_scanned_and_is_left_alone(repo, advisories):
    repo.write({f"app/{name}": content for name, content in FILES.items()})

    def lockfile():
        return scan(repo.path / "app", advisories=advisories).findings[0].path

    assert lockfile() == "app/package-lock.json"
    repo.write({".gitignore": "app\n"})
    assert lockfile() == "package-lock.json"
    shutil.rmtree(repo.path / ".git")
    assert lockfile() == "package-lock.json"
    assert sorted(path.name for path in (repo.path / "app").iterdir()) == sorted(FILES)


def test_what_was_not_checked_is_never_clean(repo, advisories):
    repo.write({"package.json": FILES["package.json"]})
    repo.write({"package-lock.json": project({}, {})["package-lock.json"], "sub/yarn.lock": ""})
    result = scan(repo.path, advisories=advisories)
    assert {one.package for one in result.unscanned} == {"web", "nick", "fork", "tool"}
    assert "sub/yarn.lock" in result.notes[0]
    assert result.exit_code == 3
    with serving() as empty:
        done = codegenie("scan", repo.path, env={"CODEGENIE_OSV_URL": empty.url})
    assert (done.returncode, done.stdout) == (2, "")


def delta(repo, base, head, **options):
    before, after = repo.commit(base), repo.commit(head)
    result = verify_with(GateOptions(only=["cve_delta"], **options), repo.path, before, after, None)
    return result.signals[0].signal


def tool(version, section="dependencies", **more):
    packages = {"tool": release("tool", version), **more}
    ranges = dict.fromkeys((name for name in packages if "/" not in name), "*")
    return (
        project(ranges, packages)
        if section == "dependencies"
        else project({}, packages, **{section: ranges})
    )


def with_own_tool(version):
    web = release("web", "1.0.0", dependencies={"tool": version})
    return tool("1.0.0", **{"web": web, "web/node_modules/tool": release("tool", version)})


@pytest.mark.parametrize(
    ("base", "head", "status"),
    [
        (tool("2.0.0"), tool("1.0.0"), "failed"),
        (tool("1.0.0"), tool("2.0.0"), "passed"),
        (tool("1.0.0"), tool("1.1.0"), "passed"),
        (tool("1.0.0", "devDependencies"), tool("1.0.0"), "failed"),
        (with_own_tool("2.0.0"), with_own_tool("1.1.0"), "failed"),
        (tool("2.0.0"), {"package-lock.json": "{{"}, "degraded"),
    ],
)
def test_cve_delta_blames_only_what_the_patch_adds(repo, advisories, base, head, status):
    signal = delta(repo, base, head, advisories=advisories)
    assert signal.status == status
    assert [(f.rule, f.path) for f in signal.findings] == (
        [("new-vulnerability", "package-lock.json")] if status == "failed" else []
    )


def test_cve_delta_heeds_the_ignores_of_the_base_alone(repo, advisories):
    ignore = {"codegenie.toml": IGNORE.replace("CVE-1", "TOOL").format("2999-01-01")}
    assert not delta(repo, tool("2.0.0"), tool("1.0.0") | ignore, advisories=advisories).passed
    assert delta(repo, tool("2.0.0"), tool("1.0.0"), advisories=advisories).passed


def excusing(*purls):
    document = vex(statement(*purls, name="TOOL"))
    return {"codegenie.toml": '[scan]\nvex = ["vex.json"]\n', "vex.json": document}


def renamed(files):
    return files | {"package.json": files["package.json"] | {"name": "other"}}


@pytest.mark.parametrize(
    ("base", "head", "status"),
    [
        (tool("2.0.0") | excusing("pkg:npm/x"), tool("1.0.0") | excusing("pkg:npm/tool"), "failed"),
        (tool("2.0.0") | excusing("pkg:npm/other"), renamed(tool("1.0.0")), "failed"),
        (tool("1.0.0") | excusing("pkg:npm/tool@1.0.0"), tool("1.1.0"), "passed"),
        (tool("2.0.0") | excusing("x") | {"vex.json": "{"}, tool("1.0.0"), "degraded"),
    ],
)
def test_cve_delta_heeds_the_vex_of_the_base_alone(repo, advisories, base, head, status):
    assert delta(repo, base, head, advisories=advisories).status == status


def test_a_pass_names_the_statement_that_it_rests_on(repo, advisories):
    base = tool("2.0.0") | excusing("pkg:npm/app", "pkg:npm/tool")
    signal = delta(repo, base, tool("1.0.0"), advisories=advisories)
    assert signal.passed
    assert "not counted: TOOL in tool@1.0.0 (VEX in vex.json)" in signal.summary


def test_cve_delta_downloads_only_when_asked_to(repo, monkeypatch):
    with serving(record("TOOL", "tool", "2.0.0")) as export:
        monkeypatch.setenv("CODEGENIE_OSV_URL", export.url)
        assert delta(repo, tool("2.0.0"), tool("1.0.0")).status == "skipped"
        assert export.requests == []
        settings = ["scan.cve_delta=true", "scan.refresh_hours=0"]
        assert delta(repo, tool("2.0.0"), tool("1.0.0"), settings=settings).status == "failed"
