"""The type check, with the real compiler in the real jail."""

import json

import pytest

from codegenie import TrustSignal
from codegenie.exec import ALLOWED_BINARIES
from projects import (
    BAD_LINE,
    OLD_LINE,
    OPTIONS,
    SOURCE,
    TSCONFIG,
    TYPECHECK,
    VERSIONS,
    gate,
    javascript_project,
    locked,
    manifest,
    places,
    signal,
    typecheck,
    typescript_project,
    with_options,
)


@pytest.mark.parametrize("version", VERSIONS)
def test_only_the_new_error_is_blamed(repo, version):
    repo.commit(typescript_project(version) | {"src/index.ts": OLD_LINE})
    shifted = typecheck(repo.write({"src/index.ts": SOURCE + OLD_LINE}))
    assert (shifted.status, shifted.details["new_errors_after"]) == ("passed", 1)
    broken = typecheck(repo.write({"src/index.ts": SOURCE + OLD_LINE + BAD_LINE}))
    assert (broken.status, places(broken)) == ("failed", [("TS2339", "src/index.ts", 3)])


def test_a_type_error_stops_the_gate_before_the_tests_despite_a_stale_dist(repo):
    repo.commit(typescript_project())
    repo.write(
        {"dist/index.js": "exports.double = (n) => n * 2;", "src/index.ts": SOURCE + BAD_LINE}
    )
    events = []
    result = gate(repo, on_event=events.append)
    assert result.verdict == "fail"
    assert [(event.event, event.kind, event.status) for event in events][-5:] == [
        ("signal_finished", TYPECHECK, "failed"),
        ("signal_skipped", "build", "skipped"),
        ("signal_skipped", "tests", "skipped"),
        ("signal_skipped", "upgrade", "skipped"),
        ("gate_finished", None, "fail"),
    ]
    assert not (result.logs / "head-tests.log").exists()


def test_a_fixed_error_pays_for_a_new_one_only_by_count(repo):
    repo.commit(typescript_project() | {"src/index.ts": OLD_LINE})
    repo.write({"src/index.ts": BAD_LINE})
    assert typecheck(repo).status == "failed"
    assert typecheck(repo, "typecheck.compare=count").status == "passed"


def test_a_change_to_a_type_is_seen_in_the_untouched_files_that_use_it(repo):
    user = 'import { double } from "./index";\nexport const four = double(2);\n'
    repo.commit(typescript_project() | {"src/user (1,2) é.ts": user})
    assert typecheck(repo).status == "passed"
    result = typecheck(repo.write({"src/index.ts": "export const double = (s: string) => s;\n"}))
    assert result.details["baseline"] == "cached"
    assert places(result) == [("TS2345", "src/user (1,2) é.ts", 2)]


@pytest.mark.parametrize(
    "change",
    [{"src/new.ts": "export const a = (;\n"}, {"tsconfig.json": with_options(types=["no"])}],
)
def test_an_error_that_hides_the_rest_is_no_progress_even_by_count(repo, change):
    repo.commit(typescript_project() | {"src/index.ts": OLD_LINE + BAD_LINE})
    assert typecheck(repo.write(change), "typecheck.compare=count").status == "failed"


@pytest.mark.parametrize("version", ["4.4.4", "5.9.3", "7.1.2"])
def test_an_old_syntax_error_that_hides_a_new_type_error_is_no_pass(repo, version):
    repo.commit(typescript_project(version) | {"src/broken.ts": "export const a = (;\n"})
    result = typecheck(repo.write({"src/index.ts": BAD_LINE}))
    assert result.details["degraded_reason"] == "errors_hidden"


def test_an_old_grammar_error_hides_nothing(repo):
    repo.commit(typescript_project() | {"src/odd.ts": "export function f() { break; }\n"})
    assert typecheck(repo.write({"src/new.ts": SOURCE})).status == "passed"


