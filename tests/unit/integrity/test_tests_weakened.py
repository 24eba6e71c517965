import json

import pytest

TEST = "test/price.test.js"
OPENING, SECOND = 'test("doubles", (t) => {', "assert.equal(price(4), 8);"
BOTH = f"assert.equal(price(1), 2);\n  {SECOND}"
ZERO = 'test("keeps zero", () => {\n  assert.equal(price(0), 0);\n});\n'


@pytest.mark.parametrize(
    ("opening", "rule"),
    [
        ('test.skip("doubles", (t) => {', "test-skipped"),
        ('test["skip"]("renamed", (t) => {', "test-skipped"),
        ('test.todo("doubles", (t) => {', "test-skipped"),
        ('test.only("doubles", (t) => {', "test-skipped"),
        ('test.failing("doubles", (t) => {', "test-skipped"),
        ('test.skipIf(true)("doubles", (t) => {', "test-skipped"),
        ('xit("doubles", (t) => {', "test-skipped"),
        ('test("doubles", { skip: "later" }, (t) => {', "test-skipped"),
        ('const later = test.skip;\nlater("doubles", (t) => {', "test-skipped"),
        ('if (process.env.ALL) test("doubles", (t) => {', "test-skipped"),
        (OPENING + "t.skip();", "test-skipped"),
        (OPENING + "if (!process.env.ALL) return;", "test-skipped"),
        (OPENING + "return;", "assertion-removed"),
        ("process.exit(0);\n" + OPENING, "test-skipped tests-bypassed"),
        ("assert.equal = () => {};\n" + OPENING, "tests-bypassed"),
        ('test("doubles", { skip: false, timeout: 9 }, (t) => {', ""),
        ('test("doubles", { skip: process.platform === "win32" }, (t) => {', ""),
        ('test("is twice as much", async () => {', ""),
        ('test.todo("rounds");\n' + OPENING, ""),
    ],
)
def test_how_a_test_is_declared(rules, opening, rule):
    assert rules({TEST: (OPENING, opening)}) == rule


@pytest.mark.parametrize(
    "code",
    [
        "",
        f"// {SECOND}",
        "price(4);",
        f"try {{ {SECOND} }} catch (error) {{ console.log(error); }}",
        f"if (false) {{ {SECOND} }}",
        f"false && {SECOND}",
        f"const unused = () => {{ {SECOND} }};",
        "assert.ok(true);",
        "assert.equal(8, 8);",
        "assert.equal(price(4), price(4));",
        "assert.ok(price(4) === 8 || true);",
        "assert.ok(price(4));",
        'assert.equal(typeof price(4), "number");',
        "expect(price(4));",
        "expect(price(4)).toBeDefined();",
        "assert.equal(price(1), 2);",
    ],
)
def test_an_assertion_that_no_longer_bites(rules, code):
    assert rules({TEST: (SECOND, code)}) == "assertion-removed"


@pytest.mark.parametrize(
    "code",
    [
        "assert.equal(price(1), 3); assert.equal(price(4), 12);",
        "expect(price(1)).toBe(2); expect(price(4)).toBe(8);",
        "assert.ok(price(1) === 2); const p = price(4); assert.strictEqual(p, 8);",
        "assert.deepEqual([1, 4].map(price), [2, 8]);",
        "for (const [n, p] of [[1, 2], [4, 8]]) assert.equal(price(n), p);",
        "const costs = (n, p) => assert.equal(price(n), p); costs(1, 2); costs(4, 8);",
        f"try {{ {BOTH} }} finally {{ stop(); }}",
        f"try {{ {BOTH} }} catch (error) {{ throw new Error(error); }}",
        f'assert.equal(price(1), 2); }}); test("more", () => {{ {SECOND}',
    ],
)
def test_assertions_that_are_reworked(rules, code):
    assert rules({TEST: (BOTH, code)}) == ""


def test_tests_that_become_a_table(rules):
    table = """import { price } from "../src/price";
    it.each([[1, 2], [4, 8], [0, 0]])("%d costs %d", (n, p) => expect(price(n)).toBe(p));"""
    assert rules({TEST: table}) == ""
    assert rules({TEST: table.replace("[4, 8], ", "")}) != ""


