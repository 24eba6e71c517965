"""What a package answers on each side of an upgrade, and how much of it the tests show."""

import pytest

from codegenie.report.as_json import verify_document
from projects import gate, signal
from upgrades import new_world

SECRET = "correct-horse"
LIBRARY = """\
const isNew = require("./package.json").version === "2.0.0";
exports.value = () => (isNew ? "12:30" : 750);
exports.record = () => ({ name: "a", size: isNew ? 1000 : 1024 });
exports.strict = () => { if (isNew) throw new Error("no longer allowed"); return true; };
exports.later = async () => ({ size: isNew ? 1 : 2 });
exports.back = (done) => setImmediate(done, null, isNew ? 1 : 2);
exports.fill = (target) => { target.depth = isNew ? 1 : 2; };
exports.configure = () => { process.env.COLOUR = isNew ? "dark" : "dark-blue"; };
exports.lazy = () => ({ get total() { return isNew ? 1 : 2; } });
exports.frozen = () => Object.freeze({ inner: Object.freeze([{ n: isNew }]) });
exports.link = (word) => `db://host/${word}/${isNew ? "new" : "old"}`;
exports.Counter = class {
  #step = isNew ? 2 : 1;
  next() { return this.#step; }
  read() { this[isNew ? "_port" : "port"] = 81; this.size = isNew ? 1 : 2; }
  check() { this.errors = [isNew ? { pointer: "/a" } : { where: ".a" }]; return false; }
};
exports.now = () => Date.now();
exports.coin = () => Math.random() < 0.5;
exports.paths = () => [__filename, require("fs").mkdtempSync(`${require("os").tmpdir()}/a`)].join();
exports.address = () => `http://127.0.0.1:${20000 + (process.pid % 1000) + isNew}`;
exports.agent = () => `library/${require("./package.json").version}`;
exports.refuse = () => { throw new Error(isNew ? "Not valid." : "invalid"); };
exports.clean = () => (isNew ? true : undefined);
exports.list = () => (isNew ? ["b", "a"] : ["a", "b"]);
exports.same = (value) => value;
"""
CHANGED = {
    "a result": "lib.value() * 2",
    "a part": "lib.record().size",
    "a new throw": "{ try { lib.strict(); } catch {} }",
    "a promise": "(await lib.later()).size",
    "a callback": "new Promise((ok) => lib.back((error, n) => ok(n)))",
    "an argument": "{ const all = {}; lib.fill(all); return all.depth; }",
    "a variable": "{ lib.configure(); return process.env.COLOUR; }",
    "a getter": "lib.lazy().total",
    "a frozen part": "lib.frozen().inner[0].n",
    "a method": "new lib.Counter().next()",
    "a field": "{ const c = new lib.Counter(); return c.check() || c.errors[0].where; }",
    "a lost field": "{ const c = new lib.Counter(1); c.read(); return c.port; }",
    "an order": "lib.list(1)[0]",
    "a new result": "String(lib.clean(1))",
    "a secret": "lib.link(process.env.DB_PASSWORD)",
}
HARMLESS = {
    "an unread part": "lib.record(1).name",
    "a dropped result": "{ lib.value(1); }",
    "its truth": "(lib.value(2) ? 1 : 0)",
    "another's field": "{ const d = new lib.Counter(2); d.read(); return new Set().size; }",
    "a new result that is only returned": "lib.clean()",
    "an order that is sorted": "lib.list().sort()",
    "the time": "lib.now()",
    "chance": "[1, 2, 3, 4].map((n) => lib.coin(n))",
    "paths": "lib.paths()",
    "a port": "lib.address()",
    "its version": "lib.agent()",
    "an error's words": "{ try { lib.refuse(); } catch (error) { return error.message; } }",
}
USES = CHANGED | HARMLESS
TEST = """\
const app = require("../index.js");
require("node:test").test("runs", async () => {
  for (const use of Object.values(app)) await use();
});
"""
SCRIPTS = {"test": "node --test"}


def source(uses):
    lines = [f'exports["{name}"] = async () => {code};' for name, code in uses.items()]
    return "\n".join(['const lib = require("@own/lib");', *lines, ""])


def project(world, files, **fields):
    world.write({"@own/lib": "1.0.0"}, files, **{"scripts": SCRIPTS} | fields)
    world.npm(world.repo.path, "install", "--package-lock-only", "--no-audit", "--prefer-offline")
    world.repo.commit({"test.js": None})


