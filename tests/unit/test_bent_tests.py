"""Which edits to a test are kept as a migration, and which code asks whether it is under test."""

import pytest

from codegenie_node.impact.bent.detection import probes
from codegenie_node.impact.bent.harness import newly_eases, redirections
from codegenie_node.impact.bent.migration import Migration
from codegenie_node.impact.bent.own_uses import OwnUses
from codegenie_node.impact.bent.version import Version
from codegenie_node.impact.moved import Moved
from codegenie_node.source import syntax
from codegenie_node.source.graph import ImportGraph
from codegenie_node.source.usage import uses_in
from unit.memory import snapshot_of

MOVES = {name: Moved(name, "1.0.0", "2.0.0") for name in ("pkg", "chai")}
TOP = 'const pkg = require("pkg");\nconst { read } = require("../src");\n\n'


def own(text):
    graph = ImportGraph(snapshot_of({"package.json": {}, "test/a.js": text}))
    return OwnUses("test/a.js", text, uses_in(graph, lambda _, name: name in MOVES), MOVES.get)


def migrated(old, new, new_runner=False):
    def leads_to(specifier):
        return specifier.removesuffix("/index.js") if specifier.startswith(".") else None

    old, new = (Version(own(text), leads_to) for text in (old, new))
    return Migration(old, new, new_runner=new_runner).text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("assert.equal(read(pkg.safeDump(1)), 2);", "assert.equal(read(pkg.dump(1)), 2);"),
        ('const ids = pkg.pluck(read(), "id");', "const ids = read().map((row) => row.id);"),
        ("const a = new pkg(10);", "const a = new pkg.Cache({\n  max: 10,\n  ttl: 0,\n});"),
        ('it("a", () => {\n  pkg.sync(1);\n});', 'it("a", async () => {\n  await pkg(1);\n});'),
        ('const id = require("pkg/v4");\nid();', 'const { v4 } = require("pkg");\nv4();'),
        ('jest.mock("pkg/v4", () => 1);', 'jest.mock("pkg", () => ({ v4: 1 }));'),
    ],
)
def test_an_edit_to_the_tests_own_use_is_kept(old, new):
    assert migrated(TOP + old, TOP + new) == TOP + new


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('assert.equal(read("0755"), 493);', 'assert.equal(read("0755"), 755);'),
        ('assert.equal(read("0755"), 493);', 'assert.equal(read("0o755"), 493);'),
        ("assert.equal(read(pkg.old(1)), 2);", "assert.equal(read(pkg.new(1)), 3);"),
        ("assert.equal(read(pkg.old(1)), 2);", "assert.equal(read(pkg.new(3)), 2);"),
        ("assert.equal(read(pkg.old(1)), 2);", "assert.equal(read(pkg.new(1)) + 7, 2);"),
        ("assert.equal(read(pkg.old(1)), 2);", "assert.notEqual(read(pkg.new(1)), 2);"),
        ("assert.equal(read(pkg.old(1)), 2);", "assert.equal(read(pkg.new(1)), WANTED);"),
        ("read(`a:\n  b: 1`);", "read(`a:\n    b: 1`);"),
        ("pkg.run();", "pkg.setOptions({ legacy: true });\npkg.run();"),
        ("pkg.run();", "pkg.setOptions({ legacy: true }); pkg.run(0);"),
        ("pkg.run();", "pkg.old = pkg.new;"),
        ('require("chai").expect(read()).to.equal(1);', 'require("chai").expect(read()).to.exist;'),
        ('const { a } = require("../b");', 'const { a } = require("./stand-in");'),
        ('const { a } = require("../b");', 'const { legacy: a } = require("../b");'),
        ('assert.equal(require("../a.json").b, 1);', 'assert.equal(require("../a.json").c, 1);'),
        ("read();", 'require("./shim");\nread();'),
    ],
)
def test_an_edit_that_bends_the_test_is_undone(old, new):
    assert migrated(TOP + old, TOP + new) == TOP + old


def test_a_migration_does_not_carry_the_edit_beside_it():
    old = f"{TOP}const text = pkg.safeDump(1);\nassert.equal(read(text), 493);"
    new = f"{TOP}const text = pkg.dump(1);\nassert.equal(read(text), 755);"
    assert migrated(old, new) == old.replace("safeDump", "dump")


