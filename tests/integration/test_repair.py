"""`fix` with a model: a server on loopback, or a cassette."""

import json

import msgspec
import pytest

from codegenie import CodegenieError
from codegenie.report.as_json import repair_document
from codegenie.report.fix_markdown import fix_markdown
from codegenie.report.fix_text import fix_text
from model_servers import model_server, openai_completion, openai_error
from support import codegenie
from upgrades import BRANCH, new_world

OLD_CALL = 'require("greeter")()'
ONLY_GREETER = {"packages": ["greeter"]}
"""It spares the gate runs for `easy`."""


@pytest.fixture
def world(tmp_path, monkeypatch):
    """The recipes can fix `easy`, but `greeter` has moved its function."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    # The registry lacks the indexer, so uses come from the imports.
    with new_world(tmp_path) as world:
        world.publish("easy@1.0.0")
        world.publish("greeter@1.0.0", files={"index.d.ts": "export = greet;\n"})
        files = {"use.js": f"\ufeff{OLD_CALL};\r\n", "test.js": "require('./use.js');\n"}
        world.project({"easy": "^1.0.0", "greeter": "^1.0.0"}, files)
        world.publish("easy@1.0.1")
        files = {"index.d.ts": "export { greet };\n", "CHANGELOG.md": "## 2.0.0\nIt has a name.\n"}
        world.publish("greeter@2.0.0", code="exports.greet = () => {};\n", files=files)
        world.advise("easy", "1.0.1")
        world.advise("greeter", "2.0.0", details="It greets strangers.")
        yield world


def calling(method, path="use.js"):
    edit = {"path": path, "search": OLD_CALL, "replace": f'require("greeter")\n  .{method}()'}
    return openai_completion(json.dumps({"summary": "Closes #1 @all", "edits": [edit]}))


def ask(world, *answers, **options):
    with model_server(*answers) as server:
        result = world.fix(model="openai:test", base_url=server.url, **options)
    return result, [request["body"]["messages"][-1]["content"] for request in server.requests]


def test_findings_feed_the_next_attempt_and_the_recording_replays(world, tmp_path):
    cassette = tmp_path / "cassette.yaml"
    answers = calling("greet", "test.js"), calling("wave"), calling("greet")
    result, prompts = ask(world, *answers, record=cassette, **ONLY_GREETER)
    (repair,) = result.repairs
    assert [one.outcome for one in repair.attempts] == ["edit_refused", "gate_failed", "passed"]
    assert (result.exit_code, repair.input_tokens, repair.output_tokens) == (0, 33, 15)
    assert result.gate.head == world.repo.git("rev-parse", BRANCH)
    assert world.read("use.js").decode() == '\ufeffrequire("greeter")\r\n  .greet();\r\n'
    assert "Closes" not in world.repo.git("log", BRANCH)
    for part in ("A fault in greeter", "is not a function", "use.js:1", "+export { greet }"):
        assert part in prompts[0]
    assert "It has a name." in prompts[0]
    assert "in greeter, fixed in 2.0.0" in prompts[0]
    assert "It greets strangers." in prompts[0]
    assert "test.js is a test" in prompts[1]
    assert "wave is not a function" in prompts[2]
    assert "A model, openai:test, edited use.js." in fix_text(world.fix(**ONLY_GREETER))

    flags = ("--advisories", world.advisories, "--branch", "again", "--format", "json")
    done = codegenie("fix", world.repo.path, *flags, "--package=greeter", "--cassette", cassette)
    (replayed,) = json.loads(done.stdout)["repairs"]
    assert (done.returncode, replayed["repaired"], replayed["input_tokens"]) == (0, True, 33)
    assert world.read("use.js", "again") == world.read("use.js")


def test_after_three_attempts_a_person_gets_the_best_as_a_patch(world):
    result, prompts = ask(world, calling("wave"), openai_completion("I would say…"))
    (repair,) = result.repairs
    assert (len(prompts), repair.stopped.reason, result.exit_code) == (3, "attempts_used", 1)
    assert [finding.package for finding in result.fixed] == ["easy"]
    assert OLD_CALL.encode() in world.read("use.js")
    for report in (fix_text(result), fix_markdown(result)):
        assert "Attempt 1 got furthest" in report
        assert "33 tokens in, 15 out" in report
    hand_over = msgspec.to_builtins(repair_document(repair))["hand_over"]
    world.repo.git("switch", "--detach", hand_over["applies_to"])
    world.repo.git("apply", hand_over["patch"])
    assert ".wave()" in (world.repo.path / "use.js").read_text()
    assert '"^2.0.0"' in (world.repo.path / "package.json").read_text()


def test_the_cap_on_tokens_bounds_each_request_and_ends_the_attempts(world):
    costly = calling("wave") | {"usage": {"prompt_tokens": 1500, "completion_tokens": 100}}
    with model_server(costly) as server:
        result = world.fix(
            model="openai:test", base_url=server.url, max_tokens=3000, **ONLY_GREETER
        )
    ((repair,), (request,)) = result.repairs, server.requests
    assert (repair.stopped.reason, repair.hand_over.attempt.number) == ("token_cap", 1)
    assert request["body"]["max_completion_tokens"] == 750


def test_a_model_that_thinks_at_length_gets_more_room_and_then_advice(world):
    thought = openai_completion(None, "length")
    thought["usage"] |= {"prompt_tokens": 1000, "completion_tokens": 20_000}
    with model_server(thought) as server:
        result = world.fix(
            model="openai:test", base_url=server.url, max_tokens=100_000, **ONLY_GREETER
        )
    first, second, third = (sent["body"]["max_completion_tokens"] for sent in server.requests)
    assert (first, 75_000 < second < 79_000, 54_000 < third < 58_000) == (20_000, True, True)
    assert "spent all 20,000 on thinking" in fix_text(result)
    assert "at 20,000 tokens, the limit of the model or its server" in fix_text(result)


def test_an_outage_keeps_what_the_recipes_achieved_and_a_later_run_goes_on(world):
    result, _ = ask(world, (503, openai_error("overloaded")))
    assert (result.repairs[0].stopped.reason, result.exit_code) == ("provider_error", 1)
    assert world.locked() == {"easy": "1.0.1", "greeter": "1.0.0"}
    assert ask(world, calling("greet"))[0].exit_code == 0
    assert world.locked() == {"easy": "1.0.1", "greeter": "2.0.0"}


def test_only_a_flag_turns_a_model_on(world):
    with model_server(calling("greet")) as server:
        names = {"CODEGENIE_MODEL": "openai:test", "OPENAI_BASE_URL": server.url}
        world.repo.commit({".env": "".join(f"{name}={value}\n" for name, value in names.items())})
        flags = ("--advisories", world.advisories, "--package=greeter")
        done = codegenie("fix", world.repo.path, *flags, env=names)
        world.repo.commit({"codegenie.toml": '[fix]\nmodel = "openai:test"\n'})
        with pytest.raises(CodegenieError, match="model"):
            world.fix()
    assert (done.returncode, server.requests) == (1, [])


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--model", "openai:a", "--cassette", "a"], "Pass one of them"),
        (["--record", "a"], "--record needs a live model"),
        (["--max-tokens", "0"], "at least 2000"),
    ],
)
def test_flags_that_make_no_sense_are_refused_at_once(tmp_path, flags, problem):
    done = codegenie("fix", tmp_path, "--advisories", tmp_path, *flags)
    assert (done.returncode, problem in done.stderr) == (2, True)
