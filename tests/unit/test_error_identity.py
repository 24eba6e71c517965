import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie_node.typecheck.checker import Diagnostic
from codegenie_node.typecheck.identity import new_errors, sort_unions
from codegenie_node.typecheck.launch import Unreadable, parse_output


def error(message="Type 'a' is bad.", path="a.ts", line=1, code="TS2322", source="x"):
    return Diagnostic(code, message, path, line, 1, source)


def test_output_is_read_with_continuations_odd_names_and_errors_without_a_place():
    errors, files = parse_output(
        "src/a (1,2).ts(3,4): error TS2322: Type 'import(\"/w/p/src/b\").B' is bad.\r\n"
        "  Because.\r\n"
        "error TS2688: Cannot find type definition file for 'x'.\n"
        "/w/p/src/a (1,2).ts\n",
        "/w/p",
        "pkg",
    )
    message = "Type 'import(\"src/b\").B' is bad.\n  Because."
    assert errors[0] == Diagnostic("TS2322", message, "pkg/src/a (1,2).ts", 3, 4)
    assert (errors[1].path, files) == (None, {"src/a (1,2).ts"})


def test_a_line_that_tsc_would_not_print_is_refused():
    with pytest.raises(Unreadable):
        parse_output("Segmentation fault\n", "/w")


def test_a_second_copy_of_an_old_error_is_new_and_is_told_by_its_line():
    copy = error(line=1, source="new")
    assert new_errors([error(line=1)], [copy, error(line=2)]) == [copy]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("""Type '"a" | "b|c"' is bad.""", """Type '"b|c" | "a"' is bad."""),
        ("Type '{ a: 1 | 2; }[] | null' is bad.", "Type 'null | { a: 2 | 1; }[]' is bad."),
        ("Type '(a: A | B) => C | D' is bad.", "Type '(a: B | A) => D | C' is bad."),
        ("Cannot find module './gone' or its types.", "Cannot find module '../gone' or its types."),
        ("Type 'import(\"src/old\").T' is bad.", "Type 'import(\"src/x/new\").T' is bad."),
        (
            "No types. 'node_modules/.pnpm/a@1/node_modules/a/i.js' is any.",
            "No types. 'node_modules/.pnpm/a@2/node_modules/a/i.js' is any.",
        ),
        ("No 'x' on '{ a: { b: 1; }; }'.", "No 'x' on '{ a: { b: 1; }; c: 2; }'."),
        ("Type 'A' is bad.\n  Type '1' is bad.", "Type 'A' is bad.\n  Type '2' is bad."),
        ("Type 'a | ... 9 more ... | z' is bad.", "Type 'b | ... 9 more ... | y' is bad."),
    ],
)
def test_harmless_rewording_is_not_new(before, after):
    assert not new_errors([error(before)], [error(after, line=9)], renamed={"src/old.ts": "new.ts"})


@pytest.mark.parametrize(
    "after",
    [
        error("Type 'Map<B, A> | null' is bad."),
        error("Type 'Map<A, B> | null' is bad.", path="b.ts"),
        error("Type 'Map<A, B> | null' is bad.", code="TS2345"),
    ],
)
def test_another_file_code_or_message_is_new(after):
    assert new_errors([error("Type 'Map<A, B> | null' is bad.")], [after]) == [after]


def test_overload_errors_are_told_apart_by_their_elaboration():
    old, new = (error(f"No overload matches this call.\n  Overload '{n}' failed.") for n in "ab")
    assert new_errors([old], [new]) == [new]


def test_a_suggestion_that_appears_is_not_new():
    old = error("No property 'size' on 'A'.", code="TS2339")
    assert not new_errors([old], [error(f"{old.message} Did you mean 'sizes'?", code="TS2551")])


def test_errors_follow_their_file():
    moved = [error(path="b.ts")]
    assert not new_errors([error()], moved, renamed={"a.ts": "b.ts"})
    assert not new_errors([error()], moved, added=frozenset(["b.ts"]))
    assert new_errors([error()], [error(), *moved], added=frozenset(["b.ts"])) == moved
    assert new_errors([error(source="other")], moved, added=frozenset(["b.ts"])) == moved
    assert new_errors([error()], [error(), *moved], renamed={"a.ts": "b.ts"}) == [error()]


def test_another_compiler_may_reword_an_error_but_not_move_it():
    reworded = error("It is possibly bad.", code="TS18048")
    assert not new_errors([error()], [reworded], reworded=True)
    assert new_errors([error(source="elsewhere")], [reworded], reworded=True) == [reworded]


ERRORS = st.builds(
    error,
    message=st.sampled_from(["'a'", "'b'"]),
    path=st.sampled_from(["a.ts", "b.ts", None]),
    line=st.integers(1, 3),
    source=st.sampled_from("xy"),
)


@given(st.lists(ERRORS, max_size=6), st.lists(ERRORS, max_size=3), st.randoms())
def test_as_many_errors_are_new_as_were_added(old, added, random):
    after = old + added
    random.shuffle(after)
    assert len(new_errors(old, after)) == len(added)


TYPES = st.recursive(
    st.sampled_from(["A", "null", '"x | y"', "1"]),
    lambda inner: st.tuples(
        st.sampled_from(["Set<%s>", "(%s)[]", "{ a: %s; }", "((a: %s) => void)"]),
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=8,
)


@given(TYPES, st.randoms())
def test_the_order_of_union_members_never_matters(tree, random):
    def written(node):
        if isinstance(node, str):
            return node
        return node[0] % " | ".join(random.sample(list(map(written, node[1])), len(node[1])))

    assert sort_unions(written(tree)) == sort_unions(written(tree))


@pytest.mark.parametrize(
    "way",
    [
        "node_modules/.pnpm/a@{}/",
        "node_modules/.bun/a@{}/",
        ".yarn/cache/a-npm-{}.zip/",
        "node_modules/parent-{}/",
    ],
)
def test_an_old_error_in_a_package_stays_old_when_its_folder_changes(way):
    old, new = (error(path=f"{way.format(v)}node_modules/a/a.d.ts") for v in ("1.0.0", "1.0.1"))
    other = error(path=f"{way.format('1.0.1')}node_modules/b/a.d.ts")
    assert new_errors([old], [new]) == []
    assert new_errors([old], [other]) == [other]