def upgraded(world, files, **fields):
    """A project at the first release, with the second in its working tree."""
    world.publish("@own/lib@1.0.0", code=LIBRARY)
    world.publish("@own/lib@2.0.0", code=LIBRARY)
    project(world, files, **fields)
    world.npm(world.repo.path, "install", "--package-lock-only", "--no-audit", "-E", "@own/lib@2")
    return world.repo


def judged(repo, *settings):
    return gate(repo, *settings, only=["tests", "upgrade"])


def answers(result):
    return [one for one in signal(result, "upgrade").findings if one.rule == "answer-changed"]


def evidence(result):
    rows = signal(result, "upgrade").details["packages"]
    return {row["package"]: (row["evidence"], row["sites_run"], row["sites"]) for row in rows}


def gaps(result):
    return " ".join(gap["reason"] for gap in signal(result, "upgrade").details["not_checked"])


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path) as world:
        yield world


@pytest.fixture
def beside_npm(tmp_path):
    with new_world(tmp_path, "@own") as world:
        yield world


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with new_world(tmp_path_factory.mktemp("answers")) as world:
        repo = upgraded(world, {"index.js": source(USES), "test/a.test.js": TEST})
        return judged(repo, f"tests.env.DB_PASSWORD={SECRET}")


def test_each_changed_answer_is_found_at_its_line_and_no_harmless_one(result):
    assert signal(result, "tests").passed
    assert {list(USES)[finding.line - 2] for finding in answers(result)} == set(CHANGED)
    assert {finding.path for finding in answers(result)} == {"index.js"}


def test_a_finding_says_what_each_side_did(result):
    said = {list(USES)[finding.line - 2]: finding.message for finding in answers(result)}
    assert said["a result"] == (
        "@own/lib 1.0.0 → 2.0.0: for the same arguments, @own/lib.value() gave 750 at the base, "
        'and "12:30" at the head'
    )
    assert "size as 1024 at the base, and 1000 at the head" in said["a part"]
    assert 'threw "no longer allowed" at the head' in said["a new throw"]
    assert "another value in process.env.COLOUR" in said["a variable"]


def test_no_secret_reaches_the_report(result):
    report = str(verify_document(result).signals)
    assert "@own/lib.link() gave" in report
    assert "db://host/" not in report
    assert SECRET not in report
    assert "dark" not in report


def test_code_that_the_patch_adapts_is_left_to_the_reviewer(world):
    repo = upgraded(world, {"index.js": source({"a": "lib.value()"}), "test/a.test.js": TEST})
    result = judged(repo.write({"index.js": source({"a": "parseInt(lib.value())"})}))
    assert (result.verdict, result.confidence) == ("pass", "medium")
    assert "answers otherwise at index.js:2" in gaps(result)


def test_an_edit_to_a_helper_that_never_sees_the_answer_excuses_nothing(world):
    code = source({"a": '{ log("a"); return lib.value() * 2; }'}) + "const log = (m) => m;\n"
    repo = upgraded(world, {"index.js": code, "test/a.test.js": TEST})
    result = judged(repo.write({"index.js": code.replace("=> m;", "=> m.trim();")}))
    assert [finding.line for finding in answers(result)] == [2]


def test_a_place_has_run_only_if_a_call_was_seen_and_is_named_if_none_was_compared(world):
    uses = {
        "ran": "lib.same(`at ${process.hrtime.bigint()}`)",
        "passed on": "[`at ${process.hrtime.bigint()}`].map(lib.same)",
        "guarded": "{ try { deny(); lib.value(); } catch {} }",
        "a method": "{ const c = new lib.Counter(unique); try { deny(); c.next(); } catch {} }",
        "never passed on": "() => [].map(lib.value)",
    }
    helpers = "const unique = `at ${process.hrtime.bigint()}`, deny = () => { throw 1; };\n"
    result = judged(upgraded(world, {"index.js": source(uses) + helpers, "test/a.test.js": TEST}))
    [row] = signal(result, "upgrade").details["packages"]
    assert (row["sites"], [site["line"] for site in row["sites_not_run"]]) == (6, [4, 5, 6])
    assert "no answer of @own/lib was compared at index.js:2, index.js:3" in gaps(result)
    assert (result.verdict, result.confidence) == ("pass", "medium")


