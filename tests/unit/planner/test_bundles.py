import pytest

from unit.planner.in_memory import Project, needs

BUG = {"BUG": "a@<1.0.1"}
BOX = {
    "box@1.0.0": needs(mid="^1.0.0") | {"bundleDependencies": ["mid"]},
    "box/mid@1.0.0": needs(a="^1.0.0") | {"inBundle": True},
    "box/a@1.0.0": {"inBundle": True},
}


def box(*contents, **fields):
    bundle = {"manifest": {"bundleDependencies": ["mid"]}, "contents": contents}
    return needs(mid="^1.0.0") | bundle | fields


def project(published, spec="^1.0.0", advisories=BUG, **options):
    return Project(needs(box=spec), BOX, {"a@1.0.1": {}} | published, advisories, **options)


def test_the_newest_parent_of_the_line_comes_first_and_then_the_oldest_with_a_safe_copy():
    versions = {"1.1.0": "1.0.0", "1.2.0": "1.0.1", "1.3.0": "1.0.1", "1.4.0": "1.0.1"}
    published = {f"box@{own}": box(f"a@{inner}") for own, inner in versions.items()}
    assert project(published | {"box@2.0.0": box("a@1.0.1")}).offers("a@1.0.0") == [
        "parent: box from 1.0.0 to 1.4.0",
        "parent: box from 1.0.0 to 1.2.0",
        "major: box from 1.0.0 to 2.0.0",
    ]


def test_a_parent_in_range_comes_before_a_new_range():
    published = {"box@1.0.5": box("a@1.0.1"), "box@1.1.0": box("a@1.0.1")}
    assert project(published, "~1.0.0").offers("a@1.0.0")[0] == "parent: box from 1.0.0 to 1.0.5"


def test_of_the_later_lines_the_first_with_a_safe_copy_is_taken():
    published = {"box@2.0.0": box("a@1.0.0"), "box@3.0.0": box(), "box@4.0.0": box()}
    assert project(published).offers("a@1.0.0") == ["major: box from 1.0.0 to 3.0.0"]


def test_a_bundle_that_adds_an_advisory_is_passed_over():
    published = {"box@1.1.0": box("a@1.0.1"), "box@1.2.0": box("a@1.0.1", "b@1.0.0")}
    offers = project(published, advisories=BUG | {"OTHER": "b@*"}).offers("a@1.0.0")
    assert offers == ["parent: box from 1.0.0 to 1.1.0"]


def test_a_bundler_that_is_pinned_moves_with_its_own_parent():
    locked = BOX | {"top@1.0.0": needs(box="1.0.0")}
    published = {"box@1.1.0": box("a@1.0.1"), "top@1.0.1": needs(box="1.1.0"), "mid@1.0.0": {}}
    offers = Project(needs(top="^1.0.0"), locked, published, BUG).offers("a@1.0.0")
    assert offers == ["parent: top from 1.0.0 to 1.0.1"]


@pytest.mark.parametrize(
    ("published", "step"),
    [
        ({"box@1.1.0": box("a@1.0.0")}, "Wait for a release of box with a safe a."),
        ({"box@1.1.0": box("a@1.0.1", node=">=22")}, "Move to Node 22.0.0."),
        ({"box@2.0.0": box("a@1.0.1")}, "Upgrade box to 2.0.0."),
    ],
)
def test_what_stays_names_the_bundler_and_not_the_nearest_dependent(published, step):
    obstacle = project(published, recipes=["lockfile", "parent"]).obstacle("a@1.0.0")
    assert (obstacle.reason, obstacle.blocker, obstacle.step) == ("bundled", "box", step)
    assert obstacle.chain == ("box@1.0.0", "mid@1.0.0", "a@1.0.0")
    assert "inside box," in obstacle.message