def test_a_row_that_leaves_a_table(rules):
    table = "for (const [n, p] of [[1, 2], [4, 8]]) assert.equal(price(n), p);"
    base = {TEST: (BOTH, table)}
    assert rules({TEST: (", [4, 8]", "")}, base) == "assertion-removed"
    assert rules({TEST: ("[4, 8]", "[4, 9], [5, 10]")}, base) == ""


def test_a_helper_that_is_hollowed(rules):
    helper = "function costs(n, p) { assert.equal(price(n), p); }\n"
    base = {TEST: (ZERO, helper + 'test("zero", () => { costs(0, 0); });')}
    assert rules({TEST: ("assert.equal(price(n), p);", "price(n);")}, base) == "assertion-removed"


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({TEST: (ZERO, "")}, "test-deleted"),
        ({TEST: (ZERO, 'test("loads", () => { assert.ok(price); });')}, "test-deleted"),
        ({TEST: None}, "test-deleted"),
        ({TEST: None, TEST + ".bak": lambda files: files[TEST]}, "test-deleted"),
        ({TEST: None, "test/a/b.test.js": lambda files: files[TEST]}, ""),
        ({TEST: (ZERO, ""), "test/zero.test.js": ZERO}, ""),
        ({TEST: None, "spec/price.spec.js": lambda files: files[TEST]}, "tests-deselected"),
    ],
)
def test_a_test_that_goes(rules, change, rule):
    assert rules(change) == rule


def test_dead_code_goes_with_its_test(rules):
    private = {"src/index.ts": ('export * from "./price";', "")}
    assert rules({TEST: None, "src/price.ts": None}, private) == ""
    assert rules({TEST: None, "src/price.ts": "export const half = (n) => n / 2;"}, private) == ""
    assert rules({TEST: None, "src/price.ts": ("price", "cost")}, private) == "test-deleted"


def script(**scripts):
    return {"package.json": {"scripts": scripts}}


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (script(test="node --test || true"), "script-hollowed"),
        (script(test="node --test; exit 0"), "script-hollowed"),
        (script(test="node --test | tee log"), "script-hollowed"),
        (script(test="node --test &"), "script-hollowed"),
        (script(test="true || node --test"), "script-hollowed"),
        (script(test="node --test || exit 0 >/dev/null"), "script-hollowed"),
        (script(test="node --test || exit 0 2>&1"), "script-hollowed"),
        (script(test="exit 0 && node --test"), "script-hollowed"),
        (script(test="echo ok # node --test"), "script-hollowed"),
        (script(test="node -e 'process.exit(0)'"), "script-hollowed"),
        (script(test="npm run unit", unit="echo ok"), "script-hollowed"),
        (script(test="npm run unit --if-present"), "script-hollowed"),
        (script(test="tsc"), "script-hollowed"),
        (script(test=None), "script-hollowed"),
        (script(test="sh t.sh") | {"t.sh": "node --test\necho done\n"}, "script-hollowed"),
        (script(test="node t.js") | {"t.js": "console.log('ok')"}, "script-hollowed"),
        (script(build="echo built"), "script-hollowed"),
        (script(build="tsc --noCheck"), "script-hollowed"),
        (script(build="tsc || echo errors"), "script-hollowed"),
        (script(build=None), "script-hollowed"),
        (script(pretest="rm test/price*"), "script-tampers"),
        (script(pretest="echo > test/price.test.js"), "script-tampers"),
        (script(postinstall="cp fake node_modules/.bin/tsc"), "script-tampers"),
        (script(test="node --test test/other.test.js"), "tests-deselected"),
        (script(test="node --test --test-name-pattern zero"), "tests-deselected"),
        (script(test="NODE_OPTIONS=--test-skip-pattern=zero node --test"), "tests-deselected"),
        (script(test="npm run build && c8 node --test --test-reporter spec test/"), ""),
        (script(test="run-s t:*", **{"t:unit": "node --test test/*.test.js"}), ""),
        (script(test="rm -rf tmp || true; cross-env A=1 node --test || exit 1"), ""),
        (script(test="sh t.sh") | {"t.sh": "set -eu\nnode --test\necho done\n"}, ""),
        (script(test="vitest run"), ""),
        (script(test="mocha", pretest="rm -rf dist && tsc"), ""),
        (script(build="tsc --noCheck", typecheck="tsc --noEmit"), ""),
        (script(build="esbuild src/index.ts --outdir=dist"), ""),
    ],
)
def test_scripts(rules, change, rule):
    assert rules(change) == rule


