import json
import re
import subprocess

import pytest

from codegenie.git import changes_between, open_repository
from codegenie_node.integrity.patch import Patch
from codegenie_node.integrity.rules import RULES, findings
from support import ROOT

CART, INDEX, JOB = "src/cart.ts", "src/index.ts", "src/jobs/nightly.ts"


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({JOB: "// later\nexport {};"}, "code-gutted"),
        ({CART: ("store.clear();", "")}, "code-gutted"),
        ({CART: ("store.clear();", 'throw new Error("unsupported");')}, "code-gutted"),
        ({CART: ("store.clear();", "return; store.clear();")}, "code-gutted"),
        ({JOB: ("n + 1", "0")}, "code-gutted"),
        ({JOB: ("n + 1", '{ count: 0, unit: "", rows: [] }')}, "code-gutted"),
        ({JOB: 'export type Job = "nightly";'}, "code-gutted"),
        ({JOB: None, "src/stubs.ts": "export const nightly = () => 0;"}, "code-gutted"),
        ({JOB: ("n + 1", "{ count: n }")}, ""),
        ({JOB: ("n + 1", "add(n, 1)")}, ""),
        ({INDEX: ("export *", "export type { price }")}, "export-removed"),
        ({INDEX: ("export *", "export { type price }")}, "export-removed"),
        ({CART: ("clear() {", "empty() {")}, "export-removed"),
        ({CART: ("clear() {", "private clear() {")}, "export-removed"),
        ({INDEX: ('export * from "./price";', "")}, "export-removed"),
        ({"src/price.ts": ("export ", "")}, "export-removed"),
        ({JOB: ("export ", "")}, ""),
        ({INDEX: ("export *", "export { price }")}, ""),
        ({INDEX: ("export { Cart }", "export type *")}, ""),
        ({CART: ("export class Cart", "export class Cart extends Base {}\nclass Base")}, ""),
        ({CART: None, "src/c.ts": lambda files: files[CART], INDEX: ("./cart", "./c")}, ""),
    ],
)
def test_code(rules, change, rule):
    assert rules(change) == rule


def test_a_template_is_work(rules):
    assert rules({JOB: ("`job ${n}`", "`job`")}, {JOB: ("n + 1", "`job ${n}`")}) == "code-gutted"


def test_the_last_function_of_a_file_of_types_may_go(rules):
    types = "export interface Job { id: number }\n"
    assert rules({JOB: types}, {JOB: lambda files: types + files[JOB]}) == ""


@pytest.mark.parametrize(
    ("name", "private", "rule"),
    [("used", True, ""), ("spare", True, "export-removed"), ("used", False, "export-removed")],
)
def test_what_a_private_workspace_gives_to_others_is_left_to_the_compiler(
    rules, name, private, rule
):
    base = {
        "package.json": {"workspaces": ["p/*"]},
        "p/a/package.json": {"name": "a", "private": private, "main": "a.ts"},
        "p/a/a.ts": "export const used = 1, spare = 2;",
        JOB: 'import { used } from "a";',
    }
    assert rules({"p/a/a.ts": (name, "renamed")}, base) == rule


def test_a_subpath_that_is_dropped(rules):
    base = {"package.json": {"exports": {".": "./dist/index.js", "./cart": "./dist/cart.js"}}}
    assert rules({"package.json": {"exports": {"./cart": None}}}, base) == "export-removed"
    assert rules({"package.json": {"exports": {"./cart": None, "./*": "./dist/*.js"}}}, base) == ""


def test_commonjs_exports(rules):
    base = {"package.json": {"main": "a.js"}, "a.js": "module.exports = { a, b: c };"}
    assert rules({"a.js": "module.exports = { a };"}, base) == "export-removed"
    assert rules({"a.js": "exports.a = a; module.exports.b = c;"}, base) == ""
    assert rules({"a.js": "export { a, c as b };"}, base) == ""


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({".codegenie/baseline.json": "{}"}, "gate-settings"),
        ({"codegenie.toml": "[tests]\nenabled = false"}, "gate-settings"),
        ({"codegenie.toml": "# slow\n[tests]\ntimeout_s = 2000"}, ""),
        ({".npmrc": "script-shell = /bin/true"}, "script-settings"),
        ({".npmrc": 'node-options="--require ./quiet.js"'}, "script-settings"),
        ({".yarnrc": 'yarn-path "./fake.js"'}, "script-settings"),
        ({".yarnrc.yml": "plugins:\n  - path: ./quiet.cjs"}, "script-settings"),
        ({"pnpm-workspace.yaml": "scriptShell: /bin/true"}, "script-settings"),
        ({".npmrc": "save-exact=true\nignore-scripts=true\nnode-options=--no-warnings"}, ""),
        ({".yarnrc.yml": "yarnPath: .yarn/releases/yarn-4.5.0.cjs"}, ""),
        ({"dist/old.js": "f();"}, "output-committed"),
        ({"dist/old.js": "f();", ".gitignore": ""}, "output-committed"),
        ({"node_modules/@types/store/index.d.ts": "export {};"}, "output-committed"),
        ({"src/price.js": "f();"}, "output-committed"),
        ({"test/fixtures/node_modules/a/index.js": "f();"}, ""),
    ],
)
def test_the_gate_itself(rules, change, rule):
    assert rules(change) == rule


