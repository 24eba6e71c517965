from dataclasses import replace

import pytest

from codegenie import Finding
from codegenie_node.planner.second_tries import second_tries
from unit.planner.in_memory import Project, needs

BUG = {"A": "a@1.0.0"}
PLAIN = "major: a from 1.0.0 to 2.3.1"
REFUSED = []
IN_OWN_CODE = [Finding("TS2345", "Wrong argument.", "src/app.ts", 3)]
STUB = {"@types/a@1.9.9": {"dependencies": {"a": "*"}}}


def error_in(package, code="TS1005"):
    return [Finding(code, "No.", f"node_modules/{package}/lib/index.d.ts", 1)]


def typed_project(published, typescript="4.4.3"):
    own = {"@types/a": "^1.0.0", "typescript": f"~{typescript}"}
    locked = {"a@1.0.0": {}, "@types/a@1.0.0": {}, f"typescript@{typescript}": {}}
    compilers = {f"typescript@{version}": {} for version in ("4.4.4", "4.5.0", "4.9.5", "5.9.3")}
    manifest = needs(a="^1.0.0") | {"devDependencies": own}
    project = Project(manifest, locked, compilers | published, BUG)
    project.policy = replace(project.policy, typescript=typescript)
    return project


def test_there_is_no_second_try_before_a_rejection():
    assert typed_project({"a@2.3.1": {"typed": True}} | STUB).offers("a@1.0.0") == [PLAIN]


@pytest.mark.parametrize(("typed", "count"), [(True, 2), (False, 1)])
def test_types_give_way_once_the_package_brings_its_own(typed, count):
    tries = typed_project({"a@2.3.1": {"typed": typed}} | STUB).tries("a@1.0.0", IN_OWN_CODE)
    assert tries == [PLAIN, f"{PLAIN}, @types/a from 1.0.0 to 1.9.9"][:count]


def test_types_that_have_long_been_needless_give_way_once_they_break():
    project = typed_project({"a@1.0.0": {"typed": True}, "a@2.3.1": {"typed": True}} | STUB)
    assert project.tries("a@1.0.0", IN_OWN_CODE) == [PLAIN]
    assert project.tries("a@1.0.0", error_in("@types/a"))[1].endswith("1.0.0 to 1.9.9")


BOTH = f"{PLAIN}, @types/a from 1.0.0 to 2.3.0"
NEW_TYPES = {"a@2.3.1": {}, "@types/a@2.3.0": {}}


@pytest.mark.parametrize("broken", ["@types/a", "@x/what-they-need"])
def test_new_types_that_do_not_compile_stay_behind_and_the_upgrade_says_so(broken):
    project, faults = typed_project(NEW_TYPES), error_in(broken, "TS2307")
    assert project.tries("a@1.0.0", faults) == [BOTH, PLAIN]
    first = replace(project.upgrade("a@1.0.0"), faults=tuple(faults))
    said = [(u.has_stale_types, u.notes) for u in project.candidates("a@1.0.0", rejected=[first])]
    assert said == [(False, ()), (True, ("@types/a@1.0.0 stays, and describes an older version.",))]


@pytest.mark.parametrize("faults", [IN_OWN_CODE, error_in("@types/a", "TS2307") + IN_OWN_CODE])
def test_new_types_that_found_an_error_in_the_project_never_stay_behind(faults):
    assert typed_project(NEW_TYPES).tries("a@1.0.0", faults) == [BOTH]


def test_new_types_that_may_hide_errors_get_a_newer_compiler_first():
    tries = typed_project(NEW_TYPES).tries("a@1.0.0", error_in("@types/a"))
    assert tries == [BOTH, f"{BOTH}, typescript from 4.4.3 to 4.9.5"]


@pytest.mark.parametrize(
    "fault",
    [
        error_in("a")[0],
        error_in(".pnpm/a@2.3.1/node_modules/a")[0],
        Finding("build-failed", "node_modules/a/index.d.ts(2,25): error TS1005: ',' expected."),
        Finding("test-failed", "node_modules/a/index.d.cts:2:25 - error TS1005: ',' expected."),
    ],
)
def test_declarations_that_the_compiler_cannot_read_get_a_newer_one(fault):
    tries = typed_project({"a@2.3.1": {"typed": True}}).tries("a@1.0.0", [fault], [fault])
    assert tries == [PLAIN, f"{PLAIN}, typescript from 4.4.3 to 4.9.5"]


