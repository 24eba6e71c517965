import pytest

from codegenie.errors import CodegenieError
from codegenie.exec.transcript import STDERR, STDOUT, Transcript


@pytest.mark.parametrize("cut", range(12))
def test_a_secret_is_blanked_wherever_a_read_cuts_it(tmp_path, cut):
    printed = b"a hunter2 b"
    with Transcript(["npm", "--x=hunter2"], 99, tmp_path / "log", ["", "hunter", "hunter2"]) as it:
        it.add(STDOUT, printed[:cut])
        it.add(STDERR, b"warning\n")
        it.add(STDOUT, printed[cut:])
    assert it.output(STDOUT) == b"a [redacted] b"
    assert (tmp_path / "log").read_text() == "$ npm --x=[redacted]\nwarning\na [redacted] b\n"


def test_each_line_of_a_long_secret_is_blanked(tmp_path):
    with Transcript(["npm"], 99, tmp_path / "log", ["first\r\nsecond"]) as it:
        it.add(STDOUT, b"first\n")
        it.add(STDOUT, b"second\n")
    assert (tmp_path / "log").read_text() == "$ npm\n[redacted]\n[redacted]\n"


def test_the_limit_does_not_leave_most_of_a_secret(tmp_path):
    with Transcript(["npm"], 8, tmp_path / "log", ["hunter2"]) as it:
        it.add(STDOUT, b"a hunter2")
        it.cut_short()
    assert it.output(STDOUT) == b"a "
    assert (tmp_path / "log").read_text() == "$ npm\na \n"


def test_the_limit_counts_both_streams_and_may_be_met_exactly():
    it = Transcript(["npm"], 4, None, [])
    it.add(STDOUT, b"ab")
    it.add(STDERR, b"cd")
    assert not it.exceeded
    it.add(STDOUT, b"e")
    assert (it.exceeded, it.output(STDOUT)) == (True, b"ab")


def test_the_log_is_appended_to_and_safe_to_print(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with Transcript(["npm"], 99, tmp_path / "log", ["hunter2"]) as it:
        it.add(STDOUT, b"\x1b]0;title\x07hun\x1b[31mter2\n")
    assert (tmp_path / "log").read_text() == "earlier\n$ npm\n[redacted]\n"


def test_a_log_that_cannot_be_written_is_a_plain_error(tmp_path):
    with pytest.raises(CodegenieError, match="cannot be written"):
        Transcript(["npm"], 99, tmp_path, []).__enter__()
