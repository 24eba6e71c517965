"""How the proven upgrades are parted into commits, and what those say."""

from dataclasses import replace

import pytest

from codegenie import CodegenieError
from codegenie.fix import stages
from codegenie.fix.branch import commit_for, message_of
from codegenie.fix.outcome import outcome
from codegenie.fix.result import FixCommit
from codegenie.fix.resume import resume
from codegenie.fix.risk import confidence_in, stands_alone
from codegenie.plugins.review import Bundle
from codegenie.plugins.upgrades import Move, Upgrade
from codegenie.scan.findings import ScanFilter

BASE = ""


def kinds(loop):
    return [(c.kind, "".join(u.package for u in c.upgrades)) for c in loop.branch.commits]


@pytest.mark.parametrize(
    ("recipe", "evidence", "forced", "confidence", "alone"),
    [
        ("lockfile", "unexercised", False, "high", False),
        ("direct", "exercised", False, "high", False),
        ("parent", "tooling", False, "high", False),
        ("direct", "partial", False, "medium", True),
        ("override", "unexercised", False, "medium", True),
        ("major", "exercised", False, "high", True),
        ("major", "partial", False, "medium", True),
        ("major", None, False, "low", True),
        ("override", "exercised", True, "high", True),
        ("override", "tooling", True, "low", True),
    ],
)
def test_the_risk_of_an_upgrade(recipe, evidence, forced, confidence, alone):
    upgrade = Upgrade(package="a", version="1", recipe=recipe, moves=(), evidence=evidence)
    upgrade = replace(upgrade, overrides_major=forced)
    assert (confidence_in(upgrade), stands_alone(upgrade)) == (confidence, alone)


@pytest.mark.parametrize(
    ("evidence", "confidence"), [("unexercised", "low"), ("partial", "medium")]
)
def test_a_major_that_a_wide_range_allows_is_a_major_all_the_same(evidence, confidence):
    upgrade = Upgrade(package="a", version="1", recipe="lockfile", moves=(), crosses_major=True)
    upgrade = replace(upgrade, evidence=evidence)
    assert (confidence_in(upgrade), stands_alone(upgrade)) == (confidence, True)


def test_each_risky_upgrade_gets_a_commit_and_no_gate_run(world_of):
    world = world_of("abcd")
    world.majors, world.words = {"a2"}, {"c": "unexercised"}
    loop = world.run()
    assert world.gated == [BASE, "a2 b2 c2 d2"]
    assert world.tip.history == ["b2 d2", "a2 b2 d2", "a2 b2 c2 d2"]
    assert kinds(loop) == [("together", "bd"), ("alone", "a"), ("alone", "c")]
    result = outcome(loop, ScanFilter())
    held = {u.package: world.base.at(result.commit_of(u).commit).moved for u in result.upgrades}
    assert held == {"b": "b2 d2", "d": "b2 d2", "a": "a2 b2 d2", "c": "a2 b2 c2 d2"}
    assert "not by itself" in world.tip.parent.message.replace("\n", " ")
    assert "by itself" not in world.tip.message


def after_the_gate(world, change):
    run_gate = world.run_gate

    def run(snapshot, failure):
        if snapshot.moved:
            change()
        return run_gate(snapshot, failure)

    world.run_gate = run


def test_the_tip_has_the_gated_files_even_if_the_steps_come_out_otherwise(world_of):
    world = world_of("ab")
    world.majors = {"b2"}
    after_the_gate(world, lambda: world.side_effects.update(a2={"x": "7"}))
    world.run()
    assert world.tip.history == ["a2 x7", "a2 b2"]


def test_an_upgrade_that_cannot_be_made_first_goes_with_a_later_one(world_of):
    world = world_of("abc")
    world.majors, world.releases["a"] = {"b2", "c2"}, ["2", "3"]
    after_the_gate(world, lambda: world.refused.add("a2"))
    loop = world.run()
    assert kinds(loop) == [("alone", "b"), ("alone", "ac")]
    assert (world.tip.history, loop.drafters["toy"].rejections) == (["b2", "a2 b2 c2"], {})


def test_an_outage_while_parting_loses_nothing(world_of):
    def down(*_):
        raise CodegenieError("No registry.")

    world = world_of("ab")
    world.majors = {"b2"}
    after_the_gate(world, lambda: setattr(world, "apply", down))
    assert kinds(world.run()) == [("alone", "ab")]


def test_min_confidence_leaves_out_what_is_unproven_and_says_why(world_of):
    world = world_of("abc")
    world.majors, world.releases["a"] = {"a2"}, ["2", "3"]
    world.words = {"a": "unexercised", "b": "partial"}
    loop = world.run(min_confidence="medium")
    assert (world.gated, set(world.published)) == ([BASE, "a2 b2 c2", "b2 c2"], {"b2 c2"})
    (left,) = outcome(loop, ScanFilter()).remaining
    assert (left.reason, left.blocker) == ("low_confidence", "a")
    assert "it is a new major version, and no test was seen to run it" in left.message
    assert world.run(min_confidence="high").current.moved == "c2"


def rebuilding(world):
    def rebuild(head):
        built = world.edit(head, {"dist": str(len(head.moved))}, "Rebuild dist\n\nWhy.")
        return built, (Bundle("dist", True, ""),)

    return rebuild


def test_chores_share_the_gate_run_of_the_upgrades_and_come_last(world_of):
    world = world_of("ab")
    world.majors, world.needless = {"b2"}, {"o": "0"}
    loop = world.run(rebuild=rebuilding(world))
    assert world.gated == [BASE, "a2 b2 dist8 o0"]
    assert kinds(loop) == [("together", "a"), ("alone", "b"), ("overrides", ""), ("bundles", "")]
    assert world.tip.history == ["a2", "a2 b2", "a2 b2 o0", "a2 b2 dist8 o0"]