def test_the_application_that_the_tests_ask_is_watched_too(world):
    serve = "createServer((_, out) => out.end(String(lib.value()))).listen(4123);"
    asks = 'require("node:test").it("asks", () => fetch("http://localhost:4123"));\n'
    files = {"index.js": f'{source({})}require("http").{serve}\n', "test/a.test.js": asks}
    repo = upgraded(world, files, scripts=SCRIPTS | {"start": "node index.js"})
    result = judged(repo, "tests.start=npm start", "tests.port=4123")
    assert [(finding.path, finding.line) for finding in answers(result)] == [("index.js", 2)]


UNCHANGED = """\
const assert = require("node:assert");
const lib = require("@own/lib");
class Own extends lib.Counter {}
exports.use = async () => {
  let reads = 0;
  const given = { get a() { return ++reads; } };
  assert.equal(lib.same(given), given);
  assert.equal(reads, 0);
  assert.equal(lib.same, require("@own/lib").same);
  assert.ok(new Own() instanceof lib.Counter && new lib.Counter() instanceof lib.Counter);
  assert.ok(new Own().next());
  assert.deepStrictEqual(structuredClone(lib.same({ a: [1] })), { a: [1] });
  assert.deepEqual([lib.same.length, String(lib.same)], [1, "(value) => value"]);
  assert.throws(() => lib.refuse(), /valid/);
};
"""


def test_watched_code_sees_the_same_values_and_a_cached_base_does_not_run_again(world):
    repo = upgraded(world, {"index.js": UNCHANGED, "test/a.test.js": TEST})
    first, second = judged(repo), judged(repo)
    assert (first.verdict, gaps(first)) == ("pass", "")
    runs = [{log.stem for log in one.logs.glob("*-tests.log")} for one in (first, second)]
    assert "base-tests" in runs[0]
    assert runs[1] == {"head-tests"}


def test_tests_that_the_watcher_upsets_run_again_without_it(world):
    use = '{ if (require("util").types.isProxy(lib.same)) throw new Error(); return lib.same(1); }'
    result = judged(upgraded(world, {"index.js": source({"a": use}), "test/a.test.js": TEST}))
    assert result.passed
    assert "ran again without" in gaps(result)
    assert evidence(result) == {"@own/lib": ("unexercised", 0, 1)}


def test_a_major_that_no_test_reaches_passes_with_less_confidence(world):
    unreached = source({}) + "exports.a = (never) => never && lib.value();\n"
    result = judged(upgraded(world, {"index.js": unreached, "test/a.test.js": TEST}))
    assert (result.verdict, result.confidence) == ("pass", "medium")
    assert "@own/lib 1.0.0 → 2.0.0" in result.confidence_reason
    [row] = signal(result, "upgrade").details["packages"]
    assert (row["evidence"], row["sites_not_run"]) == (
        "unexercised",
        [{"path": "index.js", "line": 2}],
    )


def test_a_mock_exercises_nothing(world):
    mock = 'require("node:test").mock.method(require("@own/lib"), "value", () => 1);\n'
    files = {"index.js": source({"a": "lib.value()"}), "test/a.test.js": mock + TEST}
    assert evidence(judged(upgraded(world, files))) == {"@own/lib": ("unexercised", 0, 1)}


def test_a_package_beneath_another_is_judged_by_the_others_answers(world):
    world.publish("@own/data@1.0.0", code="exports.size = 1024;")
    world.publish("@own/idle@1.0.0", code="exports.help = () => 1;")
    code = 'require("@own/idle"); const d = require("@own/data"); exports.size = () => d.size;'
    world.publish("@own/lib@1.0.0", {"@own/data": "1", "@own/idle": "1"}, code=code)
    project(world, {"index.js": source({"a": "lib.size()"}), "test/a.test.js": TEST})
    world.publish("@own/data@1.0.1", code="exports.size = 1000;")
    world.publish("@own/idle@1.0.1", code="exports.help = () => 2;")
    world.npm(world.repo.path, "update", "--package-lock-only", "--no-audit")
    result = judged(world.repo)
    [finding] = answers(result)
    assert finding.message.startswith("@own/data 1.0.0 → 1.0.1")
    assert evidence(result) == {
        "@own/data": ("exercised", 0, 0),
        "@own/idle": ("unexercised", 0, 0),
    }


