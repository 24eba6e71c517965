"""Both SDKs, against loopback servers."""

import json
import logging
import socket
import sys
import traceback
from typing import get_args

import msgspec
import pytest

from codegenie.errors import CodegenieError
from codegenie.llm.cassette import Recorder, Replay
from codegenie.llm.model import Message, ModelError, Request
from codegenie.llm.providers import open_model
from model_servers import (
    HANG,
    anthropic_error,
    anthropic_message,
    model_server,
    openai_completion,
    openai_error,
    openai_response,
)

KEY = "made-up-key-0123456789"
GOOD = '{"edits": [{"path": "a.ts"}]}'
ANSWER = {"anthropic": anthropic_message, "openai": openai_completion}
ERROR = {"anthropic": anthropic_error, "openai": openai_error}
ONLY_RESPONSES = (404, openai_error("This model is only supported in v1/responses."))
FAILED = openai_response(None) | {
    "status": "failed",
    "error": {"code": "server_error", "message": "It broke."},
}


class Edit(msgspec.Struct, omit_defaults=True):
    path: str
    new: str = ""


class Edits(msgspec.Struct):
    edits: list[Edit]


def request(text="Mend it."):
    return Request(
        key={"attempt": 1},
        system="You mend code.",
        messages=[Message("user", text)],
        reply_type=Edits,
        max_output_tokens=64_000,
    )