def test_the_compiler_crosses_a_major_only_for_a_release_that_was_written_for_that():
    project = typed_project({"a@2.3.1": {"typed": True, "typescript": "^5.2.0"}})
    tries = project.tries("a@1.0.0", *[error_in("a")] * 3)
    assert [offer.rpartition(" ")[2] for offer in tries] == ["2.3.1", "4.9.5", "5.9.3"]


def test_the_compiler_stays_for_a_module_that_is_missing_or_without_the_major_recipe():
    project = typed_project({"a@1.1.0": {"typed": True}})
    assert len(project.tries("a@1.0.0", error_in("a"))) == 2
    assert len(project.tries("a@1.0.0", error_in("a", "TS2307"))) == 1
    project.recipes = ["lockfile", "direct"]
    assert len(project.tries("a@1.0.0", error_in("a"))) == 1


@pytest.mark.parametrize(("wanted", "count"), [(">=2", 2), (">=1", 1)])
def test_a_peer_of_what_comes_along_moves_next(wanted, count):
    published = {
        "a@2.3.1": {"dependencies": {"inner": "^1.0.0"}},
        "inner@1.0.0": {"peers": {"host": wanted}},
        "host@2.0.0": {},
    }
    locked = {"a@1.0.0": {}, "host@1.0.0": {}}
    project = Project(needs(a="^1.0.0", host="^1.0.0"), locked, published, BUG)
    assert (
        project.tries("a@1.0.0", REFUSED) == [PLAIN, f"{PLAIN}, host from 1.0.0 to 2.0.0"][:count]
    )


def test_a_major_that_was_refused_is_tried_at_its_last_release():
    published = {f"a@{version}": {} for version in ("2.3.1", "2.4.0", "2.5.0", "3.0.0")}
    project = Project(needs(a="^1.0.0"), {"a@1.0.0": {}}, published, BUG)
    assert project.tries("a@1.0.0", REFUSED, REFUSED) == [PLAIN, "major: a from 1.0.0 to 2.5.0"]
    assert project.tries("a@1.0.0", IN_OWN_CODE) == [PLAIN]


def test_a_major_that_needs_something_vulnerable_goes_only_as_far_as_frees_it():
    published = {f"a@{version}": needs(b="1.0.0") for version in ("2.3.1", "2.4.0")}
    published |= {f"a@{version}": {} for version in ("2.5.0", "2.5.1", "2.6.0")}
    published["a@2.3.0"], published["b@1.0.0"] = needs(b="1.0.0"), {}
    bugs = {"A": "a@<2.3.1", "B": "b@*"}
    project = Project(needs(a="^1.0.0"), {"a@1.0.0": {}}, published, bugs)
    core = project.upgrade("a@1.0.0").steps[0]
    core = replace(core, pins=(replace(core.pins[0], release=project.release("a@2.3.1")),))
    remedies = project.candidates("a@1.0.0").remedies
    (second,) = second_tries(core, core, REFUSED, remedies)
    assert [str(pin.release) for pin in second.pins] == ["a@2.5.0"]


def test_only_releases_of_one_new_major_are_alike():
    published = {f"a@{version}": {} for version in ("1.0.1", "2.0.0", "2.1.0", "3.0.0")}
    bugs = {f"B{n}": f"a@<{fix}" for n, fix in enumerate(("1.0.1", "2.0.0", "2.1.0", "3.0.0"))}
    offers = Project(needs(a="^1.0.0"), {"a@1.0.0": {}}, published, bugs).candidates("a@1.0.0")
    like = {upgrade.moves[0].new: upgrade.likeness for upgrade in offers}
    assert like["1.0.1"] == "" != like["2.0.0"] == like["2.1.0"] != like["3.0.0"]
