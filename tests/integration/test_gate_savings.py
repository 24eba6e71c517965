"""What the gate leaves out, remembers or does side by side, and that no verdict shows it."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from codegenie.exec.jail import WatchedJail
from codegenie.gate.judge import GateOptions, judge
from codegenie.gate.narrow import is_cleared
from codegenie.git import open_repository
from codegenie_node.runtime import side
from codegenie_node.runtime.ahead import Ahead, running_ahead
from projects import (
    BAD_LINE,
    OLD_LINE,
    SOURCE,
    TYPECHECK,
    gate,
    javascript_project,
    locked,
    places,
    signal,
    typecheck,
    typescript_project,
)

HEADERS = {"node": 'const { it } = require("node:test");', "vitest": 'import { it } from "vitest";'}
RUNNERS = {
    "node": ("node --test", {}),
    "jest": ("jest", {"jest": "29.7.0"}),
    "mocha": ("mocha", {"mocha": "8.4.0"}),
    "vitest": ("vitest run", {"vitest": "2.1.9"}),
}
FAIL = 'throw new Error("boom")'


def suite(body="", runner="node"):
    return f'{HEADERS.get(runner, "")}\nit("works", () => {{ {body} }});\n'


def steps(result):
    return {log.stem for log in result.logs.glob("*.log")} - {"download"}


@contextmanager
def gates(repo, files):
    """Judges changes to one base, as one run of `fix` does."""
    commit = repo.commit(files)
    with open_repository(repo.path) as repository:
        base = repository.snapshot(commit)

        def run(changes, **options):
            edits = {path: text.encode() for path, text in changes.items()}
            head = base.edited(edits, "patch") if edits else base
            return judge(repository, base, head, GateOptions(**options))

        yield run


@pytest.mark.parametrize("runner", RUNNERS, ids=lambda runner: f"narrow-{runner}")
def test_a_narrow_run_has_only_the_failed_files_and_never_passes(repo, runner):
    script, tools = RUNNERS[runner]
    manifest = {"name": "app", "scripts": {"test": script}, "devDependencies": tools}
    files = {
        "test/a.test.js": suite("", runner),
        "test/b.test.js": suite('console.log("the other" + " file")', runner),
    }
    broken = {"test/a.test.js": suite(FAIL, runner)}
    with gates(repo, locked({"package.json": manifest}) | files) as run:
        whole = run(broken, only=["tests"])
        mended, again = run({"a.md": "Words."}, narrow_to=whole), run(broken, narrow_to=whole)
    assert "the other file" in (whole.logs / "head-tests.log").read_text()
    assert (again.verdict, is_cleared(again)) == ("fail", False)
    assert signal(again, "tests").findings == signal(whole, "tests").findings
    assert (mended.verdict, is_cleared(mended)) == ("inconclusive", True)
    for result in (again, mended):
        assert steps(result) - {"head-install"} == {"head-tests"}
        assert "the other file" not in (result.logs / "head-tests.log").read_text()
        assert not {"integrity", TYPECHECK, "upgrade"} & {one.kind for one in result.signals}


def test_the_base_shows_once_that_the_failed_files_pass_alone(repo):
    broken = {"index.js": FAIL}
    with gates(repo, javascript_project()) as run:
        whole = run(broken, only=["tests"])
        first, second = (run(broken, narrow_to=whole) for _ in range(2))
    assert (first.verdict, steps(first)) == ("fail", {"head-tests", "base-tests"})
    assert (second.verdict, steps(second)) == ("fail", {"head-tests"})


def test_a_narrow_run_blames_no_test_that_only_misses_another_file(repo):
    """Not even one that then fails just as it does with the patch at fault."""
    status = '!require("fs").existsSync("ready") ? 404 : require("../index.js").bad ? 500 : 0'
    check = f"const status = {status}; if (status) throw new Error(`got ${{status}}`)"
    files = {
        "test/a.test.js": suite('require("fs").writeFileSync("ready", "")'),
        "test/b.test.js": suite(check),
    }
    project = javascript_project(test="node --test --test-concurrency=1")
    del project["test/index.test.js"]
    with gates(repo, project | files) as run:
        whole = run({"index.js": "exports.bad = true;"}, only=["tests"])
        mended = run({"a.md": "Words."}, narrow_to=whole)
    assert [finding.path for finding in signal(whole, "tests").findings] == ["test/b.test.js"]
    assert "got 404" in (mended.logs / "head-tests.log").read_text()
    assert is_cleared(mended)


def test_one_command_runs_the_bases_tests_once_until_a_failure_proves_unsteady(repo):
    old = {"test/old.test.js": suite('if (!require("../index.js").ok) throw new Error("old")')}
    with gates(repo, javascript_project() | old) as run:
        assert steps(run({})) == {"head-tests"}
        harmless = run({"a.md": "Words."})
        assert (harmless.verdict, steps(harmless)) == ("pass", {"head-tests"})
        other = run({"a.md": "Words."}, settings=["tests.env.A=1"])
        assert "base-tests" in steps(other)
        run({"index.js": "exports.ok = exports.double = (n) => n * 2;"})
        assert "base-tests" in steps(run({"a.md": "Words."}))
    assert "base-tests" in steps(gate(repo.write({"a.md": "Words."})))


def test_what_the_bases_tests_write_is_no_tampering_in_a_later_run(repo):
    writes = {"test/a.test.js": suite('require("fs").writeFileSync("jest.config.js", "")')}
    with gates(repo, javascript_project() | writes) as run:
        assert [run(changes).verdict for changes in ({}, {"a.md": "Words."})] == ["pass", "pass"]


def test_one_command_builds_the_base_once(repo):
    with gates(repo, javascript_project(build="node index.js")) as run:
        run({}, only=["build"])
        result = run({"index.js": FAIL}, only=["build"])
    assert (signal(result, "build").status, steps(result)) == ("failed", {"head-build"})


def test_a_passed_heads_tests_show_that_none_is_lost_and_nothing_more(repo):
    repo.commit(javascript_project())
    repo.write({"test/new.test.js": suite()})
    assert gate(repo).passed
    repo.commit()
    result = gate(repo.write(javascript_project(other="true")))
    assert (result.verdict, steps(result)) == ("pass", {"head-tests"})
    fewer = javascript_project(test="node --test test/index.test.js")
    result = gate(repo.write(fewer), only=["tests"])
    assert [finding.rule for finding in signal(result, "tests").findings] == ["test-not-run"]
    assert "base-tests" in steps(result)


def test_a_passed_heads_type_errors_are_the_next_baseline(repo):
    repo.commit(typescript_project() | {"src/old.ts": OLD_LINE, "a.json": "1"})
    assert typecheck(repo.write({"a.json": "2"})).passed
    repo.commit()
    result = gate(repo.write({"src/new.ts": BAD_LINE}), only=[TYPECHECK])
    assert places(signal(result, TYPECHECK)) == [("TS2339", "src/new.ts", 1)]
    assert steps(result) == {"head-typecheck"}
    assert "base-typecheck" in steps(gate(repo, "typecheck.env.A=1", only=[TYPECHECK]))


@pytest.fixture
def ahead(monkeypatch):
    """Two cores, and a second install that ends before the type check. Lists the builds' places."""
    built = []
    start, build = side.Side.build_ahead, side.build

    def start_and_install(self):
        start(self)
        if self._ahead is None:
            pytest.skip("this machine has no overlays")
        assert self._ahead_is_installed.wait(60)

    def note(installed):
        built.append(installed.sandbox.checkout.root.parent.name == "2")
        return build(installed)

    monkeypatch.setenv("CODEGENIE_CORES", "3")
    monkeypatch.setattr(side.Side, "build_ahead", start_and_install)
    monkeypatch.setattr(side, "build", note)
    return built


