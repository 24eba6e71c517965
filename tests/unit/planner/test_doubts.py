from dataclasses import replace

import pytest

from codegenie import Finding
from codegenie.ext import Move
from codegenie_node.planner.doubts import Doubts
from unit.planner.in_memory import Project, needs

LOCKED = {"p@1.0.0": needs(a="1.0.0", b="1.0.0"), "a@1.0.0": {}, "b@1.0.0": {}}
BUGS = {"A": "a@1.0.0", "B": "b@1.0.0"}
IMPORT = {"a.ts": 'import p from "p";'}


def project_with(parent, files=(), fixes=("a@1.0.1", "b@1.0.1")):
    published = {"p@2.0.0": parent} | {fix: {} for fix in fixes}
    project = Project(needs(p="^1.0.0"), LOCKED, published, BUGS, files=files)
    project.policy = replace(project.policy, typescript="4.4.0")
    return project


def best(project, release="a@1.0.0", rejected=()):
    return Doubts(project.graph, project.policy, rejected).best(project.candidates(release))


@pytest.mark.parametrize(
    ("parent", "files", "recipe"),
    [
        ({"esm_only": True}, {"a.js": 'require("p");'}, "override"),
        ({"esm_only": True}, IMPORT | {"tsconfig.json": '{"module": "CommonJS"}'}, "override"),
        ({"esm_only": True}, IMPORT, "major"),
        ({"typescript": "^5.2.0"}, IMPORT, "override"),
        ({"typescript": "^5.2.0"}, {"a.js": 'require("p");'}, "major"),
        ({"typescript": "^4.9.0"}, IMPORT, "major"),
    ],
)
def test_an_upgrade_that_is_likely_to_fail_gives_way(parent, files, recipe):
    upgrade = best(project_with(parent, files))
    assert (upgrade.recipe, upgrade.doubt) == (recipe, None)


def test_with_no_other_way_it_is_offered_with_its_doubt():
    project = project_with({"esm_only": True}, {"a.js": 'require("p");'}, ["a@2.0.0"])
    project.recipes = ["major"]
    assert best(project).doubt == "p@2.0.0 is only an ES module, and a.js requires it"


def test_a_major_that_failed_for_one_package_comes_last_for_the_next():
    project = project_with({})
    assert best(project, "b@1.0.0").recipe == "major"
    assert best(project, "b@1.0.0", [best(project)]).recipe == "override"


def test_types_are_chosen_for_the_projects_compiler():
    published = {"@types/x@1.0.0": {"typescript": "4.1"}, "@types/x@1.1.0": {"typescript": "4.5"}}
    published["p@1.0.1"] = {"dependencies": {"@types/x": "*"}}
    project = Project(needs(p="*"), LOCKED, published)
    project.policy = replace(project.policy, typescript="4.4.0")
    picker = project.picker("p@1.0.1")
    assert [picker.pick(need).version for need in picker.needs(picker.root)] == ["1.0.0"]


def test_a_group_comes_last_if_the_one_package_that_broke_another_group_is_in_it():
    project = project_with({})
    other = replace(
        best(project), package="c", moves=(*best(project).moves, Move("c", "1.0.0", "2.0.0"))
    )
    for broken, recipe in (("p", "override"), ("c", "major")):
        faults = (Finding("load-fails", f"{broken} 1.0.0 → 2.0.0: it throws"),)
        assert best(project, rejected=[replace(other, faults=faults)]).recipe == recipe


def test_a_group_that_moves_the_broken_types_too_is_in_no_doubt():
    project = project_with({})
    plain = best(project)
    larger = replace(plain, moves=(*plain.moves, Move("@types/p", "1.0.0", "2.0.0")))
    for broken, in_doubt in (("@types/p", False), ("p", True)):
        faults = (Finding("TS2694", "No.", f"node_modules/{broken}/index.d.ts"),)
        doubts = Doubts(project.graph, project.policy, [replace(plain, faults=faults)])
        assert bool(doubts.best([larger]).doubt) == in_doubt


@pytest.mark.parametrize(("rule", "alike"), [("load-fails", True), ("peer-unmet", False)])
def test_with_no_other_way_such_a_group_counts_as_the_rejected_one(rule, alike):
    project = project_with({})
    project.recipes = ["major"]
    faults = (Finding(rule, "p 1.0.0 → 2.0.0: no"),)
    other = replace(best(project), package="c", likeness="with c", faults=faults)
    assert (best(project, rejected=[other]).likeness == "with c") == alike
