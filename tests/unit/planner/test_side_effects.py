import pytest

from codegenie.ext import Refused
from codegenie_node.planner.side_effects import refuse_side_effects
from unit.planner.in_memory import TOO_NEW, Project, needs

MANIFEST = needs(a="<3", plugin="*")
PLUGIN = {"plugin@1.0.0": {"peerDependencies": {"a": "^1.0.0"}}}


def refusal(old, new):
    before = Project(MANIFEST, PLUGIN | {old: {}}, {"a@1.9.0": TOO_NEW})
    try:
        refuse_side_effects(
            before.graph, Project(MANIFEST, PLUGIN | {new: {}}).graph, before.policy
        )
    except Refused as refused:
        return f"{refused.obstacle.reason}: {refused}"
    return None


@pytest.mark.parametrize(
    ("new", "start"),
    [
        ("a@1.9.0", "too_new: a@1.9.0 was only published"),
        ("a@1.0.0", "unresolvable: it would downgrade a to 1.0.0 for the project"),
        ("a@3.0.0", "unresolvable: the lockfile would be out of date: This manifest needs a@<3"),
        ("a@2.0.0", "peers: plugin@1.0.0 needs the peer a@^1.0.0, and would get 2.0.0"),
    ],
)
def test_a_lockfile_with_a_side_effect_is_refused(new, start):
    assert refusal("a@1.1.0", new).startswith(start)


@pytest.mark.parametrize(
    ("old", "new"), [("a@1.1.0", "a@1.2.0"), ("a@1.9.0", "a@1.9.0"), ("a@3.0.0", "a@3.1.0")]
)
def test_a_fault_that_the_project_had_before_is_no_side_effect(old, new):
    assert refusal(old, new) is None
