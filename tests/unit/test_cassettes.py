import json
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie.errors import CodegenieError
from codegenie.llm.cassette import NotRecorded, Recorder, Replay
from codegenie.llm.model import Message, Request, make_reply

WRITTEN = """\
schema_version: 1
origin: model-written
calls:
- key: {package: uuid, to: 9, attempt: 1}
  reply:
    code: |
      one
      two
  output_tokens: 3
- key: {package: uuid, to: 9, attempt: 2}
  failure: refused
"""


class Answer(msgspec.Struct):
    code: str


class Scripted:
    name = "openai:scripted"

    def __init__(self, *replies):
        self.replies = list(replies)

    def ask(self, request):
        return make_reply(request, *self.replies.pop(0), 10, 2)


def request(attempt=1, prompt="Mend it."):
    return Request(
        key={"attempt": attempt, "package": "uuid", "to": "9"},
        system="You mend code.",
        messages=[Message("user", prompt)],
        reply_type=Answer,
        max_output_tokens=10,
    )


def said(code):
    return json.dumps({"code": code}, ensure_ascii=False), None


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cassette.yaml"


def test_a_recording_replays_whatever_the_prompt_has_become(path):
    recorder = Recorder(Scripted(said("a"), ('{"co', "cut_off"), ("Hello", None)), path)
    live = [recorder.ask(request(attempt)) for attempt in (1, 2, 3)]
    replay = Replay(path)
    assert [replay.ask(request(attempt, "New words.")) for attempt in (3, 2, 1)] == live[::-1]
    assert [reply.failure for reply in live] == [None, "cut_off", "malformed"]
    assert (replay.origin, replay.unplayed) == ("recorded from openai:scripted", [])


@pytest.mark.parametrize("extra", ["9" * 5000, "[" * 400 + "]" * 400], ids=["long", "deep"])
def test_what_a_reply_holds_beyond_its_schema_is_not_recorded(path, extra):
    Recorder(Scripted((f'{{"code": "a", "extra": {extra}}}', None)), path).ask(request())
    assert Replay(path).ask(request()).value == Answer("a")


def test_each_call_is_saved_at_once_with_code_as_lines(path):
    Recorder(Scripted(said("if (a) { \n\tb()\n}\n")), path).ask(request(prompt="One\nTwo"))
    assert "    code: |\n      if (a) { \n      \tb()\n      }\n" in path.read_text()
    assert "  - user: |-\n      One\n      Two\n" in path.read_text()


@given(st.text() | st.text(" \t\n\r#:-|'\"a.\x85\u2028\ufeff\xa0😀"))
def test_any_text_survives(tmp_path_factory, code):
    path = tmp_path_factory.mktemp("cassette") / "c.yaml"
    Recorder(Scripted(said(code)), path).ask(request(prompt=code))
    assert Replay(path).ask(request()).value == Answer(code)


def test_a_repeated_key_plays_in_order_and_then_runs_out(path):
    recorder = Recorder(Scripted(said("a"), said("b")), path)
    live = [recorder.ask(request()), recorder.ask(request())]
    replay = Replay(path)
    assert [replay.ask(request()), replay.ask(request())] == live
    with pytest.raises(NotRecorded, match="Replies left: none"):
        replay.ask(request())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_written_cassette_plays_however_it_was_saved(path, encoding):
    path.write_text(WRITTEN, encoding, newline="\r\n")
    replay = Replay(path)
    assert replay.ask(request(1)).value == Answer("one\ntwo\n")
    assert replay.ask(request(2)).failure == "refused"


def test_a_missing_request_is_named_beside_those_that_are_there(path):
    path.write_text(WRITTEN)
    with pytest.raises(NotRecorded, match=r"(?s)no reply for attempt=3, .*to=9, attempt=1"):
        Replay(path).ask(request(3))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "not a cassette"),
        ("a: [", "not a cassette"),
        pytest.param("- " * 3000, "not a cassette", id="deep"),
        ("a: &a [1]\nb: *a", "aliases"),
        (WRITTEN.replace("version: 1", "version: 2"), "Upgrade codegenie"),
        (WRITTEN.replace("origin: model-written\n", ""), "origin"),
        (WRITTEN.replace("reply:", "replay:"), "replay"),
        (WRITTEN.replace("to: 9", "to: 1.10"), "float"),
        (WRITTEN.replace("  failure: refused\n", ""), "needs `reply`"),
    ],
)
def test_a_faulty_cassette_is_refused(path, text, problem):
    path.write_text(text)
    with pytest.raises(CodegenieError, match=problem):
        Replay(path)


def test_recording_never_overwrites_another_kind_of_file(path):
    path.write_text('{"name": "app"}')
    with pytest.raises(CodegenieError, match="Record to another file"):
        Recorder(Scripted(), path)
    assert path.read_text() == '{"name": "app"}'


def test_an_old_cassette_stays_until_there_is_a_reply(path):
    path.write_text(WRITTEN)
    Recorder(Scripted(), path)
    assert path.read_text() == WRITTEN


@pytest.mark.parametrize(
    "text", ['<think>{"a"</think>\n{"code": "```"}', 'Here:\n```json\n{"code": "```"}\n```\nDone.']
)
def test_json_is_found_after_thinking_or_in_a_fence(text):
    assert make_reply(request(), text, None, 0, 0).value == Answer("```")


def test_a_replay_loads_no_sdk(path):
    path.write_text(WRITTEN)
    script = (
        "import pathlib, sys; sys.modules.update(anthropic=None, openai=None)\n"
        "from codegenie.llm.cassette import Replay; print(Replay(pathlib.Path(sys.argv[1])).origin)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path]) == b"model-written\n"
