"""Choices that a plan shows. They concern different packages, and so share one dry run."""

import pytest

from codegenie.report.fix_text import fix_text
from upgrades import new_world


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with new_world(tmp_path_factory.mktemp("plan")) as world:
        world.publish_all("slip@1.0.0", "weak@1.0.0", "braces@1.0.0", "body@1.0.0", "query@1.0.0")
        world.publish("top@1.0.0", {"weak": "^1.0.0"})
        world.publish("match@1.0.0", {"braces": "^1.0.0"})
        world.publish("tool@1.0.0", {"match": "^1.0.0"})
        world.publish("server@1.0.0", {"body": "1.0.0", "query": "1.0.0"})
        world.publish("foreign@1.0.0", os=["aix"])
        world.publish("watcher@1.0.0", optionalDependencies={"foreign": "^1.0.0"})
        world.project(dict.fromkeys(["slip", "top", "tool", "server", "watcher"], "^1.0.0"))

        world.publish("foreign@1.0.1", os=["aix"])

        world.publish("slip@1.0.1", type="module")
        world.publish("slip@1.0.2")

        world.publish_all("weak@1.0.1", "weak@2.0.0")
        world.publish("detour@1.0.0", {"weak": "^1.0.0"})
        world.publish("top@1.1.0", {"detour": "^1.0.0"})
        world.publish("top@1.2.0", {"weak": "^2.0.0"})

        world.publish("braces@2.0.0")
        world.publish("match@2.0.0", {"braces": "^2.0.0"})

        world.publish_all("body@1.0.1", "query@1.0.1")
        world.publish("server@1.1.0", {"body": "1.0.1", "query": "1.0.0"})
        world.publish("server@1.2.0", {"body": "1.0.1", "query": "1.0.1"})

        for name in ("slip", "body", "query", "foreign"):
            world.advise(name, "1.0.1")
        for name in ("weak", "braces", "match"):
            world.advise(name, "2.0.0")
        return world.fix(dry_run=True)


def plan_for(result, *names):
    assert {one.reason for one in result.remaining if one.finding.package in names} == {"planned"}
    return [str(one) for one in result.upgrades if one.package in names]


def test_a_release_that_went_esm_only_by_mistake_is_passed_over(result):
    assert plan_for(result, "slip") == ["slip from 1.0.0 to 1.0.2"]


def test_a_parent_that_only_takes_a_detour_to_the_package_is_passed_over(result):
    assert plan_for(result, "weak") == ["top from 1.0.0 to 1.2.0"]


def test_no_override_is_written_under_a_parent_whose_own_upgrade_does_the_job(result):
    assert plan_for(result, "braces", "match") == ["match from 1.0.0 to 2.0.0"]


def test_a_parent_of_two_vulnerable_packages_moves_once(result):
    assert plan_for(result, "body", "query") == ["server from 1.0.0 to 1.2.0"]


def test_an_optional_package_for_another_platform_is_upgraded(result):
    assert plan_for(result, "foreign") == ["foreign from 1.0.0 to 1.0.1"]


def test_the_report_names_every_finding_that_goes(result):
    text = fix_text(result)
    assert [one for one in result.remaining if one.finding.advisory not in text] == []
