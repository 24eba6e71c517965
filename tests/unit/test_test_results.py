import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie.git import Change
from codegenie_node.project.scripts import Script
from codegenie_node.testrun.commands import is_lone_runner, runs_nothing
from codegenie_node.testrun.compare import FileMoves, lost_tests, sort_failures
from codegenie_node.testrun.results import Case, parse_results, read_results
from codegenie_node.testrun.verdict import failure_finding

BEGIN, END = {"event": "begin", "runner": "jest"}, {"event": "end"}
COMMITTED = {"a.test.ts", "b.test.ts"}
UNTOUCHED = FileMoves([], COMMITTED)
EDITED = FileMoves([Change(path, path) for path in sorted(COMMITTED)], COMMITTED)


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def good(title, file="a.test.ts"):
    return Case(file, (title,), "passed")


def bad(title, file="a.test.ts", error="boom"):
    return Case(file, (title,), "failed", error=error)


def unloaded(error, line=1):
    return Case("a.test.ts", (), "failed", line, error, suite=True)


def test_a_failure_has_its_place_and_the_first_lines_of_its_error():
    stack = "\x1b[31mError: no /p/x\n    at f (/p/lib/a.js:9:1)\n    at file:///p/a.js:4:2"
    record = {"event": "test", "file": "file:///p/a.js", "titles": ["t"], "error": stack}
    results = parse_results([lines(BEGIN, record, END)], "/p")
    assert results.cases == (Case("a.js", ("t",), "failed", 4, "Error: no x"),)
    assert results.complete


@pytest.mark.parametrize(
    "data",
    [b"", lines(BEGIN), b"\xff\n" + lines(END), lines({"event": "test", "titles": 1}, END)],
)
def test_a_run_that_is_cut_short_or_garbled_is_incomplete(data):
    assert not parse_results([lines(BEGIN, END), data], "/p").complete


@given(st.binary())
def test_no_bytes_make_a_test_pass_or_the_reader_crash(data):
    assert parse_results([data], "/p").cases == ()


def test_a_link_out_of_the_results_is_not_read(tmp_path):
    (tmp_path / "outside").write_bytes(lines(BEGIN, END))
    (tmp_path / "results").mkdir()
    (tmp_path / "results/1").symlink_to(tmp_path / "outside")
    results = read_results(tmp_path / "results", tmp_path)
    assert (results.runners, results.complete) == (frozenset(), False)


@pytest.mark.parametrize(
    ("base", "head", "files", "new"),
    [
        ([bad("a"), good("b")], [good("a"), bad("b")], UNTOUCHED, 1),
        ([bad("a")], [bad("a", error="reworded")], UNTOUCHED, 0),
        ([bad("a"), good("a")], [good("a"), bad("a")], EDITED, 1),
        ([bad("a"), good("a")], [bad("a"), bad("a")], EDITED, 1),
        ([bad("a")], [good("a"), bad("a")], EDITED, 0),
        ([bad("a")], [bad("a", "b.test.ts")], EDITED, 0),
        ([bad("a")], [bad("a"), bad("a", "b.test.ts")], EDITED, 1),
        ([unloaded("Error: port 4001")], [unloaded("Error: port 4002")], UNTOUCHED, 0),
        ([unloaded("Error: no database")], [unloaded("SyntaxError: }")], EDITED, 1),
        ([unloaded("AssertionError: x", 9)], [unloaded("AssertionError: x", 3)], UNTOUCHED, 1),
    ],
)
def test_an_old_failure_excuses_only_itself(base, head, files, new):
    assert len(sort_failures(base, head, files).new) == new


CASES = st.lists(st.builds(lambda f, t: f(t), st.sampled_from([good, bad]), st.sampled_from("ab")))


@given(CASES, st.sampled_from([UNTOUCHED, EDITED]))
def test_a_run_is_no_worse_than_itself_but_one_more_failure_is(cases, files):
    assert not sort_failures(cases, cases, files).new
    assert not lost_tests(cases, cases, files, lambda _: True, died=True)
    assert len(sort_failures(cases, [*cases, bad("a")], files).new) == 1


def test_a_compiled_test_follows_its_renamed_source():
    files = FileMoves([Change("a.test.ts", "b.test.ts")], COMMITTED)
    head = [bad("x", "dist/b.test.js")]
    assert files.at_head([bad("x", "dist/a.test.js")], head) == head


@pytest.mark.parametrize(
    ("head", "files", "died", "lost"),
    [
        ([good("a")], UNTOUCHED, False, ["b"]),
        ([good("a"), Case("a.test.ts", ("b",), "skipped")], UNTOUCHED, False, ["b"]),
        ([good("a"), good("made from data")], UNTOUCHED, False, []),
        ([good("a")], EDITED, False, []),
        ([good("a")], EDITED, True, ["b"]),
        ([good("a", "b.test.ts"), good("b", "b.test.ts")], EDITED, False, []),
    ],
)
def test_tests_that_drop_out_are_lost(head, files, died, lost):
    found = lost_tests([good("a"), good("b")], head, files, lambda _: True, died=died)
    assert [case.name for case in found] == lost


@pytest.mark.parametrize(
    ("scripts", "idle", "lone"),
    [
        ({"test": "echo 'jest && mocha'; exit 0"}, True, False),
        ({"test": "true # jest"}, True, False),
        ({"test": 'node -e "process.exit(0)"'}, True, False),
        ({"test": "yarn unit", "unit": "CI=1 :"}, True, False),
        ({"test": "npm run unit", "unit": "cross-env A=1 jest --ci"}, False, True),
        ({"test": "jest", "posttest": "eslint ."}, False, False),
        ({"test": "node --test|tee log"}, False, False),
        ({"test": "echo $(./check.sh)"}, False, False),
        ({"test": "npm test"}, False, False),
    ],
)
def test_what_a_script_runs(repo, scripts, idle, lone):
    with repo.snapshots({"package.json": {"scripts": scripts}}, {}) as (snapshot, _):
        script = Script("", "test", scripts["test"])
        assert (runs_nothing(snapshot, script), is_lone_runner(snapshot, script)) == (idle, lone)


def frames(*places):
    return "".join(f"\n    at f ({place}:3:1)" for place in places)


@pytest.mark.parametrize(
    ("error", "place"),
    [
        ("TypeError: no" + frames("/p/node_modules/a/i.js", "/p/t.js"), "node_modules/a"),
        (
            "TypeError: no" + frames("file:///p/node_modules/.pnpm/a@1/node_modules/a/i.js"),
            "node_modules/a",
        ),
        (
            "Error [ERR_REQUIRE_ESM]: no\n    at Array.map (<anonymous>)"
            + frames(
                "node:internal/x", "/p/node_modules/jest-runtime/i.js", "/p/node_modules/a/i.js"
            ),
            "node_modules/a",
        ),
        ("TypeError: no" + frames("/p/src/own.js", "/p/node_modules/a/i.js"), ""),
        ("AssertionError: expected a TypeError" + frames("/p/node_modules/chai/i.js"), ""),
    ],
)
def test_a_failure_names_the_package_in_which_it_crashed(error, place):
    record = json.dumps({"event": "test", "titles": ["t"], "error": error}).encode()
    (case,) = parse_results([record], "/p").cases
    assert "at f" not in case.error
    assert failure_finding(case).message.partition("\nIt was thrown in ")[2] == place