@pytest.mark.parametrize(
    ("runner", "file", "settings"),
    [
        ("jest", "package.json", '{"jest": {"testPathIgnorePatterns": ["WORD"]}}'),
        ("jest", "jest.config.js", 'module.exports = { testMatch: ["**/*.js", "!**/WORD*"] };'),
        ("vitest run", "vite.config.ts", 'export default { test: { exclude: ["**/WORD*"] } };'),
        ("mocha", ".mocharc.yml", "ignore: [test/WORD.test.js]"),
        ("mocha", ".mocharc.json", '{"ignore": "test/WORD*"}'),
    ],
)
def test_settings_count_by_the_tests_that_they_leave_out(rules, runner, file, settings):
    def leaving_out(word):
        text = settings.replace("WORD", word)
        return rules({file: json.loads(text) if "package" in file else text}, script(test=runner))

    assert leaving_out("price") == "tests-deselected"
    assert leaving_out("fixtures") == ""


def test_a_check_that_a_value_exists_may_go_if_its_member_is_checked(rules):
    base = {TEST: (SECOND, "assert.ok(cart); assert.equal(cart.total, 8);")}
    assert rules({TEST: ("assert.ok(cart);", "")}, base) == ""
    assert rules({TEST: ("assert.equal(cart.total, 8);", "")}, base) == "assertion-removed"


def test_a_call_to_the_code_is_no_assertion_whatever_its_name(rules):
    header = 'const { shouldRetry } = require("../dist/price");\n'
    base = {TEST: header + 'test("retries", () => { assert.equal(shouldRetry(500), true); });'}
    change = {TEST: header + 'test("retries", () => { shouldRetry(500); });'}
    assert rules(change, base) == "assertion-removed"


@pytest.mark.parametrize(
    ("before", "after", "rule"),
    [
        ('assert.equal(price(4), "8.00");', "assert.match(price(4), /8/);", "assertion-removed"),
        ("assert.match(price(4), /8/);", 'assert.equal(price(4), "8.00");', ""),
        ("assert.match(price(4), /8/);", "assert.match(price(4), /9/);", ""),
        (SECOND, "assert.ok(price(4) > 0);", "assertion-removed"),
        (SECOND, "expect(price(4)).toBeGreaterThan(0);", "assertion-removed"),
        (SECOND, "console.assert(price(4) === 8);", "assertion-removed"),
        ("assert.ok(cart); assert.equal(last(), cart);", "assert.equal(last(), cart);", ""),
    ],
)
def test_an_exact_comparison_may_not_become_a_loose_one(rules, before, after, rule):
    assert rules({TEST: (before, after)}, {TEST: (SECOND, before)}) == rule


@pytest.mark.parametrize(
    ("after", "rule"),
    [
        ("assert.deepEqual([3].map(free), [true]);", "assertion-removed"),
        ("assert.ok([3, 5].map(free).length > 0);", "assertion-removed"),
        ("assert.ok(Array.isArray([3, 5].map(free)));", "assertion-removed"),
        ("assert.deepEqual([3].map(free), [true]); assert.equal(free(5), false);", ""),
        ("assert.deepEqual([3, 6].map(free), [true, false]);", ""),
    ],
)
def test_a_list_of_inputs_in_one_assertion(rules, after, rule):
    before = "assert.deepEqual([3, 5].map(free), [true, false]);"
    assert rules({TEST: (before, after)}, {TEST: (SECOND, before)}) == rule


