"""A few light cases. `codegenie bench benchmarks/replay` runs them all."""

import json
import shutil

import pytest

from codegenie.bench.case import load_cases
from codegenie.llm.cassette import Replay
from model_servers import model_server, openai_completion, openai_error
from support import ROOT, codegenie

CASES = ROOT / "benchmarks/replay"


@pytest.fixture
def case(tmp_path):
    """Plain JavaScript, whose cassette has three edits that are refused."""
    return shutil.copytree(CASES / "outside-the-source", tmp_path / "cases/one")


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def live(case, answer, *flags):
    with model_server(answer) as server:
        model = ("--model", "openai:test", "--base-url", server.url)
        return codegenie("bench", case, *model, *flags, env={"OPENAI_API_KEY": ""}), server.requests


def test_every_shipped_case_loads_and_credits_its_cassette():
    cases = load_cases(CASES)
    assert len(cases) >= 12
    for case in cases:
        replay = Replay(case.folder / "cassette.yaml")
        assert (replay.origin, len(replay.unplayed)) == ("model-written", len(case.expect.attempts))
        for part in ("project", "upgrade"):
            assert b'"resolved"' not in case.files(part)["package-lock.json"]


def test_a_rejection_for_another_reason_than_the_expected_one_fails_the_bench(case):
    change(shutil.copytree(case, case.with_name("two")) / "case.toml", "edit_refused", "malformed")
    done = codegenie("bench", case.parent, "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["rejected"], report["attempts"]) == (1, 2, 6)
    assert [one["as_expected"] for one in report["cases"]] == [True, False]


def test_a_live_patch_that_only_the_held_back_tests_catch_is_wrong(case, tmp_path):
    change(case / "case.toml", "[expect]", 'changelog = "Planted words"\n[expect]')
    search = "marked(comment, { breaks: true })"
    edit = {"path": "src/index.js", "search": search, "replace": "marked.parse(comment)"}
    answer = openai_completion(json.dumps({"summary": "", "edits": [edit]}))
    done, (request,) = live(case, answer, "--record", tmp_path / "recorded")
    assert done.returncode == 1
    assert "0 repaired, 0 rejected, 1 wrong. 1 attempt, 11 tokens in, 5 out." in done.stdout
    sent = json.dumps(request["body"])
    assert "Planted words" in sent
    assert "keeps a line break" not in sent
    assert len(Replay(tmp_path / "recorded/one.yaml").unplayed) == 1


def test_a_pass_over_a_project_that_was_already_broken_is_inconclusive(tmp_path):
    case = shutil.copytree(CASES / "behaves-wrongly", tmp_path / "case")
    change(case / "project/tsconfig.json", '"esModuleInterop": true,', "")
    done = codegenie("bench", case, "--set", "typecheck.timeout_s=300")
    assert done.returncode == 1
    assert "The project must pass the gate, but tests" in done.stdout


def test_a_live_model_is_not_asked_about_a_project_that_cannot_pass(case):
    change(case / "project/package.json", '"test":', '"other":')
    done, requests = live(case, openai_completion("{}"))
    assert (done.returncode, requests) == (3, [])
    assert "The project must pass the gate" in done.stdout


def test_a_model_that_never_answers_is_an_error_and_not_a_score(case):
    done, _ = live(case, (401, openai_error("bad key")))
    assert (done.returncode, done.stdout) == (2, "")
    assert "bad key" in done.stderr


@pytest.mark.parametrize(
    ("file", "old", "new", "problem"),
    [
        ("case.toml", "schema_version = 1", "schema_version = 2", "schema_version is 2"),
        ("case.toml", "attempts =", "# attempts =", "A rejection needs `attempts`"),
        ("case.toml", "[upgrade]", "[upgrade", "is not a case"),
        ("cassette.yaml", "calls:", "cals:", "is not a cassette"),
    ],
)
def test_a_faulty_case_is_refused_before_any_gate_runs(case, file, old, new, problem):
    change(case / file, old, new)
    done = codegenie("bench", case.parent)
    assert (done.returncode, done.stderr.startswith("error: ")) == (2, True)
    assert problem in done.stderr
