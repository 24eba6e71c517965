"""Which two outcomes of a call count as a difference, and how one is put into words."""

import pytest

from codegenie_node.impact.answers.differences import compared_keys, differences, key_of
from codegenie_node.impact.answers.wording import message
from codegenie_node.impact.moved import Moved
from codegenie_node.testrun.observed import Call, Container, Place, read_observed
from codegenie_node.testrun.scripts import LoadedScript


def call(value, ending="returned", api="parse", given="1", **more):
    return Call("lib", api, given, Place("a.js", 1, 1), ending, value, **more)


def data(kind="object", cut=False, **parts):
    return Container(kind, parts, cut)


def found(base, head, same_code=True):
    return differences(base, head, [("1.0.0", "2.0.0")], same_code=same_code)


def parts(*sides, **options):
    return [(one.path, one.before, one.after) for one in found(*sides, **options)]


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (call("1"), call("2"), ((), "1", "2")),
        (call(data(a=data(b="1"))), call(data(a=data(b="2"))), (("a", "b"), "1", "2")),
        (call(data(a="1")), call(data()), (("a",), "1", "undefined")),
        (call(data("array")), call(data()), ((), "an array", "an object")),
        (call("1"), call(None, "threw"), ((), "returned", "threw")),
        (call("1"), call("1", "resolved"), ((), "returned", "resolved")),
        (call("1", api="safeParse"), call("2"), ((), "1", "2")),
        (call('"v 3.0.0"'), call('"v 4.0.0"'), ((), '"v 3.0.0"', '"v 4.0.0"')),
        (
            call("1", changed={"argument 1": (data(a="1"), data(a="2"))}),
            call("1"),
            (("a",), "2", "1"),
        ),
    ],
)
def test_a_difference_is_the_smallest_part_that_differs(base, head, expected):
    assert parts([base], [head]) == [expected]


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (call("1"), call("2", given="other")),
        (call("1"), call("2", chance=True)),
        (call('"lib/1.0.0"'), call('"lib/2.0.0"')),
        (call(data(a="1", b="2")), call(data(b="2", a="1"))),
        (call(data(a=None)), call(data(a="1"))),
        (call(data(a="1")), call(data(cut=True))),
        (call(data("instance", a="1")), call(data("instance"))),
        (call(data("error", message="a"), "threw"), call(data("error", message="b"), "threw")),
        (call("1"), call("1", changed={"this": (None, data("instance", size="1"))})),
    ],
)
def test_what_is_unknown_or_harmless_is_no_difference(base, head):
    assert parts([base], [head]) == []


def test_a_call_with_several_outcomes_is_compared_only_for_the_same_code():
    base, head = [call("1"), call("2")], [call("3"), call("1")]
    assert parts(base, head) == [((), "2", "3")]
    assert parts(base, head, same_code=False) == []


def test_a_call_counts_as_compared_only_if_the_base_made_its_like():
    base = [call("1"), call("1", given="a time"), call("1", given="state")]
    head = [call("1"), call("1", given="later"), call("1", given="state"), call("2", given="state")]
    assert compared_keys(base, head, same_code=False) == {key_of(head[0])}


@pytest.mark.parametrize(("items", "array"), [("21", ("files",)), ("23", None), ("22", None)])
def test_an_array_is_only_reordered_if_it_keeps_its_items(items, array):
    def listing(values):
        return [call(data(files=Container("array", dict(zip("01", values, strict=True)))))]

    assert {one.reordered for one in found(listing("12"), listing(items))} == {array}


@pytest.mark.parametrize(
    "answer",
    [
        lambda n: call(data(password=f'"hunter{n}"')),
        lambda n: call(f'"hunter{n}"', api="makeToken"),
        lambda n: call(f'"user=a&api_key=hunter{n}"'),
        lambda n: call(f'"postgres://app:hunter{n}@db/app"'),
        lambda n: call(f'"the hunter-given {n}"'),
        lambda n: call('"postgres://app:hunter#3x@db"' if n == 1 else '"postgres://app:hunter"'),
        lambda n: call('"hunter"' if n == 1 else '"hunter-given"'),
        lambda n: call('"hunter-given"') if n == 1 else call(None, "threw", message='"hunter"'),
        lambda n: call("1") if n == 1 else call(None, "threw", message='"bad line\nhunter: 2"'),
    ],
)
def test_a_secret_is_left_out_of_the_message(answer):
    [difference] = found([answer(1)], [answer(2)])
    said = message(difference, [Moved("lib", "1.0.0", "2.0.0")], [], ["hunter-given"])
    assert said.startswith("lib 1.0.0 → 2.0.0: for the same arguments")
    assert "hunter" not in said


def test_long_texts_are_shown_where_they_part():
    [difference] = found(*([call(f'"{"a " * 200}{end}{" b" * 200}"')] for end in ("old", "new")))
    said = message(difference, [Moved("lib", "1.0.0", "2.0.0")], [], [])
    assert "a old b" in said
    assert "a new b" in said
    assert len(said) < 300


def test_a_record_that_is_cut_short_or_malformed_is_passed_over(tmp_path):
    for name, text in {"a": '{"calls": [', "b": '{"calls": 1}', "c": '{"loaded": ["a@1"]}'}.items():
        (tmp_path / f"part-{name}").write_text(text)
    assert [part.loaded for _, part in read_observed([tmp_path]).parts] == [{"a@1"}]


@pytest.mark.parametrize(
    ("mappings", "offsets"), [(";AAEA,IAAM", [13]), (";A!", []), (";AKAA", [])]
)
def test_a_source_map_leads_to_the_built_code_unless_it_is_broken(mappings, offsets):
    source_map = f'{{"sources": ["../src/a.ts"], "mappings": "{mappings}"}}'
    script = LoadedScript("dist/a.js", "// built\nlib.f();\n", source_map, "/p/dist", "/p")
    assert script.mapped_offsets("src/a.ts", 3, 6) == offsets
