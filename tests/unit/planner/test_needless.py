import json

import pytest

from codegenie_node.planner.lock_format import Setting
from codegenie_node.planner.needless import Needless
from codegenie_node.planner.text_edits import without_settings
from codegenie_npm.upgrade import NpmEditor
from unit.memory import snapshot_of
from unit.planner.in_memory import Project, needs


def notes(overrides, asks, published=(), advisories=(), **more):
    locked = {"p@1.0.0": needs(a=asks), "a@1.2.0": {}} | {f"{n}@1.0.0": e for n, e in more.items()}
    manifest = needs(p="^1.0.0", **dict.fromkeys(more, "*")) | {"overrides": overrides}
    project = Project(manifest, locked, published, advisories)
    return [r.note for r in Needless(project.graph, NpmEditor(), project.policy).removals()]


@pytest.mark.parametrize("overrides", [{"a": "^1.2.0"}, {"a": "1.2.0"}, {"p": {"a": ">=1.1"}}])
def test_an_override_goes_once_the_dependent_takes_the_same_by_itself(overrides):
    (note,) = notes(overrides, "^1.0.0")
    assert note.endswith("is removed: its dependents' own ranges give the same.")


@pytest.mark.parametrize(
    "overrides",
    [{"b": "1.0.0"}, {"gone": {"a": "1.2.0"}}, {"a@<1": "1.2.0"}, {"p@0.9.0": {"a": "1.0.0"}}],
)
def test_an_override_that_nothing_falls_under_goes(overrides):
    (note,) = notes(overrides, "^1.0.0", {"a@1.3.0": {}})
    assert note.endswith("nothing falls under it.")


@pytest.mark.parametrize(
    ("spec", "asks", "published"),
    [
        ("^1.2.0", "1.0.0", {}),  # it lifts
        ("^1.2.0", "^2.0.0", {"a@2.0.0": {}}),  # it holds down
        ("1.2.0", "^1.0.0", {"a@1.3.0": {}}),  # without the lockfile, it would
        ("^1.2.0", "^1.0.0", {"a@1.9.0": {}}),  # that one is vulnerable
        ("1.0.0", "^1.0.0", {}),  # the lockfile has yet to obey it
        ("npm:other@1.2.0", "^1.0.0", {}),
        ("$a", "^1.0.0", {}),
    ],
)
def test_an_override_that_may_still_change_an_install_stays(spec, asks, published):
    assert notes({"a": spec}, asks, published, {"BUG": "a@1.9.0"}) == []


def test_an_override_that_settles_a_peer_conflict_stays():
    assert notes({"a": "^1.2.0"}, "^1.0.0", q={"peerDependencies": {"a": "^0.1.0"}}) == []


def test_an_override_that_one_dependent_needs_is_narrowed_to_it():
    assert notes({"a": "^1.2.0"}, "^1.0.0", q=needs(a="1.0.0")) == [
        "The override of a to ^1.2.0 is narrowed to q, which needs it."
    ]


def dropped(path, text, *keys):
    return without_settings(snapshot_of({path: text}), [Setting(path, keys, "")])[path].decode()


def test_a_table_that_is_left_empty_goes_but_not_the_rules_below_a_package():
    text = json.dumps({"name": "x", "overrides": {"p": {"a": "1"}}}, indent="\t")
    assert dropped("package.json", text, "overrides", "p", "a") == '{\n\t"name": "x"\n}'
    text = json.dumps({"overrides": {"p": {".": "1", "a": "1"}}})
    assert json.loads(dropped("package.json", text, "overrides", "p")) == {
        "overrides": {"p": {"a": "1"}}
    }


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("overrides:\r\n  a: 1 # why\r\n  b: 2\r\n", "overrides:\r\n  b: 2\r\n"),
        ("# top\noverrides:\n  'a': ^1\npackages: [x]\n", "# top\npackages: [x]\n"),
        ("overrides: {a: 1, b: 2}\n", 'overrides: {"b": "2"}\n'),
        ("overrides:\n  a: 1", "overrides: {}\n"),
    ],
)
def test_the_rest_of_a_yaml_file_stays(before, after):
    assert dropped("pnpm-workspace.yaml", before, "overrides", "a") == after
