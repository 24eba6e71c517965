"""Telling tests that failed from tests that never got going."""

import pytest

from codegenie_node.testrun.causes import advice, first_error, lacks_something
from codegenie_node.testrun.reach import reach_of
from codegenie_node.testrun.results import Case


def reach(passed, *others):
    cases = [*(Case("a.js", (str(n),), "passed") for n in range(passed)), *others]
    return reach_of(cases, [case for case in others if case.status == "failed"], {})


def failing(count, error, file="b.js", status="failed"):
    return [Case(file, (f"bad {n}",), status, error=error) for n in range(count)]


@pytest.mark.parametrize(("stopped", "too_small"), [(2, False), (3, True)])
def test_a_third_of_the_tests_is_too_much_to_go_without(stopped, too_small):
    assert reach(6, *failing(stopped, "Error: no fixture")).is_too_small == too_small


def test_a_lost_connection_counts_in_a_file_whose_other_tests_pass():
    found = reach(1, *failing(2, "Error: connect ECONNREFUSED ::1:6379", "a.js"))
    assert (found.not_run, found.unloaded, found.is_too_small) == (2, [], True)


@pytest.mark.parametrize("status", ["failed", "skipped"])
@pytest.mark.parametrize(("passed", "level"), [(1, "low"), (7, "medium"), (8, "high")])
def test_confidence_follows_the_share_that_passes(status, passed, level):
    found = reach(passed, *failing(2, "AssertionError: 1 == 2", status=status))
    assert (found.not_run, found.limit[0]) == (0, level)


@pytest.mark.parametrize(
    "error", ["AssertionError: 1 == 2", "Your test suite must contain at least one test."]
)
def test_a_file_of_plain_assertions_or_without_tests_leaves_no_gap(error):
    assert reach(2, Case("b.js", error=error, suite=True)).not_run == 0


@pytest.mark.parametrize(
    ("error", "setting"),
    [
        ('Config validation error: "JWT_SECRET" is required', "tests.env.JWT_SECRET="),
        ("error: Environment variable not found: DATABASE_URL.", "tests.env.DATABASE_URL="),
        ("Error: Missing required environment variable API_KEY", "tests.env.API_KEY="),
        ("Error: DB_HOST environment variable is not set", "tests.env.DB_HOST="),
        ("Error: connect ECONNREFUSED 127.0.0.1:27017", "tests.services.mongodb="),
        ("Can't reach database server at `localhost`:`5432`", "tests.services.postgresql="),
    ],
)
def test_an_error_names_the_setting_that_would_mend_it(error, setting):
    assert (lacks_something(error), setting in advice(error)) == (True, True)


def test_an_error_is_quoted_without_the_folder_of_one_run():
    assert first_error("Error: in /var/x/head/test/a.js, oops") == "Error: in test/a.js, oops"


@pytest.mark.parametrize(
    "error", ["ReferenceError: MAX_SIZE is not defined", "Error [ERR_MODULE_NOT_FOUND]: missing"]
)
def test_a_fault_in_the_code_names_no_setting(error):
    assert (lacks_something(error), advice(error)) == (False, "")