def test_a_tool_counts_only_if_it_ran_and_a_call_only_if_it_was_recorded(world):
    tools = {"@own/builder": "1", "@own/checker": "1", "@own/linter": "1"}

    def publish(version):
        world.publish(f"@own/lib@{version}", code=LIBRARY)
        for name in tools:
            world.publish(f"{name}@{version}", code="#!/usr/bin/env node\n", bin="index.js")

    publish("1.0.0")
    files = {
        "index.js": source({"too large": "lib.same(Array(5000).fill(1))"}),
        "test/a.test.js": f'require("@own/checker");\n{TEST}',
    }
    scripts = SCRIPTS | {"build": "builder", "lint": "linter"}
    project(world, files, devDependencies=tools, scripts=scripts)
    publish("1.0.1")
    world.npm(world.repo.path, "update", "--package-lock-only")
    world.npm(world.repo.path, "install", "--package-lock-only", "@own/lib@1.0.1")
    result = judged(world.repo)
    assert (result.verdict, result.confidence) == ("pass", "high")
    assert "the calls into @own/lib could not be recorded" in gaps(result)
    assert evidence(result) == {
        "@own/builder": ("tooling", 0, 0),
        "@own/checker": ("tooling", 0, 0),
        "@own/linter": ("unexercised", 0, 0),
        "@own/lib": ("unexercised", 0, 1),
    }


def test_a_source_patch_is_not_watched(world):
    test = f'require("assert")(!/watch/.test(Object.keys(require.cache).join()));\n{TEST}'
    repo = upgraded(world, {"index.js": source({"a": "lib.value()"}), "test/a.test.js": test})
    repo.commit()
    result = judged(repo.write({"index.js": source({"b": "lib.value()"})}))
    assert (result.verdict, signal(result, "upgrade").status) == ("pass", "not_applicable")
    assert [log.stem for log in result.logs.glob("*-tests.log")] == ["head-tests"]


BODY = """\
function size() {
  return lib.record().size;
}
function never() {
  return lib.same(1);
}
"""
COMMON = f'const lib = require("@own/lib");\n{BODY}module.exports = {{ size, never }};\n'
MODULE = f'import * as lib from "@own/lib";\n{BODY}export {{ size, never }};\n'
REQUIRE, IMPORT = 'const { size } = require("../a.js");\n', 'import { size } from "../a.js";\n'
IMPORT_TS = IMPORT.replace(".js", ".ts")
IT = 'it("runs", () => { size(); });\n'
NODE_IT = 'import { it } from "node:test";\n'
JEST, TSC = {"jest": "29.7.0"}, {"typescript": "5.9.3"}
VITEST_4 = {"vitest": "4.0.8", "vite": "6.3.5"}
VM_MODULES = "NODE_OPTIONS=--experimental-vm-modules"
LAYOUTS = {
    "node-modules": ("node --test", {}, "a.js", MODULE, NODE_IT + IMPORT),
    "jest": ("jest test/", JEST, "a.js", COMMON, REQUIRE),
    "jest-coverage": ("jest test/ --coverage", JEST, "a.js", COMMON, REQUIRE),
    "jest-modules": (f"{VM_MODULES} jest test/", JEST, "a.js", MODULE, IMPORT),
    "mocha": ("mocha", {"mocha": "8.4.0"}, "a.js", COMMON, REQUIRE),
    "mocha-modules": ("mocha", {"mocha": "8.4.0"}, "a.js", MODULE, IMPORT),
    "vitest": ("vitest run --globals", {"vitest": "2.1.9"}, "a.ts", MODULE, IMPORT_TS),
    "vitest-4": ("vitest run --globals", VITEST_4, "a.ts", MODULE, IMPORT_TS),
    "tsc": ("node --test", TSC, "a.ts", MODULE, NODE_IT + IMPORT.replace("../", "../dist/")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_answers_and_places_are_recorded_under(beside_npm, layout):
    script, tools, path, code, header = LAYOUTS[layout]
    build = "tsc a.ts --outDir dist --module node16 --lib es5" if layout == "tsc" else "true"
    repo = upgraded(
        beside_npm,
        {path: code, "test/a.test.js": header + IT, ".gitignore": "node_modules\ndist\n"},
        scripts={"test": script, "build": build},
        devDependencies=tools,
        type="module" if code == MODULE else "commonjs",
    )
    result = judged(repo)
    assert signal(result, "tests").passed
    assert [(one.path, one.line) for one in answers(result)] == [(path, 3)], gaps(result)
    assert evidence(result) == {"@own/lib": ("partial", 1, 2)}