@pytest.fixture(autouse=True)
def _made_up_keys(monkeypatch):
    for provider in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)
        monkeypatch.delenv(f"{provider}_BASE_URL", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(params=["anthropic", "openai"])
def provider(request):
    return request.param


def ask(provider, *answers, **options):
    with model_server(*answers) as server:
        return open_model(f"{provider}:m", server.url, **options).ask(request()), server.requests


def failure_of(provider, *answers, **options):
    with pytest.raises(ModelError) as caught:
        ask(provider, *answers, **options)
    return caught.value


def test_the_stand_ins_send_what_the_sdks_declare():
    import anthropic  # here, since the two take seconds to import, in each worker
    import openai

    for stop in get_args(anthropic.types.StopReason):
        message = anthropic.types.Message.model_validate(anthropic_message("x", stop))
        assert not message.model_extra
        assert not message.usage.model_extra
    assert not anthropic.types.ErrorResponse.model_validate(anthropic_error("x")).model_extra
    assert not openai.types.chat.ChatCompletion.model_validate(openai_completion("x")).model_extra
    assert not openai.types.ErrorObject.model_validate(openai_error("x")["error"]).model_extra
    cut_off, refused = openai_response(None, "max_output_tokens"), openai_response("", refusal="x")
    for response in (openai_response("x"), cut_off, refused, FAILED):
        openai.types.responses.Response.model_validate(response, extra="forbid")


def test_a_reply_is_parsed_and_counted(provider):
    reply, _ = ask(provider, ANSWER[provider](GOOD))
    assert (reply.value, reply.failure, reply.text) == (Edits([Edit("a.ts")]), None, GOOD)
    assert (reply.input_tokens, reply.output_tokens) == (11, 5)


def test_a_bare_claude_name_asks_anthropic_for_structured_output():
    with model_server(anthropic_message(GOOD)) as server:
        open_model("claude-test", server.url).ask(request())
    (sent,) = server.requests
    assert (sent["path"], sent["headers"]["authorization"]) == ("/v1/messages", f"Bearer {KEY}")
    assert (sent["body"]["model"], sent["body"]["max_tokens"]) == ("claude-test", 64_000)
    assert sent["body"]["output_config"]["format"]["schema"]["required"] == ["edits"]


def test_openai_is_asked_for_a_strict_schema(monkeypatch):
    with model_server(openai_completion(GOOD)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        open_model("openai:qwen:7b").ask(request())
    (sent,) = server.requests
    assert (sent["path"], sent["body"]["model"]) == ("/v1/chat/completions", "qwen:7b")
    assert sent["headers"]["authorization"] == f"Bearer {KEY}"
    schema = sent["body"]["response_format"]["json_schema"]["schema"]
    assert (schema["type"], schema["additionalProperties"]) == ("object", False)
    assert schema["$defs"]["Edit"]["required"] == ["path", "new"]


@pytest.mark.parametrize(
    ("name", "answer", "failure"),
    [
        ("anthropic", anthropic_message(GOOD, "refusal"), "refused"),
        ("anthropic", anthropic_message(GOOD, "max_tokens"), "cut_off"),
        ("anthropic", anthropic_message(GOOD, "model_context_window_exceeded"), "cut_off"),
        ("anthropic", anthropic_message(GOOD, "schema_enforcement_failed"), "malformed"),
        ("anthropic", anthropic_message("Sorry."), "malformed"),
        ("openai", openai_completion(None, refusal="No."), "refused"),
        ("openai", openai_completion(GOOD, "content_filter"), "refused"),
        ("openai", openai_completion(GOOD, "length"), "cut_off"),
        ("openai", openai_completion(None), "malformed"),
        ("openai", openai_completion('{"edits": 3}'), "malformed"),
    ],
)
def test_a_reply_without_a_value_says_why_and_is_still_counted(name, answer, failure):
    reply, _ = ask(name, answer)
    assert (reply.value, reply.failure, reply.output_tokens) == (None, failure, 5)


@pytest.mark.parametrize(
    "refusal",
    [
        ONLY_RESPONSES,
        (404, openai_error("This is not a chat model. Did you mean to use v1/completions?")),
        (400, openai_error("model m is not accessible via the /chat/completions endpoint")),
    ],
)
def test_a_model_that_has_only_the_responses_api_is_asked_there_from_then_on(refusal):
    from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

    with model_server(refusal, openai_response(GOOD)) as server:
        model = open_model("openai:m", server.url)
        reply = model.ask(request(f"A test printed {KEY}."))
        assert model.ask(request()) == reply
    assert (reply.value, reply.input_tokens, reply.output_tokens) == (Edits([Edit("a.ts")]), 11, 5)
    paths = [sent["path"] for sent in server.requests]
    assert paths == ["/chat/completions", "/responses", "/responses"]
    body = server.requests[1]["body"]
    assert body.keys() <= ResponseCreateParamsNonStreaming.__annotations__.keys()
    assert (body["store"], body["max_output_tokens"]) == (False, 64_000)
    assert body["input"] == [{"role": "user", "content": "A test printed [redacted]."}]
    assert body["text"]["format"]["schema"] == request().schema


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        (openai_response(GOOD, "max_output_tokens"), "cut_off"),
        (openai_response(GOOD, "content_filter"), "refused"),
        (openai_response(None, refusal="No."), "refused"),
        (openai_response("Sorry."), "malformed"),
    ],
)
def test_a_response_without_a_value_says_why(answer, failure):
    reply, _ = ask("openai", ONLY_RESPONSES, answer)
    assert (reply.value, reply.failure, reply.output_tokens) == (None, failure, 5)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (FAILED, "failed: It broke"),
        ({}, "not in this provider's format"),
        (b"<html>", "not in this provider's format"),
        ((404, b"<html>"), "only supported in v1/responses"),
    ],
)
def test_a_response_that_never_comes_is_an_error_with_the_telling_words(answer, said):
    assert said in failure_of("openai", ONLY_RESPONSES, answer).problem


def test_a_responses_model_without_structured_output_is_told_the_schema():
    rejection = (400, openai_error("'text.format' of type 'json_schema' is not supported"))
    reply, sent = ask("openai", ONLY_RESPONSES, rejection, openai_response(GOOD))
    assert (reply.failure, "text" in sent[-1]["body"]) == (None, False)
    assert json.dumps(request().schema) in sent[-1]["body"]["instructions"]


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("anthropic", [anthropic_message("", "max_tokens")]),
        ("openai", [openai_completion(None, "length")]),
        ("openai", [openai_completion("<think>First I", "length")]),
        ("openai", [ONLY_RESPONSES, openai_response(None, "max_output_tokens")]),
    ],
)
def test_a_reply_that_thinking_used_up_says_so(name, answers):
    assert "spent all 5 on thinking" in ask(name, *answers)[0].problem