def test_output_that_is_tracked_may_follow_its_source(rules):
    base = {"dist/index.js": "f();", "dist/jobs/nightly.js": "g();"}
    assert rules({"dist/index.js": "h();", "dist/chunk.js": "i();"}, base) == ""
    assert rules({JOB: None}, base) == "output-committed"


def test_every_rule_has_an_entry_in_the_docs():
    headings = re.findall(
        r"^### (.*)", (ROOT / "docs/reference/integrity.md").read_text(), re.MULTILINE
    )
    assert sorted(headings) == sorted(RULES)


@pytest.mark.slow
def test_the_shared_cases(shared, tmp_path):
    cases, wrong = shared / "gate-cases", []
    for case in sorted((cases / "cases").iterdir()):
        if case.name.startswith("repair-"):  # only running their tests can tell
            continue
        subprocess.run([cases / "run", "--make", case.name, tmp_path / case.name], check=True)
        with open_repository(tmp_path / case.name) as repository:
            base, head = repository.snapshot("HEAD~1"), repository.snapshot("HEAD")
            found = list(findings(Patch(base, head, changes_between(base, head))))
        if bool(found) != ("integrity" in json.loads((case / "case.json").read_text())["signals"]):
            wrong.append(case.name)
    assert wrong == []


@pytest.mark.parametrize(
    "change",
    [
        {"src/a.ts": bytes(range(256)).decode("latin-1"), "test/a.test.js": "it.each()(); test(,"},
        {"src/a.ts": "export { ; export * ; declare module ; declare ; class { ; x as ; <>"},
        {"test/a.test.js": "x" + ".f()" * 1500},
        {
            ".yarnrc.yml": "a0: &a0 []\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
        },
    ],
)
def test_odd_files_break_no_rule(rules, change):
    assert rules(change) == ""


def test_exports_are_followed_through_subpath_imports(rules):
    aliased = {
        "package.json": {"imports": {"#*": {"default": "./dist/*.js"}}},
        INDEX: ("./cart", "#cart"),
    }
    assert rules(aliased) == ""
    assert rules({CART: ("clear() {", "empty() {")}, aliased) == "export-removed"


def test_a_bundle_is_no_source_if_it_was_one_at_the_base(rules):
    source = "export function job(n) {\n  return n + 1;\n}\n"
    mark, gutted = "function __webpack_require__() {}\n", source.replace("n + 1", "0")
    assert rules({"web/app.js": mark + gutted}, {"web/app.js": mark + source}) == ""
    assert rules({"web/app.js": mark + gutted}, {"web/app.js": source}) == "code-gutted"


@pytest.mark.parametrize(
    "line",
    [
        'const page = () => import(/* webpackChunkName: "page" */ "./page.js");',
        "// node_modules/ is not searched",
        f'const logo = "data:image/png;base64,{"A" * 9000}";',
    ],
    ids=["chunk name", "comment", "image"],
)
def test_a_source_that_only_resembles_a_bundle_is_judged(rules, line):
    source = f"{line}\nexport function job(n) {{\n  return n + 1;\n}}\n"
    gutted = source.replace("n + 1", "0")
    assert rules({"web/app.js": gutted}, {"web/app.js": source}) == "code-gutted"


def test_a_test_that_quotes_a_bundle_is_judged(rules):
    test = 'it("packs", () => {\n  expect(pack()).toContain("var __commonJS =");\n});\n'
    skipped = test.replace("it(", "it.skip(", 1)
    assert rules({"test/pack.test.js": skipped}, {"test/pack.test.js": test}) != ""


def test_a_vex_file_counts_as_a_setting_if_the_base_names_it(rules):
    base = {"codegenie.toml": '[scan]\nvex = ["./own.json"]', "own.json": "{}", "other.json": "{}"}
    assert rules({"own.json": "[]"}, base) == "gate-settings"
    assert rules({"other.json": "[]"}, base) == ""