@pytest.mark.parametrize("names", ["a", "abc"])
def test_a_chore_that_fails_is_left_out_and_costs_no_upgrade(world_of, names):
    world = world_of(names)
    world.needless, world.broken = {"o": "0"}, {"o0"}
    loop = world.run(rebuild=rebuilding(world))
    assert kinds(loop) == [("together", names), ("bundles", "")]
    assert "Overrides that seem needless were kept" in loop.notes[0]


def test_a_rebuild_that_fails_is_reported_as_not_done(world_of):
    world = world_of("a")
    world.broken = {"dist2"}
    loop = world.run(rebuild=rebuilding(world))
    assert (world.published, [bundle.rebuilt for bundle in loop.bundles]) == (["a2"], [False])


@pytest.mark.parametrize("only", [{"packages": ["a"]}, {"severity": "critical"}])
def test_needless_overrides_go_when_there_is_nothing_to_fix_unless_filtered(world_of, only):
    world = world_of("a")
    world.advisories, world.needless = {}, {"o": "0"}
    assert (kinds(world.run()), world.gated) == ([("overrides", "")], ["o0"])
    loop = world.loop()
    loop.drafters = {"toy": world.drafter(**only)}
    stages.run(loop)
    assert kinds(loop) == []


def test_needless_overrides_alone_make_no_unproven_branch(world_of):
    world = world_of("a")
    world.advisories, world.needless, world.doubts = {}, {"o": "0"}, {"a1": "base_fails_too"}
    loop = world.run(best_effort=True)
    assert (world.published, len(loop.notes)) == ([], 1)


def test_a_branch_with_no_record_is_marked_and_its_bundles_are_still_looked_at(world_of):
    world = world_of("a")
    earlier = world.run().current
    loop = world.loop(rebuild=lambda head: (head, (Bundle("dist", False, "Why."),)))
    resume(loop, earlier, "no record has these conditions")
    stages.run(loop)
    assert (loop.current, kinds(loop), len(loop.bundles)) == (earlier, [("earlier", "")], 1)


def message(world):
    return world.run().current.message


def test_a_commit_names_its_one_upgrade_with_its_evidence_and_the_advisories(world_of):
    world = world_of("a")
    world.majors, world.words = {"a2"}, {"a": "unexercised"}
    assert message(world).split("\n") == [
        "Upgrade a from 1 to 2 (unproven)",
        "",
        "- a from 1 to 2 (major, unexercised)",
        "  Unproven: it is a new major version, and no test was seen to run it.",
        "  A-a (high): A flaw in a",
    ]


def test_a_subject_line_stays_short(world_of):
    assert message(world_of("ab")).startswith("Upgrade 2 vulnerable packages\n")
    assert message(world_of(["a" * 70])).startswith("Upgrade 1 vulnerable package\n")


def test_an_advisory_cannot_add_a_line_to_the_message(world_of):
    world = world_of("a")
    world.advisories["a1"] = ["A-1\n\nSigned-off-by: x\x1b[2J"]
    assert message(world).endswith("\n  A-1 Signed-off-by: x (high): A flaw in a")


def test_a_summary_closes_no_issue_and_mentions_nobody(world_of):
    said = message(world_of(["fixes #1 @bob [skip ci] @a/b"])).rpartition("A flaw in")[2]
    assert said.split() == ["fixes", "#", "1", "@", "bob", "(skip", "ci)", "@a/b"]


def test_nor_does_a_note_that_quotes_a_manifest():
    upgrade = Upgrade(package="a", version="1", recipe="override", moves=(), notes=("fixes #1",))
    said = message_of(FixCommit("", "Title", "alone", (upgrade,), ("@bob [skip ci]",)), {})
    assert said.split()[-7:] == ["fixes", "#", "1", "@", "bob", "(skip", "ci)"]


def test_a_title_names_the_packages_where_their_versions_do_not_fit(world_of):
    moves = tuple(Move(name * 12, "1.0.0", "2.0.0") for name in "abcdef")
    upgrade = Upgrade(package="a", version="1.0.0", recipe="major", moves=moves)
    title = commit_for(world_of("a").base, [upgrade], "").title
    assert title == "Upgrade aaaaaaaaaaaa, bbbbbbbbbbbb, cccccccccccc, and 3 more"


@pytest.mark.parametrize(("evidence", "confidence"), [("partial", "low"), ("exercised", "high")])
def test_a_major_with_its_old_types_rests_on_the_tests_alone(evidence, confidence):
    upgrade = Upgrade(package="a", version="1", recipe="major", moves=(), evidence=evidence)
    assert confidence_in(replace(upgrade, has_stale_types=True)) == confidence


def test_an_upgrade_of_a_package_that_then_left_is_not_listed(world_of):
    world = world_of("abc")
    world.side_effects = {"b2": {"a": ""}}
    result = outcome(world.run(), ScanFilter())
    assert [upgrade.package for upgrade in result.upgrades] == ["b", "c"]
    assert [finding.package for finding in result.fixed] == ["a", "b", "c"]


def test_a_title_leads_with_the_one_risky_upgrade_of_its_commit(world_of):
    slight = Upgrade(package="a", version="1", recipe="lockfile", moves=(Move("a", "1", "1.1"),))
    major = Upgrade(package="b", version="1", recipe="major", moves=(Move("b", "1", "2"),))
    title = commit_for(world_of("a").base, [slight, major], "").title
    assert title == "Upgrade b from 1 to 2, a from 1 to 1.1"
