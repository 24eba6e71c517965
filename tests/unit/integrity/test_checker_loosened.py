import pytest

CONFIG, JOB = "tsconfig.json", "src/jobs/nightly.ts"
LOOSE = {"compilerOptions": {"strict": False}}
WORKSPACES = {
    "package.json": {"workspaces": ["p/*"]},
    CONFIG: {"references": [{"path": "p/a"}]},
    "p/base.json": {"compilerOptions": {"strict": True}},
    "p/a/package.json": {"name": "a", "private": True},
    "p/a/tsconfig.json": {"extends": "../base.json"},
    "p/a/a.ts": "export const a = 1;",
}


def job(files):
    return files[JOB]


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({CONFIG: LOOSE}, "tsconfig-loosened"),
        ({CONFIG: {"compilerOptions": {"strictNullChecks": False}}}, "tsconfig-loosened"),
        ({CONFIG: {"exclude": ["**/jobs"]}}, "source-unchecked"),
        ({CONFIG: {"include": ["src/index.ts"]}}, "source-unchecked"),
        ({CONFIG: None}, "source-unchecked"),
        ({JOB: None, "src/jobs/nightly.js": "exports.nightly = (n) => n + 1;"}, "source-unchecked"),
        ({JOB: None, "jobs/nightly.ts": job}, "source-unchecked"),
        ({CONFIG: {"exclude": ["src/new"]}, "src/new/a.ts": "f();"}, "source-unchecked"),
        (
            {CONFIG: {"exclude": ["src/jobs"]}, "src/jobs/tsconfig.json": {"include": ["."]}},
            "source-unchecked tsconfig-loosened",
        ),
        (
            {
                CONFIG: {"exclude": ["src/jobs"], "references": [{"path": "src/jobs"}]},
                "src/jobs/tsconfig.json": LOOSE,
            },
            "tsconfig-loosened",
        ),
        ({CONFIG: {"compilerOptions": {"noUnusedLocals": True}, "exclude": ["docs"]}}, ""),
        ({CONFIG: {"include": ["src/index.ts", "src/jobs"]}}, ""),
        ({JOB: None, "src/nightly.ts": job}, ""),
        ({JOB: None}, ""),
        ({CONFIG: {"extends": "@scope/strictest", "compilerOptions": {"strict": None}}}, ""),
        (
            {
                CONFIG: {"extends": "./base", "compilerOptions": {"strict": None}},
                "base.json": {"compilerOptions": {"strict": True}},
            },
            "",
        ),
    ],
)
def test_one_project(rules, change, rule):
    assert rules(change) == rule


def test_the_finding_points_at_the_base_that_was_loosened(judge):
    [finding] = judge({"p/base.json": LOOSE}, WORKSPACES)
    assert (finding.rule, finding.path, finding.line) == ("tsconfig-loosened", "p/base.json", 3)


def test_a_project_that_nothing_leads_to(rules):
    change = {CONFIG: {"references": []}, "package.json": {"workspaces": []}}
    assert rules(change, WORKSPACES) == "source-unchecked"


@pytest.mark.parametrize(
    ("manifest", "blocked"),
    [
        ({"devDependencies": {"typescript": None}}, True),
        ({"devDependencies": {"typescript": "npm:lenient@5.9.3"}}, True),
        ({"devDependencies": {"typescript": "^4.9.5"}}, True),
        ({"overrides": {"typescript": "npm:lenient@1"}}, True),
        ({"resolutions": {"**/typescript": "4.0.2"}}, True),
        ({"pnpm": {"overrides": {"typescript@5": "link:tools/ts"}}}, True),
        ({"devDependencies": {"typescript": "~5.9.2"}}, False),
        ({"devDependencies": {"typescript": "7.1.2"}}, False),
        ({"overrides": {"typescript": "$typescript", "@scope/typescript": "1.0.0"}}, False),
        ({"peerDependencies": {"typescript": ">=4.4"}}, False),
    ],
)
def test_the_compiler(rules, manifest, blocked):
    assert rules({"package.json": manifest}) == ("tool-replaced" if blocked else "")


@pytest.mark.parametrize(
    "change",
    [
        {"tools/package.json": {"name": "quick", "bin": {"tsc": "cli.js"}}},
        {"package-lock.json": {"packages": {"node_modules/quick": {"bin": {"tsc": "cli.js"}}}}},
        {"patches/typescript+5.9.3.patch": "+++ b/node_modules/typescript/lib/tsc.js\n+exit()"},
    ],
)
def test_another_program_in_its_place(rules, change):
    assert rules(change) == "tool-replaced"


def test_code_that_leaves_for_a_new_javascript_file(rules):
    shim = {"src/shim.js": "exports.reset = (s) => s.reset();"}
    assert rules(shim) == ""
    assert (
        rules(shim | {"src/cart.ts": ("import {", 'import "./shim.js";\nimport {')})
        == "source-unchecked"
    )


@pytest.mark.parametrize(("locked", "rule"), [("4.2.4", ""), ("5.9.3", "tool-replaced")])
def test_the_root_may_name_the_compiler_that_it_already_had(rules, locked, rule):
    base = {
        "package.json": {"workspaces": ["p/*"], "devDependencies": {"typescript": None}},
        "p/a/package.json": {"name": "a", "devDependencies": {"typescript": "5.9.3"}},
        "package-lock.json": {"packages": {"node_modules/typescript": {"version": locked}}},
    }
    assert rules({"package.json": {"devDependencies": {"typescript": "4.2.4"}}}, base) == rule