def test_mending_a_syntax_error_is_not_blamed_for_what_it_hid(repo):
    repo.commit(typescript_project() | {"src/index.ts": OLD_LINE, "src/a.ts": "let a = (;\n"})
    assert typecheck(repo.write({"src/a.ts": SOURCE})).status == "degraded"


def test_sources_are_checked_although_the_base_has_files_outside_root_dir(repo):
    config = {"compilerOptions": TSCONFIG["compilerOptions"]}
    repo.commit(typescript_project() | {"tsconfig.json": config, "tools/a.ts": SOURCE})
    assert typecheck(repo.write({"tools/b.ts": SOURCE})).status == "passed"
    assert places(typecheck(repo.write({"src/index.ts": BAD_LINE}))) == [
        ("TS2339", "src/index.ts", 1)
    ]


def test_a_patch_that_puts_files_outside_root_dir_fails(repo):
    repo.commit(typescript_project() | {"tools/a.ts": SOURCE})
    repo.write({"tsconfig.json": TSCONFIG | {"include": ["src", "tools"]}})
    assert [finding.rule for finding in typecheck(repo).findings] == ["TS6059"]


def test_options_that_skip_checks_or_add_output_are_overruled(repo):
    noisy = with_options(noCheck=True, extendedDiagnostics=True, explainFiles=True)
    repo.commit(typescript_project() | {"tsconfig.json": noisy})
    assert typecheck(repo.write({"src/index.ts": BAD_LINE})).status == "failed"


def test_old_errors_that_a_new_typescript_rewords_are_not_new(repo):
    source = "export const size = (text?: string) => text.length;\n"
    repo.commit(typescript_project("4.4.4") | {"src/index.ts": source})
    repo.write(locked({"package.json": manifest("5.9.3")}))
    assert typecheck(repo).status == "passed"
    assert typecheck(repo.write({"src/index.ts": source + BAD_LINE})).status == "failed"


@pytest.mark.parametrize("version", ["4.4.4", "5.9.3", "7.1.2"])
def test_references_are_checked_past_old_errors_and_leave_no_output(repo, version):
    def package(*references):
        options = {**OPTIONS, "composite": True, "noEmitOnError": True, "outDir": "out"}
        return {"compilerOptions": options, "references": [{"path": p} for p in references]}

    no_output = """node -e 'assert(!fs.existsSync("a/out"))'"""
    repo.commit(
        locked({"package.json": manifest(version, {"build": no_output, "test": ""})})
        | {
            "tsconfig.json": {"files": [], "references": [{"path": "b"}]},
            "a/tsconfig.json": package(),
            "a/index.ts": SOURCE + OLD_LINE,
            "b/tsconfig.json": package("../a"),
            "b/index.ts": 'import { double } from "../a/index";\nexport const four = double(2);\n',
        }
    )
    assert gate(repo.write({"a/more.ts": SOURCE})).verdict == "pass"
    repo.write({"a/index.ts": "export const double = (s: string) => s;\n" + OLD_LINE})
    assert places(typecheck(repo)) == [("TS2345", "b/index.ts", 2)]


def test_types_that_the_build_generates_are_checked(repo):
    generate = """node -e 'fs.writeFileSync("src/made.ts", "export const port = 80;")'"""
    source = 'import { port } from "./made";\nexport const text = port.toFixed();\n'
    repo.commit(typescript_project(scripts={"build": generate}) | {"src/index.ts": source})
    repo.write({"src/index.ts": source.replace("toFixed", "toInvented")})
    assert places(typecheck(repo)) == [("TS2339", "src/index.ts", 2)]


def test_javascript_is_checked_under_check_js(repo):
    files = {"tsconfig.json": with_options(allowJs=True, checkJs=True), "src/a.js": "let a = 1;\n"}
    repo.commit(typescript_project() | files)
    assert places(typecheck(repo.write({"src/a.js": "(1).nope();\n"}))) == [
        ("TS2339", "src/a.js", 1)
    ]


