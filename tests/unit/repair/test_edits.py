import codecs

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from codegenie.fix.repair.edits import edited


@pytest.mark.parametrize(
    ("saved", "codec"),
    [("\n", "utf-8"), ("\r\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")],
)
def test_a_file_keeps_its_line_endings_and_its_byte_order_mark(saved, codec):
    def file(text):
        return text.replace("\n", saved).encode(codec)

    assert edited(file("é\nb\nc\n"), "é\nb", "x\ny\nz") == file("x\ny\nz\nc\n")
    assert edited(file("a\nb"), "b", "b\nc") == file("a\nb\nc")
    assert edited(file("a\nb\nc\n"), "\nb\n", "\n") == file("a\nc\n")


def test_what_an_edit_does_not_touch_keeps_its_bytes():
    content = codecs.BOM_UTF8 + b"// caf\xe9\r\nold\nend\r\n"
    assert edited(content, "old", "new\nnewer") == content.replace(b"old", b"new\nnewer")


@given(*[st.text("ab\n", max_size=8)] * 4)
def test_crlf_gives_the_same_text_as_lf(before, search, after, replace):
    text = f"\n{before}{search}{after}"
    assume(search and text.find(search) == text.rfind(search))
    result = edited(text.replace("\n", "\r\n").encode(), search, replace)
    assert result == text.replace(search, replace).replace("\n", "\r\n").encode()


@pytest.mark.parametrize(
    ("content", "search", "replace", "problem"),
    [
        (b"a", "b", "c", "not in the file"),
        (b"aaa", "aa", "c", "more than once"),
        (b"a", "", "c", "the file exists"),
        (None, "a", "c", "no such file"),
        (b"a", "a", "key = '[redacted]'", "stands for a secret"),
        (b"a", "a", "b // \u202e c", "control characters"),
        (b"a", "a", "\ud800", "control characters"),
        (None, "", "a" * 2**20 + "a", "over 1 MiB"),
    ],
    ids=range(8),
)
def test_an_edit_that_cannot_be_made_says_why(content, search, replace, problem):
    with pytest.raises(ValueError, match=problem):
        edited(content, search, replace)