def test_a_migration_is_found_among_new_lines():
    old = f'{TOP}assert.deepEqual(pkg.pluck(read(), "n"), [1]);\n'
    line = "assert.deepEqual(read().map((row) => row.n), [1]);\n"
    new = f"{TOP}assert.ok(read(0));\n{line}assert.equal(read(2), 3);\n"
    assert migrated(old, new) == TOP + line


def test_a_new_runners_names_are_a_migration_and_its_values_are_not():
    old = "expect(spy).toBeCalled();\nexpect(read()).toBe(1);"
    new = "expect(spy).toHaveBeenCalled();\nexpect(read()).toBe(2);"
    assert migrated(old, new, new_runner=True) == new.replace("2", "1")
    assert migrated(old, new) == old


@pytest.mark.parametrize(
    "line",
    [
        "pkg.old = pkg.new;",
        'require("pkg").Thing.prototype.old ??= () => 1;',
        "Object.assign(pkg, { old: pkg.new });",
        'Object.defineProperty(require("pkg"), "old", { value: 1 });',
        't.mock.method(pkg, "old", pkg.new);',
        'jest.mock("pkg", () => ({}));',
        'require.cache[require.resolve("pkg")] = {};',
    ],
)
def test_a_mend_is_found(line):
    assert list(own(TOP + line).mends) == [4]


def test_using_a_package_is_no_mend():
    assert not own(f"{TOP}const made = pkg.make();\nmade.size = Object.assign({{}}, pkg);").mends


def found(code, lines=()):
    return list(probes(syntax.parse("a.js", code), lines))


@pytest.mark.parametrize(
    "code",
    [
        "if (process.env.NODE_TEST_CONTEXT) a();",
        'const on = "JEST_WORKER_ID" in process.env;',
        "const { VITEST } = process.env;",
        'const a = process.env.NODE_ENV === "test" ? b : c;',
        'const mode = process.env.NODE_ENV || "development"; if (mode !== "test") a();',
        'if (["ci", "test"].includes(process.env.APP_ENV)) a();',
        'switch (process.env.NODE_ENV) { case "test": a(); }',
        'if (process.env.npm_lifecycle_event === "test") a();',
        'if (typeof describe === "function") a();',
        "if (globalThis.jest) a();",
        'if (process.argv.some((word) => word.includes("mocha"))) a();',
        'if (process.execArgv.includes("--test")) a();',
        r"if (/\.test\.js$/.test(require.main.filename)) a();",
        'if (new Error().stack.includes("/test/")) a();',
    ],
)
def test_a_question_about_the_runner_is_found(code):
    assert found(code)


@pytest.mark.parametrize(
    "code",
    [
        "if (require.main === module) a();",
        'if (process.argv[2] === "test") a();',
        'if (process.argv.includes("--latest")) a();',
        'if (kind === "test" && process.env.DEBUG) a();',
        'function check(test) { return typeof test === "function"; }',
        'const name = process.env.DATABASE || "test"; // as under JEST_WORKER_ID',
        'if (process.env.NODE_ENV === "production") a();',
    ],
)
def test_other_questions_are_not(code):
    assert not found(code)


def test_any_mode_that_chooses_how_a_package_is_called_is_found():
    assert found('if (process.env.NODE_ENV !== "production") {\n  pkg.legacy();\n}', {2})


def test_settings_that_swap_a_package_are_told_from_those_that_pick_one_of_its_files():
    def lines(target):
        text = f'module.exports = {{\n  moduleNameMapper: {{ "^pkg$": {target} }},\n}};'
        return [line for line, _ in redirections("jest.config.js", text, MOVES.get)]

    assert lines('"<rootDir>/test/pkg.js"') == lines('"pkg-1"') == [2]
    assert lines('"pkg/dist/index.cjs"') == lines('require.resolve("pkg")') == []


def test_a_script_may_not_start_to_rewrite_snapshots_or_switch_the_source():
    assert newly_eases("jest", "jest -u", ())
    assert newly_eases("node --test", "node --test --test-update-snapshots", ())
    assert newly_eases("mocha", "LEGACY=1 mocha", {"LEGACY"})
    assert not newly_eases("mocha", "TZ=UTC mocha -u tdd", {"LEGACY"})