def test_thinking_that_a_server_does_not_count_still_uses_up_the_budget():
    reply, _ = ask("openai", openai_completion(None, "length") | {"usage": None})
    assert reply.output_tokens == 64_000


@pytest.mark.parametrize(
    ("name", "said", "cap"),
    [
        ("anthropic", "max_tokens: 64000 > 8192, which is the maximum allowed", 8192),
        ("openai", "max_tokens is too large: 64000. This model supports at most 16384", 16_384),
        ("openai", "'max_completion_tokens' is too large. The context length is 40960", 32_000),
    ],
)
def test_a_cap_that_is_too_large_for_the_model_is_lowered_for_good(name, said, cap):
    with model_server((400, ERROR[name](said)), ANSWER[name](GOOD)) as server:
        model = open_model(f"{name}:m", server.url)
        assert model.ask(request()).failure is model.ask(request()).failure is None
    field = "max_tokens" if name == "anthropic" else "max_completion_tokens"
    assert [sent["body"][field] for sent in server.requests] == [64_000, cap, cap]


def test_a_longer_reply_is_given_more_time(provider):
    _, (sent,) = ask(provider, ANSWER[provider](GOOD))
    assert float(sent["headers"]["x-stainless-read-timeout"]) == 600 * 64_000 / 20_000


def test_tokens_that_a_server_does_not_count_are_estimated(provider):
    reply, _ = ask(provider, ANSWER[provider](GOOD) | {"usage": None})
    assert (reply.input_tokens, reply.output_tokens) == (8, 10)


def test_content_in_parts_is_joined():
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": GOOD}]
    assert ask("openai", openai_completion(parts))[0].text == GOOD


@pytest.mark.parametrize("status", [429, 500, 529])
def test_a_passing_error_is_retried(provider, status):
    reply, sent = ask(provider, (status, ERROR[provider]("Later.")), ANSWER[provider](GOOD))
    assert (reply.failure, len(sent)) == (None, 2)


@pytest.mark.parametrize(
    ("status", "said", "reason"),
    [
        (401, "invalid x-api-key", "auth"),
        (403, "not allowed", "auth"),
        (404, "no such model", "rejected"),
        (429, "slow down", "rate_limit"),
        (400, "prompt is too long: 9 tokens > 8 maximum", "context_length"),
        (400, "This model's maximum context length is 8 tokens", "context_length"),
        (400, "the request exceeds the available context size", "context_length"),
        (413, "too large", "context_length"),
        (529, "Overloaded", "server"),
    ],
)
def test_a_lasting_error_has_a_reason_and_the_servers_words(provider, status, said, reason):
    error = failure_of(provider, (status, ERROR[provider](said)))
    assert error.reason == reason
    assert f"HTTP {status}, {said}" in error.problem


def test_a_silent_server_times_out(provider):
    assert failure_of(provider, HANG, timeout_s=0.05, retries=0).reason == "timeout"


def test_a_closed_port_is_unreachable(provider):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        model = open_model(f"{provider}:m", f"http://127.0.0.1:{bound.getsockname()[1]}", retries=0)
        with pytest.raises(ModelError, match="can't be reached"):
            model.ask(request())


@pytest.mark.parametrize("body", [b"<html>", b"{", b"", {}, [], {"choices": [], "content": 1}])
def test_an_answer_in_another_format_is_an_error(provider, body):
    assert failure_of(provider, body).reason == "server"


def test_a_redirect_is_not_followed(provider):
    with model_server((307, {})) as server, pytest.raises(ModelError, match="HTTP 307"):
        open_model(f"{provider}:m", server.url).ask(request())
    assert len(server.requests) == 1


