import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegenie_node.integrity.masking import reached
from codegenie_node.source import shell

seeded = settings(derandomize=True, max_examples=100, deadline=None)
WORDS = st.lists(st.text("ab $`'\"\\;&|()<>#*é😀", max_size=6), min_size=1, max_size=4)
SYNTAX = [*"()|&;<>{}$`'\"\\\n\r\0 #=a", "$(", "${", "<<E", "\nE\n", "if ", "😀", "\ud800"]
TOO_LONG_FOR_THE_GRAMMAR = "\n#" + "-" * 5000
REJECTED_BY_THE_GRAMMAR = "\n)"


def words(script):
    return [list(command.words) for command in shell.commands(script)]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("", []),
        ("a 'b; c' \"d && e\" f\\ g # h; i", [["a", "b; c", "d && e", "f g"]]),
        ('echo "#000" a#b', [["echo", "#000", "a#b"]]),
        ('jest "{\\"a\\":\\d}"', [["jest", '{"a":\\d}']]),
        ("a \\\n b\\\nc \\", [["a", "bc"]]),
        ("a \\\\\nb", [["a", "\\"], ["b"]]),
        ("a\r\nb\r\n", [["a"], ["b"]]),
        ("set A=1&& jest %FLAGS%", [["set", "A=1"], ["jest", "%FLAGS%"]]),
        ("a $(b $(c; d) | e) f", [["a", "$(b $(c; d) | e)", "f"]]),
        ('cd "$(dirname "a; b")"; c', [["cd", '$(dirname "a; b")'], ["c"]]),
        ("a ${B:-c d} $((1 + (2)))", [["a", "${B:-c d}", "$((1 + (2)))"]]),
        ("a | b | c\nd e\nf > g", [["a"], ["b"], ["c"], ["d", "e"], ["f"]]),
        ("sh <<E\nrm a\nE", [["sh"], ["rm", "a"], ["E"]]),
        ("a {\U0010f001", [["a", "{\U0010f001"]]),
    ],
)
def test_a_script_is_split_into_commands_and_words(script, expected):
    assert words(script) == expected


def test_redirections_are_kept_apart_from_words():
    (command,) = shell.commands("a >out b 2>> 'err log' 2>&1 <in")
    assert command.words == ("a", "b")
    assert command.redirections == (">", "out", "2>>", "err log", "2>&1", "<", "in")
    assert command.writes == ["out", "err log"]


def test_a_subshell_keeps_its_redirection_and_its_operators():
    _, inner, last = shell.commands("(a; b) > out || (c) &")
    assert (inner.writes, inner.operators) == (["out"], (")", "||", "("))
    assert (last.writes, last.operators[:2]) == ([], (")", "&"))


@pytest.mark.parametrize("word", ["$A", '"$A"', "`b`", "$(b)", "*.js", "~/b", "< b"])
def test_words_that_only_a_shell_can_fill_in_are_marked(word):
    assert shell.commands(f"a {word}")[0].expands


@pytest.mark.parametrize("word", ["'$A'", '"\\$A"', "\\$A", '"*.js"', "b~", "> b"])
def test_literal_words_are_not_marked(word):
    assert not shell.commands(f"a {word}")[0].expands


def test_the_program_stands_behind_keywords_and_assignments():
    (command,) = shell.commands("then sudo A=1 /usr/bin/apk -q add git")
    assert (command.program, command.operands) == ("apk", ["add", "git"])


def test_substitutions_follow_the_command_that_holds_them():
    found = shell.with_substitutions("a $(b $(c) | d); e")
    assert [command.program for command in found] == ["a", "b", "c", "d", "e"]


def test_an_open_quote_is_marked_and_hides_nothing():
    assert [(c.program, c.unclosed) for c in shell.commands("a 'b; c")] == [
        ("a", True),
        ("c", False),
    ]


@pytest.mark.parametrize("ending", ["", TOO_LONG_FOR_THE_GRAMMAR, REJECTED_BY_THE_GRAMMAR])
@pytest.mark.parametrize(
    ("script", "masked"),
    [
        ("tsc && jest", False),
        ("(cd a && jest) > log", False),
        ("jest -t 'a || true' $(ls | sort)", False),
        ("set -e\njest\necho done", False),
        ("jest || exit 1", False),
        ("jest || true", True),
        ("(jest) > log || true", True),
        ("jest | tee log", True),
        ("jest; echo done", True),
        ("jest &", True),
    ],
)
def test_a_masked_failure_is_seen_with_or_without_the_grammar(script, masked, ending):
    assert [lost for found, lost in reached(script + ending) if found[0] == "jest"] == [masked]


@pytest.mark.parametrize("unit", ["$(", "(", ")", "a|", '"\\', "'\"", "a=(", "<<E ", ") >a", "\0"])
@pytest.mark.parametrize("count", [500, 10_000])
def test_deep_and_long_input_is_read(unit, count):
    assert next(shell.with_substitutions("first;" + unit * count)).words == ("first",)


def test_substitutions_are_followed_only_so_deep():
    assert 1 < len(list(shell.with_substitutions("a $(" * 800 + "b" + ")" * 800))) < 20


@seeded
@given(st.lists(WORDS, max_size=4), st.sampled_from([" && ", "||", ";", "\n", " | "]))
def test_quoted_words_come_back_as_they_were(commands, separator):
    assert words(separator.join(map(shlex.join, commands))) == commands


@seeded
@given(st.lists(st.sampled_from(SYNTAX)).map("".join))
def test_nothing_that_follows_hides_the_first_command(rest):
    first, *_ = shell.with_substitutions(f"first 'a b'\n{rest}")
    assert first.words == ("first", "a b")