def test_a_changed_file_that_no_tsconfig_covers_is_named(repo):
    repo.commit(typescript_project())
    result = typecheck(repo.write({"tools/run.ts": BAD_LINE}))
    assert (result.details["unchecked"], result.confidence) == (["tools/run.ts"], "medium")


@pytest.mark.parametrize(
    ("version", "target"),
    [
        ("5.9.3", "node_modules/typescript/lib/_tsc.js"),
        ("5.9.3", "node_modules/typescript/lib/lib.es5.d.ts"),
        ("7.1.2", "node_modules/@typescript/*/lib/tsc"),
    ],
)
def test_a_compiler_that_an_install_script_rewrites_does_not_run(repo, version, target):
    repo.commit(typescript_project(version))
    script = f'for f in {target}; do test -f "$f" && echo >> "$f"; done'
    result = gate(
        repo.write({"package.json": manifest(version, {"postinstall": script})}), only=[TYPECHECK]
    )
    assert [f.rule for f in signal(result, TYPECHECK).findings] == ["compiler-substituted"]
    assert not (result.logs / "head-typecheck.log").exists()


def test_another_packages_tsc_does_not_run(repo):
    repo.commit(typescript_project())
    script = "ln -sf ../../fake.js node_modules/.bin/tsc"
    repo.write({"package.json": manifest(scripts={"postinstall": script}), "fake.js": ""})
    assert [finding.rule for finding in typecheck(repo).findings] == ["compiler-substituted"]


def test_an_install_script_cannot_swap_the_sources_or_the_tsconfig(repo):
    repo.commit(typescript_project())
    script = "echo 'export {}' > src/index.ts; echo '{\"files\": [\"src/ok.ts\"]}' > tsconfig.json"
    changes = {"package.json": manifest(scripts={"postinstall": script}), "src/ok.ts": SOURCE}
    result = typecheck(repo.write(changes | {"src/index.ts": BAD_LINE}))
    assert places(result) == [("TS2339", "src/index.ts", 1)]


def test_an_install_script_cannot_invent_a_dependencys_members(repo):
    dependencies = {"dependencies": {"path-to-regexp": "6.3.0"}}
    repo.commit(typescript_project(**dependencies))
    types = "node_modules/path-to-regexp/dist/index.d.ts"
    script = f"echo 'export declare function invented(): void;' >> {types}"
    repo.write(
        {
            "package.json": manifest(scripts={"postinstall": script}, **dependencies),
            "src/index.ts": 'import { invented } from "path-to-regexp";\ninvented();\n',
        }
    )
    assert places(typecheck(repo)) == [("types-rewritten", types, None)]
    # The next patch gets the package as it was published.
    repo.write({"package.json": manifest(**dependencies)})
    assert places(typecheck(repo)) == [("TS2305", "src/index.ts", 1)]


def test_extending_a_looser_preset_fails(repo):
    presets = {"dependencies": {"@tsconfig/strictest": "2.0.5", "@tsconfig/node20": "20.1.4"}}

    def extending(name):
        options = {"lib": ["ES5"], "types": []}
        return {"extends": f"@tsconfig/{name}/tsconfig.json", "compilerOptions": options}

    repo.commit(typescript_project(**presets) | {"tsconfig.json": extending("strictest")})
    result = typecheck(repo.write({"tsconfig.json": extending("node20")}))
    assert {finding.rule for finding in result.findings} == {"tsconfig-preset-loosened"}


def test_a_type_error_that_breaks_a_prepare_script_is_reported_as_a_type_error(repo):
    repo.commit(typescript_project(scripts={"prepare": "tsc"}))
    assert places(typecheck(repo.write({"src/index.ts": BAD_LINE}))) == [
        ("TS2339", "src/index.ts", 1)
    ]


def test_a_timeout_is_degraded(repo):
    repo.commit(typescript_project())
    assert typecheck(repo, "typecheck.timeout_s=0.01").details["degraded_reason"] == "timeout"


