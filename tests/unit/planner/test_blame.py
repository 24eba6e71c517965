import pytest

from codegenie import Finding
from codegenie.ext import Move, Upgrade
from codegenie_node.planner.blame import Blame
from unit.planner.in_memory import Project, needs

APP = """\
import web, { Request } from "web";
const { sign } = require("@a/token");
import old from "still";
const app = web();
app.del("/");
sign({
  user: 1,
});
export const read = (req: Request) =>
  req.cookie;
old();
app
  .use(1)
  .use(2);
"""
FILES = {
    "src/app.ts": APP,
    "src/only.ts": 'import "@a/token";\n',
    "test/a.test.ts": 'import "../src/only";\nexpect(1).toBe(2);\n',
}
LOCKED = {"still@1.0.0": needs(mid="*"), "mid@1.0.0": needs(deep="*"), "deep@1.0.0": {}}
MOVED = {"web": [], "@a/token": ["brought"], "deep": [], "cookie": [], "runner": []}


def blamed(*findings):
    graph = Project(needs(still="*"), LOCKED, files=FILES).graph
    footprints = {
        Upgrade(package=name, version="1.0.0", recipe="", moves=(Move(name, "1.0.0", "1.0.1"),)): {
            name,
            *more,
        }
        for name, more in MOVED.items()
    }
    return [u.package for u in Blame(graph.snapshot, footprints, lambda: graph).suspects(findings)]


def stack(*frames):
    return "Error: no\n" + "\n".join(f"    at f (/tmp/x/head/{frame}:7)" for frame in frames)


@pytest.mark.parametrize(
    ("message", "culprit"),
    [
        ("@a/token 1.0.0 → 1.0.1: it needs Node >=20", "@a/token"),
        ("Error: Cannot find module 'brought/sub'", "@a/token"),
        ('npm warn deprecated cookie@1.0.1\nnpm error peer web@"^2"', "web"),
        ("node_modules/@types/a__token/index.d.ts(3,1): error TS1005", "@a/token"),
        (
            stack("node_modules/web/node_modules/brought/i.js:1", "node_modules/web/i.js:1"),
            "@a/token",
        ),
        ("t failed\nTypeError: no\nIt was thrown in node_modules/web", "web"),
        ("> still@1.0.0 test /x\nTypeError: no\nIt was thrown in node_modules/web", "web"),
        (stack("node_modules/still/index.js:1", "src/app.ts:5"), "deep"),
        (stack("node_modules/other/index.js:1", "src/app.ts:5"), "web"),
        (stack("test/a.test.ts:2", "node_modules/runner/run.js:1"), "@a/token"),
    ],
)
def test_a_message_leads_to_the_upgrade(message, culprit):
    assert blamed(Finding("", message)) == [culprit]


@pytest.mark.parametrize(
    ("line", "culprit"), [(2, "@a/token"), (5, "web"), (7, "@a/token"), (11, "deep"), (14, "web")]
)
def test_a_line_leads_to_the_package_that_it_uses(line, culprit):
    assert blamed(Finding("TS2345", "Wrong argument.", "src/app.ts", line)) == [culprit]


def test_a_quoted_word_counts_for_less_than_the_line():
    finding = Finding("TS2339", "Property 'cookie' does not exist.", "src/app.ts", 10)
    assert blamed(finding) == ["web"]


def test_each_finding_may_have_its_own_culprit():
    lines = (Finding("TS2345", "No.", "src/app.ts", line) for line in (5, 7))
    assert blamed(*lines) == ["web", "@a/token"]


def test_a_vague_finding_that_a_culprit_explains_adds_nobody():
    assert blamed(Finding("", "No.", "src/app.ts"), Finding("", "No.", "src/app.ts", 5)) == ["web"]


def test_a_failure_with_no_lead_blames_nobody():
    assert blamed(Finding("tests-failed", "npm test exited with 1")) == []