def test_parameters_that_a_server_rejects_are_given_up_for_good():
    complaints = ("Unknown: max_completion_tokens", "No json_schema", "Bad response_format")
    answers = [(400, openai_error(said)) for said in complaints]
    with model_server(*answers, openai_completion(f"```json\n{GOOD}\n```")) as server:
        model = open_model("openai:m", server.url)
        assert model.ask(request()).value == model.ask(request()).value == Edits([Edit("a.ts")])
    bodies = [sent["body"] for sent in server.requests]
    formats = [body.get("response_format", {}).get("type") for body in bodies]
    assert formats == ["json_schema", "json_schema", "json_object", None, None]
    assert [body.get("max_tokens") for body in bodies] == [None, *[64_000] * 4]
    assert json.dumps(request().schema) in bodies[-1]["messages"][0]["content"]


def test_a_server_that_ignores_the_limit_is_given_it_under_its_older_name():
    endless = openai_completion(GOOD) | {"usage": {"prompt_tokens": 1, "completion_tokens": 64_001}}
    with model_server(endless) as server:
        model = open_model("openai:test", server.url)
        model.ask(request())
        model.ask(request())
    assert [sent["body"].get("max_tokens") for sent in server.requests] == [None, 64_000]


def test_a_claude_without_structured_output_is_told_the_schema():
    rejection = (400, anthropic_error("This model does not support output_config.format"))
    reply, sent = ask("anthropic", rejection, anthropic_message(GOOD))
    assert reply.failure is None
    assert "output_config" not in sent[1]["body"]
    assert json.dumps(request().schema) in sent[1]["body"]["system"]


def test_giving_up_parameters_comes_to_an_end(provider):
    said = "max_completion_tokens, response_format and output_config are unknown"
    assert failure_of(provider, (400, ERROR[provider](said))).reason == "rejected"


def test_only_a_server_of_ones_own_needs_no_key(provider, monkeypatch):
    monkeypatch.delenv(f"{provider.upper()}_API_KEY")
    assert ask(provider, ANSWER[provider](GOOD))[0].failure is None
    with pytest.raises(ModelError, match=f"{provider.upper()}_API_KEY is not set"):
        open_model(f"{provider}:m")


def test_the_key_reaches_no_error_log_prompt_or_cassette(provider, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    echo = GOOD.replace("a.ts", KEY)
    with model_server(ANSWER[provider](echo), (401, ERROR[provider](f"Bad key {KEY}"))) as server:
        model = Recorder(open_model(f"{provider}:m", server.url), tmp_path / "c.yaml")
        reply = model.ask(request(f"A test printed {KEY} and \ud800."))
        with pytest.raises(ModelError, match=r"Bad key \[redacted\]") as caught:
            model.ask(request())
    assert Replay(tmp_path / "c.yaml").ask(request()) == reply
    assert caplog.text
    shown = [caplog.text, *traceback.format_exception(caught.value), reply.text]
    shown += [(tmp_path / "c.yaml").read_text(), json.dumps(server.requests[0]["body"])]
    assert not [text for text in shown if KEY in text]


def test_a_short_key_is_left_in_code_but_not_in_errors(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "edits")
    assert ask("openai", openai_completion(GOOD))[0].text == GOOD
    assert "edits" not in str(failure_of("openai", (401, openai_error("Bad key edits"))))


def test_a_mangled_key_is_refused_without_being_shown(provider, monkeypatch):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", f"{KEY}\nmore")
    error = failure_of(provider, {})
    assert error.reason == "auth"
    assert KEY not in str(error)


@pytest.mark.parametrize("name", ["", "gpt-5", "openai:", "other:m"])
def test_a_name_needs_a_provider_and_a_model(name):
    with pytest.raises(CodegenieError, match="openai:MODEL"):
        open_model(name)


@pytest.mark.parametrize("url", ["127.0.0.1:80", "http://", "http://a:pw@127.0.0.1", "http://[:"])
def test_a_faulty_base_url_is_refused(url):
    with pytest.raises(CodegenieError, match="not a plain http"):
        open_model("openai:m", url)


def test_a_missing_sdk_names_the_extra(provider, monkeypatch):
    monkeypatch.setitem(sys.modules, provider, None)
    monkeypatch.delitem(sys.modules, f"codegenie.llm.{provider}_model", raising=False)
    with pytest.raises(CodegenieError, match=r"codegenie\[llm\]"):
        ask(provider, {})
