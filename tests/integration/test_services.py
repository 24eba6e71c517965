"""Services beside the tests, with the real servers from conda-forge."""

import socket

import pytest

from codegenie import verify
from codegenie.exec import select_jail
from codegenie.ext import cache_key
from codegenie.gate.judge import GateOptions, run_context
from codegenie.git.repository import open_repository
from codegenie_node.runtime.services import launch
from codegenie_node.runtime.services.running import prepare_services
from projects import locked

ALL_FOUR = """
[tests]
setup = [
  "psql postgresql://app:anything@db/shop -c 'create table t as select 41 + 1'",
  "mysql -u app -ps3cret shop -e 'create table t as select 41 + 2'",
  "redis-cli -h cache -p 6400 -a s3cret set t 44",
]
[tests.services]
postgresql = { user = "app", databases = ["shop"], aliases = ["db"] }
mysql = { user = "app", password = "s3cret", databases = ["shop"] }
mongodb = { user = "app", password = "s3cret", databases = ["shop"] }
redis = { port = 6400, password = "s3cret", aliases = ["cache"] }
"""
QUERIES = """
const { it } = require("node:test"), { equal } = require("assert");
const OPTIONS = { useUnifiedTopology: true };
const ask = (command) => String(require("child_process").execSync(command)).trim();
it("postgresql", () => equal(ask("psql shop -Atc 'table t'"), "42"));
it("mysql", () => equal(ask("mysql -u root shop -Ne 'select * from t'"), "43"));
it("redis", () => equal(ask("redis-cli -p 6400 -a s3cret get t"), "44"));
it("mongodb", async () => {
  const client = await require("mongodb").connect("mongodb://app:s3cret@localhost/shop", OPTIONS);
  await client.db().collection("t").insertOne({}).finally(() => client.close());
});
"""
MANIFEST = {"name": "app", "scripts": {"test": "node --test"}}
PASSING = 'require("node:test").it("one", () => {});\n'


@pytest.fixture
def judge(repo):
    def run(settings, base, change, **options):
        files = {"package.json": MANIFEST, "codegenie.toml": settings, "a.test.js": PASSING}
        before, after = repo.commit(files | base), repo.commit(change or {"README.md": "Words.\n"})
        result = verify(repo.path, base=before, head=after, keep_going=True, **options)
        signal = next(each.signal for each in result.signals if each.kind == "tests")
        if signal.details.get("degraded_reason") == "no_tool":
            pytest.skip(signal.summary)
        return signal

    return run


@pytest.fixture
def _own_loopback():
    if not select_jail().has_loopback:
        pytest.skip("no jail with a loopback of its own runs here")


@pytest.mark.usefixtures("_own_loopback")
def test_the_tests_see_what_the_set_up_did_in_each_server(judge):
    manifest = MANIFEST | {"dependencies": {"mongodb": "3.7.4"}}
    signal = judge(ALL_FOUR, {"a.test.js": QUERIES, **locked({"package.json": manifest})}, {})
    assert (signal.status, signal.details.get("tests_passed")) == ("passed", 4), signal.remedy
    assert signal.details["tests_failed"] == 0


@pytest.mark.usefixtures("_own_loopback")
def test_each_run_starts_empty_so_a_migration_that_the_patch_breaks_fails_it(judge):
    settings = "tests.setup = ['sh migrate.sh']\n[tests.services.redis]"
    migration = '[ "$(redis-cli incr runs)" = {} ]'
    signal = judge(
        settings, {"migrate.sh": migration.format(1)}, {"migrate.sh": migration.format(2)}
    )
    assert signal.status == "failed"
    assert "`sh migrate.sh` exited with 1, unlike the base's" in signal.summary


@pytest.mark.usefixtures("_own_loopback")
def test_a_server_that_ends_early_is_no_old_failure(judge):
    stop = 'require("child_process").execSync("redis-cli shutdown; sleep 1");'
    signal = judge("[tests.services.redis]", {"a.test.js": stop + PASSING}, {})
    assert signal.status == "degraded"
    assert "ended while the tests ran" in signal.summary


@pytest.mark.usefixtures("_own_loopback")
def test_postgresql_starts_from_a_build_without_icu(judge):
    assert judge("tests.services.postgresql.version = '16'", {}, {}).status == "passed"


@pytest.mark.usefixtures("_own_loopback")
def test_a_server_that_was_prepared_ahead_is_not_initialised_again(judge, repo, monkeypatch):
    settings, made = "tests.services.postgresql.version = '16'", []
    judge(settings, {}, {})

    def finish(self, job, real=launch.Launch._finish):
        made.extend(word for word in job.argv if word.startswith("--pgdata"))
        real(self, job)

    monkeypatch.setattr(launch, "cache_key", lambda *parts: cache_key(str(repo.path), *parts))
    monkeypatch.setattr(launch.Launch, "_finish", finish)
    with (
        open_repository(repo.path) as repository,
        run_context(repository, repository.snapshot("HEAD"), GateOptions()) as context,
    ):
        prepare_services(context)
    assert len(made) == 1
    assert verify(repo.path, base="HEAD~1").passed
    assert len(made) == 1


def test_a_set_up_that_fails_on_both_sides_is_inconclusive_with_its_output(judge):
    signal = judge("tests.setup = ['echo no such $((6 * 7)); exit 1']", {}, {})
    assert (signal.status, signal.details["degraded_reason"]) == ("degraded", "base_fails_too")
    assert "no such 42" in signal.remedy


def test_a_jail_that_shares_this_machines_ports_keeps_the_tests_from_a_real_server(judge):
    with socket.create_server(("127.0.0.1", 0)) as real:
        port = real.getsockname()[1]
        signal = judge(f"tests.services.redis.port = {port}", {}, {}, jail="none")
    assert signal.details["degraded_reason"] == "no_service"
    assert f"could reach a real redis on port {port}" in signal.summary


@pytest.mark.usefixtures("_own_loopback")
@pytest.mark.parametrize(
    ("more", "status"), [("", "passed"), ('require("node:test").it("db", () => db);', "degraded")]
)
def test_without_an_inferred_service_only_a_green_suite_passes(
    judge, monkeypatch, tmp_path, more, status
):
    monkeypatch.setenv("CODEGENIE_CONDA_MIRROR", (tmp_path / "empty").as_uri())
    signal = judge("", {".travis.yml": "services: [redis-server]", "a.test.js": PASSING + more}, {})
    assert (signal.status, signal.confidence) == (status, "medium")
    assert "redis-server" in signal.summary


@pytest.mark.usefixtures("_own_loopback")
def test_an_unknown_service_is_named_with_the_known_ones(judge):
    signal = judge("[tests.services.postgres]", {}, {})
    assert "`postgres`, but there are only mongodb, mysql, postgresql, redis" in signal.summary