def traced(*findings):
    steps = [("web", "1.0.0", "1.1.0"), ("web", "1.1.0", "2.0.0"), ("@a/token", "1.0.0", "1.0.1")]
    steps += [("deep", "1.0.0", "1.0.1"), ("@types/x", "1.0.0", "2.0.0")]
    steps += [("typescript", "5.1.0", "5.9.0")]
    footprints = {
        Upgrade(package=name, version=old, recipe="", moves=(Move(name, old, new),)): {
            name,
            *MOVED.get(name, ()),
        }
        for name, old, new in steps
    }
    graph = Project(needs(still="*"), LOCKED, files=FILES).graph
    found = Blame(graph.snapshot, footprints, lambda: graph).culprits(findings)
    assert all(set() < set(own) <= set(findings) for own in found.values())
    return [f"{upgrade.package}@{upgrade.moves[0].new}" for upgrade in found]


@pytest.mark.parametrize(
    ("finding", "culprit"),
    [
        (Finding("peer-unmet", "@a/token 1.0.0 → 1.0.1: it needs x"), "@a/token@1.0.1"),
        (Finding("TS1005", "No.", "api/node_modules/web/index.d.ts", 1), "web@2.0.0"),
        (Finding("TS1005", "No.", "node_modules/brought/index.d.ts", 1), "@a/token@1.0.1"),
        (Finding("TS2307", "Cannot find module 'web/x'", "node_modules/still/i.d.ts"), "web@2.0.0"),
        (Finding("TS2305", "Module 'deep' lacks it", "node_modules/web/i.d.ts"), "web@2.0.0"),
        (Finding("TS2430", "No.", "node_modules/@types/node/fs.d.ts", 1), "typescript@5.9.0"),
        (Finding("TS2339", "No.", "src/app.ts", 5), "web@2.0.0"),
        (Finding("TS2305", "Module '@a/token' lacks it", "src/app.ts", 2), "@a/token@1.0.1"),
    ],
)
def test_a_fault_in_one_moved_package_or_in_a_use_of_its_new_major_leaves_no_doubt(
    finding, culprit
):
    assert traced(finding) == [culprit]


@pytest.mark.parametrize(
    "finding",
    [
        Finding("load-fails", "web 1.0.0 → 2.0.0 (under still): it throws"),
        Finding("load-fails", "web 1.0.0 → 2.0.0, @a/token 1.0.0 → 1.0.1: it throws"),
        Finding("test-failed", "web md → html: it renders failed"),
        Finding("test-failed", stack("node_modules/web/i.js:1"), "src/app.ts", 5),
        Finding("TS2305", "Module 'deep' has no such member", "node_modules/brought/i.d.ts", 1),
        Finding("TS2345", "No.", "src/app.ts", 7),
        Finding("TS2345", "No.", "node_modules/still/index.d.ts", 1),
    ],
)
def test_any_other_fault_does(finding):
    assert traced(finding) == []


def test_errors_in_the_projects_code_count_against_one_upgrade_or_those_with_bad_declarations():
    web, token, neither = (Finding("TS2345", "No.", "src/app.ts", line) for line in (5, 7, 11))
    declared = {n: Finding("TS1005", "No.", f"node_modules/{n}/i.d.ts") for n in ("web", "brought")}
    assert traced(web, token) == traced(web, neither) == []
    assert traced(web, declared["brought"]) == ["@a/token@1.0.1"]
    assert traced(web, token, *declared.values()) == ["web@2.0.0", "@a/token@1.0.1"]


def test_broken_types_are_no_culprit_while_an_error_in_the_project_may_be_their_find():
    declared = Finding("TS2307", "No.", "node_modules/@types/x/index.d.ts")
    assert traced(declared) == ["@types/x@2.0.0"]
    assert traced(declared, Finding("TS2345", "No.", "src/app.ts", 11)) == []


def test_the_tests_that_a_crash_kept_from_running_add_no_suspect():
    missed = Finding("test-not-run", "t passed at the base, and did not run", "test/a.test.ts")
    crash = Finding("tests-failed", "TypeError: no\nIt was thrown in node_modules/web")
    assert (blamed(missed), blamed(missed, crash)) == (["@a/token"], ["web"])
