"""What is new and what is gone, and what must not pass for progress."""

import json
from datetime import timedelta

import pytest

from codegenie.report.documents.scan import UnscannedDocument
from codegenie.report.history import KEPT_RUNS, Recorder
from reports import START, UNREADABLE, failed, finding, fixed, ignored, left, record, scanned

A, B, C = map(finding, "abc")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history/fleet.json"


def told(changes, name="shop"):
    """The packages that are new, gone and unconfirmed."""
    change = changes.of(name)
    return (
        sorted(package for _, package, _ in change.new),
        [seen.package for seen in change.gone],
        [seen.package for seen in change.unconfirmed],
    )


def totals(changes):
    return [sum(point.findings.values()) for point in changes.trend]


def test_a_run_is_compared_with_the_one_before(path):
    first = record(path, 0, scanned("shop", A, B))
    assert (first.since, told(first)) == (None, ([], [], []))
    second = record(path, 1, scanned("shop", B, C))
    assert (second.since, told(second)) == (START, (["c"], ["a"], []))
    assert told(record(path, 2, scanned("shop", B, C))) == ([], [], [])


def test_another_vulnerable_version_or_manager_is_neither_new_nor_gone(path):
    record(path, 0, scanned("shop", A))
    moved = finding("a", version="1.0.5", path="yarn.lock")
    changes = record(path, 1, scanned("shop", moved, finding("a", version="2.0.0")))
    assert (told(changes), changes.counts["versions"]) == (([], [], []), 1)


def test_a_fix_is_not_gone_until_it_is_merged(path):
    record(path, 0, scanned("shop", A, B))
    changes = record(path, 1, fixed("shop", [A], [left("b", "peers")]))
    assert (told(changes), totals(changes)) == (([], [], []), [2, 2])


def test_a_repository_that_was_not_checked_keeps_its_findings_until_it_is(path):
    record(path, 0, scanned("shop", A, B))
    for day in (1, 2):
        assert told(record(path, day, failed("shop"))) == ([], [], ["a", "b"])
    changes = record(path, 3, scanned("shop", B))
    assert (told(changes), totals(changes)) == (([], ["a"], []), [2, 2, 2, 1])


def test_only_a_lockfile_that_was_read_can_lose_a_finding(path):
    record(path, 0, scanned("shop", A, finding("b", path=UNREADABLE.path)))
    assert told(record(path, 1, scanned("shop", unchecked=[UNREADABLE]))) == ([], ["a"], ["b"])


def test_a_package_that_can_no_longer_be_looked_up_keeps_its_findings(path):
    record(path, 0, scanned("shop", A))
    from_git = scanned("shop", unscanned=[UnscannedDocument("a", "it comes from git")])
    assert told(record(path, 1, from_git)) == ([], [], ["a"])


def test_what_only_looks_like_progress_is_counted_apart(path):
    hidden = finding("c", path="old/package-lock.json")
    record(path, 0, scanned("shop", A, hidden, lockfiles=[A.path, hidden.path]), scanned("blog", B))
    changes = record(path, 1, scanned("shop", ignored=[ignored("a")], records=60), failed("wiki"))
    assert (told(changes), told(changes, "blog")) == (([], ["c"], []), ([], [], []))
    assert +changes.counts == {
        "left": 1,
        "joined": 1,
        "ignored": 1,
        "dropped": 1,
        "fewer_records": 40,
    }


def test_a_project_that_never_had_a_lockfile_has_not_dropped_one(path):
    record(path, 0, scanned("shop", finding("a", path="package.json"), lockfiles=[]))
    changes = record(path, 1, scanned("shop", lockfiles=[]))
    assert (told(changes), changes.counts["dropped"]) == (([], ["a"], []), 0)


def test_a_repository_is_followed_under_another_name_and_none_is_stored(path):
    for day, reported in enumerate([scanned("host/a#next", A), failed("host/a (line 7)")]):
        recorder = Recorder(path)
        list(recorder.watch([reported], ["host/a#next"]))
        changes = recorder.finish(START + timedelta(days=day))
    assert told(changes, "host/a (line 7)") == ([], [], ["a"])
    assert "host/a" not in path.read_text()


def test_the_same_results_within_the_hour_are_the_same_run(path):
    record(path, 0, scanned("shop", A))
    first = record(path, 1, scanned("shop", B))
    assert record(path, 1.02, scanned("shop", B)) == first
    assert told(record(path, 1.03, scanned("shop", C))) == (["c"], ["b"], [])


def test_a_retry_completes_the_last_run(path):
    record(path, 0, scanned("shop", A), scanned("blog", A))
    record(path, 1, scanned("shop", A, B), failed("blog"))
    changes = record(path, 1.5, scanned("shop", A, B), scanned("blog"), amends=True)
    assert (told(changes), told(changes, "blog")) == ((["b"], [], []), ([], ["a"], []))
    assert totals(changes) == [2, 2]


def test_the_trend_is_bounded(path):
    for day in range(KEPT_RUNS + 2):
        changes = record(path, day, scanned("shop", A))
    assert len(changes.trend) == KEPT_RUNS


def test_half_a_character_can_be_stored(path):
    odd = finding("a\udc80", summary="\ud800")
    record(path, 0, scanned("sh\udcffop", odd))
    changes = record(path, 1, scanned("sh\udcffop", odd, B))
    assert told(changes, "sh\udcffop") == (["b"], [], [])


@pytest.mark.parametrize(
    "damage", [lambda text: text[:40], lambda text: text.replace("[0]", "[9]")]
)
def test_a_damaged_history_starts_again_and_says_so(path, damage):
    record(path, 0, scanned("shop", A))
    path.write_text(damage(path.read_text()))
    assert "starts again" in record(path, 1, scanned("shop", A)).problem
    assert totals(record(path, 2, scanned("shop", A))) == [1, 1]


def test_a_later_release_s_history_is_left_alone(path):
    path.parent.mkdir()
    path.write_text(later := json.dumps({"schema_version": 2}))
    assert "later codegenie" in record(path, 0, scanned("shop", A)).problem
    assert path.read_text() == later


def test_a_history_that_can_t_be_written_costs_no_report(path):
    path.parent.write_text("a file")
    assert "could not be added" in record(path, 0, scanned("shop", A)).problem
