import pytest

from unit.planner.in_memory import TOO_NEW, Project, needs

LOCKED = {"top@1.0.0": needs(p="^1.0.0"), "p@1.0.0": needs(a="1.0.0"), "a@1.0.0": {}}
FIX = {"a@1.0.1": {}}
FREE = {"p@2.0.0": needs(a="^1.0.1")}


@pytest.mark.parametrize(
    ("published", "reason", "blocker", "step"),
    [
        ({}, "no_fixed_version", "p", "Replace p."),
        ({"top@2.0.0": {}}, "no_fixed_version", "top", "Upgrade top to 2.0.0."),
        ({"a@1.0.1": TOO_NEW}, "too_new", "a", "Wait until a@1.0.1 is old enough."),
        ({"a@1.0.1": {"node": "^18.1 || >=22.1"}}, "engines", "a", "Move to Node 22.1.0."),
        (FIX, "out_of_range", "p", "Replace p, or ask its authors to take a@1.0.1."),
        (FIX | FREE, "out_of_range", "p", "Upgrade p to 2.0.0."),
        (FIX | FREE | {"top@2.0.0": needs(p="2")}, "out_of_range", "top", "Upgrade top to 2.0.0."),
        (FIX | {"p@1.1.0": {"node": ">=22"}}, "out_of_range", "p", "Move to Node 22.0.0."),
    ],
)
def test_what_stays_names_its_chain_its_blocker_and_a_step(published, reason, blocker, step):
    project = Project(needs(top="^1.0.0"), LOCKED, published, {"BUG": "a@1.0.0"}, ["parent"])
    obstacle = project.obstacle("a@1.0.0")
    assert (obstacle.reason, obstacle.blocker, obstacle.step) == (reason, blocker, step)
    assert obstacle.chain == ("top@1.0.0", "p@1.0.0", "a@1.0.0")


def test_the_chain_goes_through_the_dependent_that_holds_it_back():
    manifest = needs(a="^1.0.0", top="^1.0.0")
    project = Project(manifest, LOCKED, FIX, {"BUG": "a@1.0.0"}, ["lockfile"])
    obstacle = project.obstacle("a@1.0.0")
    assert obstacle.chain == ("top@1.0.0", "p@1.0.0", "a@1.0.0")
    assert "p@1.0.0 asks for a@1.0.0." in obstacle.message