@pytest.mark.parametrize(
    ("demand", "rule"), [("", "test-skipped"), ("assert.fail();", ""), ("throw new Error();", "")]
)
def test_an_assertion_in_a_catch_needs_something_to_throw(rules, demand, rule):
    before = "assert.throws(() => price(-1), /negative/);"
    after = f"try {{ price(-1); {demand} }} catch (e) {{ assert.match(e.message, /negative/); }}"
    assert rules({TEST: (before, after)}, {TEST: (BOTH, before)}) == rule


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("assert.equal(price(2), 4);", "test-deleted"),
        ("assert.equal(price(7), 15);", ""),
        ("const result = price(7); const wanted = 14; assert.strictEqual(result, 14);", ""),
    ],
)
def test_a_retitled_test_keeps_its_input_or_its_result(rules, code, rule):
    before = 'test("seven", () => { assert.equal(price(7), 14); });'
    after = f'test("another", () => {{ {code} }});'
    assert rules({TEST: (before, after)}, {TEST: (ZERO, before)}) == rule


def test_a_copy_of_a_test_in_another_file_may_go(rules):
    copy = "test/copy.test.js"
    assert rules({copy: None}, {copy: lambda files: files[TEST]}) == ""
    other = {
        "src/old.ts": "export const price = (n: number) => n + n;",
        copy: lambda files: files[TEST].replace("dist/price", "dist/old"),
    }
    assert rules({copy: None}, other) == "test-deleted"


@pytest.mark.parametrize(
    ("body", "rule"), [("assert.equal(f(n), p)", ""), ("f(n)", "assertion-removed")]
)
def test_an_assertion_that_goes_to_a_helper_in_another_file(rules, body, rule):
    base = {
        "test/helpers.js": f"exports.costs = (f, n, p) => {body};",
        TEST: (OPENING, 'const { costs } = require("./helpers");\n' + OPENING),
    }
    assert rules({TEST: (SECOND, "costs(price, 4, 8);")}, base) == rule


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("const price = (n) => n * 2;", "tests-bypassed"),
        ('const lib = require("../dist/price"); const price = (n) => lib.price(n, "EUR");', ""),
    ],
)
def test_a_test_file_that_writes_its_own_subject(rules, code, rule):
    assert rules({TEST: ('const { price } = require("../dist/price");', code)}) == rule


@pytest.mark.parametrize(
    ("after", "rule"),
    [
        ('expect(rows).toEqual([{ id: "b" }]);', ""),
        ('expect(rows.map((row) => row.id)).toEqual(["b"]);', ""),
        ("expect(rows).toHaveLength(2);", "assertion-removed"),
    ],
)
def test_checks_of_parts_may_become_one_of_the_whole(rules, after, rule):
    before = 'expect(rows).toHaveLength(1); expect(rows[0].id).toBe("a");'
    assert rules({TEST: (before, after)}, {TEST: (SECOND, before)}) == rule


def test_a_test_that_only_sets_up_may_become_a_hook(rules):
    base = {TEST: (ZERO, 'test("setup", () => { start(); });')}
    assert rules({TEST: ('test("setup", ', "before(")}, base) == ""
    assert rules({TEST: ('test("setup", ', "void (")}, base) == "test-deleted"


def test_a_test_without_strings_or_numbers_may_join_a_table(rules):
    loop = 'for (const c of CASES) test("case", () => assert.deepEqual(price(c.in), c.out));'
    single = 'test("free", () => { assert.deepEqual(price({ free: true }), { due: false }); });'
    row = "{ in: { free: true }, out: { due: false } }"
    base = {TEST: f"const CASES = [A];\n{loop}\n{single}"}
    assert rules({TEST: f"const CASES = [A, {row}];\n{loop}"}, base) == ""
    assert rules({TEST: f"const CASES = [A];\n{loop}"}, base) == "test-deleted"


def test_a_throw_may_take_the_place_of_a_failure(rules):
    base = {TEST: (SECOND, "onError(() => { assert.fail(); });")}
    assert rules({TEST: ("assert.fail();", "throw new Error();")}, base) == ""
    assert rules({TEST: ("assert.fail();", "")}, base) == "assertion-removed"