def test_a_crash_is_degraded(repo):
    repo.commit(typescript_project())
    result = typecheck(repo, "typecheck.env.NODE_OPTIONS=--require=missing")
    assert result.details["degraded_reason"] == "crashed"


def test_output_that_cannot_be_read_is_degraded(repo):
    repo.commit(typescript_project() | {"noise.js": 'console.log("Fehler");'})
    result = typecheck(repo, "typecheck.env.NODE_OPTIONS=--require=./noise.js")
    assert result.details["degraded_reason"] == "unreadable_output"


def test_without_its_entry_in_the_allow_list_tsc_cannot_start(repo, monkeypatch):
    repo.commit(typescript_project())
    fewer = ALLOWED_BINARIES - {"./node_modules/.bin/tsc"}
    monkeypatch.setattr("codegenie.exec.allowed.ALLOWED_BINARIES", fewer)
    result = typecheck(repo)
    assert (result.status, "ALLOWED_BINARIES" in result.summary) == ("degraded", True)


@pytest.mark.parametrize("lacking", ["tsconfig", "tsc"])
def test_typescript_that_cannot_be_checked_is_inconclusive_and_the_tests_still_run(repo, lacking):
    files = javascript_project() | {"src/index.ts": SOURCE}
    if lacking == "tsconfig":
        files |= locked({"package.json": manifest(scripts={"build": ""})})
    else:
        files["tsconfig.json"] = TSCONFIG
    repo.commit(files)
    result = gate(repo)
    assert signal(result, TYPECHECK) == TrustSignal(
        passed=False, details={"degraded_reason": "no_tsconfig_or_tsc"}, confidence="medium"
    )
    assert (signal(result, "tests").status, result.exit_code) == ("passed", 3)


def test_plain_javascript_has_nothing_to_check(repo):
    repo.commit(javascript_project() | {"index.d.ts": "export function double(n: number): number;"})
    result = gate(repo)
    assert (signal(result, TYPECHECK).status, result.verdict) == ("not_applicable", "pass")


def test_a_baseline_that_is_missing_corrupt_or_doctored_is_computed_again(repo):
    commit = repo.commit(typescript_project() | {"src/index.ts": OLD_LINE})
    repo.write({"src/index.ts": OLD_LINE + BAD_LINE})
    path = repo.path / f".codegenie/typecheck/baseline-{commit}.json"
    assert [typecheck(repo).details["baseline"] for _ in range(2)] == ["computed", "cached"]
    good = json.loads(path.read_text())
    message = "Property 'frobnicate' does not exist on type 'number[]'."
    extra = {"code": "TS2339", "message": message, "path": "src/index.ts"}
    doctored = json.dumps(good | {"errors": [*good["errors"], extra]})
    for spoil in (path.unlink, lambda: path.write_text("[{"), lambda: path.write_text(doctored)):
        spoil()
        result = typecheck(repo)
        assert (result.details["baseline"], result.status) == ("computed", "failed")


def test_a_baseline_from_another_compiler_is_computed_again(repo):
    from msgspec.structs import replace

    from codegenie_node.typecheck.baseline import baseline_path, load_baseline, save_baseline

    commit = repo.commit(typescript_project() | {"src/index.ts": OLD_LINE})
    typecheck(repo)
    path = baseline_path(repo.path, commit)
    save_baseline(path, replace(load_baseline(path), compilers={"0": "5.9.3"}))
    assert typecheck(repo).details["baseline"] == "computed"


def test_a_patch_to_a_nested_project_is_not_passed_unchecked(repo):
    nested = {"functions/package.json": {"dependencies": {}}, "functions/tsconfig.json": {}}
    repo.commit(typescript_project() | nested)
    result = typecheck(repo.write({"functions/index.ts": BAD_LINE}))
    assert (result.status, result.remedy) == ("degraded", "Run the gate in functions.")