def test_a_build_beside_the_type_check_gives_the_same_report(repo, ahead, monkeypatch):
    # The type check must not see what the build writes, and the tests must.
    build = (
        "mkdir dist && echo 'exports.double = (n) => n * 2' > dist/index.js && echo ? > src/b.ts"
    )
    repo.commit(typescript_project(scripts={"build": build}))
    repo.write({"src/a.ts": SOURCE})
    beside = gate(repo)
    monkeypatch.setenv("CODEGENIE_CORES", "1")
    alone = gate(repo)
    assert (beside.verdict, ahead) == ("pass", [True, False])
    assert "head-build" in steps(beside)
    assert [(s.kind, s.signal.status, s.signal.summary) for s in beside.signals] == [
        (s.kind, s.signal.status, s.signal.summary) for s in alone.signals
    ]


@pytest.mark.parametrize("ending", ["a type error", "Ctrl-C"])
def test_a_build_ends_with_the_type_check_beside_it(repo, ahead, monkeypatch, ending):
    started = []

    def progress(step):
        if ending == "Ctrl-C" and step.startswith("Type-checking"):
            raise KeyboardInterrupt

    def start(self, *args, real=Ahead.__init__):
        started.append(self)
        real(self, *args)

    monkeypatch.setattr(Ahead, "__init__", start)
    repo.commit(typescript_project(scripts={"build": "sleep 800"}))
    repo.write({"src/a.ts": BAD_LINE})
    if ending == "Ctrl-C":
        with pytest.raises(KeyboardInterrupt):
            gate(repo, progress=progress)
    else:
        result = gate(repo)
        assert [one.signal.status for one in result.signals[-4:]] == ["failed"] + ["skipped"] * 3
        assert not {"head-build", "head-tests"} & steps(result)
    assert [one.is_running for one in started] == [False]


@pytest.mark.parametrize("step", ["base-install", "head-typecheck", "head-build"])
def test_a_timeout_in_a_crowd_is_not_the_verdict(repo, ahead, monkeypatch, step):
    """The job gets no time for as long as the build runs beside the type check."""
    contexts, starved = [], []

    def start(self, context, work, real=Ahead.__init__):
        contexts.append(context)
        real(self, context, work)

    def run(self, job, real=WatchedJail.run):
        if job.log and job.log.stem == step and contexts and running_ahead(contexts[0]):
            starved.append(job)
            job = replace(job, timeout_s=0.001)
        return real(self, job)

    monkeypatch.setattr(Ahead, "__init__", start)
    monkeypatch.setattr(WatchedJail, "run", run)
    scripts = {"build": 'case "$PWD" in */2/head) sleep 800 ;; esac', "postinstall": "true"}
    repo.commit(typescript_project(scripts=scripts) | {"src/old.ts": OLD_LINE + f"// {repo.path}"})
    result = gate(repo.write({"src/a.ts": SOURCE}), "tests.enabled=false")
    assert (result.verdict, len(starved), ahead) == ("pass", 1, [True, False])


def test_on_two_cores_no_second_sandbox_repeats_the_install_scripts(repo, ahead, monkeypatch):
    monkeypatch.setenv("CODEGENIE_CORES", "2")
    repo.commit(typescript_project(scripts={"build": "true", "postinstall": "true"}))
    result = gate(repo.write({"src/a.ts": SOURCE}), "tests.enabled=false")
    assert (result.verdict, ahead) == ("pass", [False])
