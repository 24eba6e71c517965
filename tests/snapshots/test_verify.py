import json

from projects import BAD_LINE, OLD_LINE, SOURCE, TSCONFIG, typescript_project
from snapshot_support import WITH_SARIF, Cli

EVERY = (*WITH_SARIF, "terminal")
# Prints its own TAP, since what `node --test` prints depends on Node's version.
TEST = """\
const { double } = require("./index.js");
const cases = { doubles: double(2) === 4, "keeps zero": double(0) === 0 };
console.log("TAP version 13");
Object.entries(cases).forEach(([name, ok], n) => {
  console.log(`${ok ? "ok" : "not ok"} ${n + 1} - ${name}`);
  if (!ok) process.exitCode = 1;
});
console.log("1..2");
"""
SUITE = 'const { test } = require("node:test");\ntest("runs", () => {});\n'
FILES = {"index.js": "exports.double = (n) => n * 2;\n", "test.js": TEST}


def pin_verify(cli, *args, formats=WITH_SARIF):
    events = cli.folder / "events.jsonl"
    cli.pin_formats(formats[:1], "verify", *args, "--events", events)
    cli.pin("events", events.read_text())
    cli.pin_formats(formats[1:], "verify", *args)


def test_pass(world, cli):
    world.publish("leaf@1.0.0")
    world.advise("other")
    world.project({"leaf": "^1.0.0"}, FILES)
    world.repo.write({"index.js": "exports.double = (n) => n + n;\n"})
    pin_verify(cli, "--advisories", world.advisories, formats=EVERY)


def test_failing_test(world, cli):
    world.project({}, FILES)
    world.repo.write({"index.js": "exports.double = (n) => n * 3;\n"})
    pin_verify(cli)


def test_type_errors(isolated, repo, snapshot):
    """The real compiler, at an exact version, from the user's registry."""
    repo.commit(typescript_project() | {"src/old.ts": OLD_LINE})
    repo.write({"src/index.ts": SOURCE + BAD_LINE + "export const text: string = double(2);\n"})
    pin_verify(Cli(isolated, snapshot), "--set", "typecheck.timeout_s=300", formats=EVERY)


def test_integrity_and_lockfile_findings(world, cli):
    world.publish_all("leaf@1.0.0", "risky@1.0.0")
    world.advise("risky", "1.0.1")
    world.project({"leaf": "^1.0.0"}, FILES | {"test/a.test.js": SUITE})
    world.write({"leaf": "^1.0.0", "risky": "^1.0.0"}, FILES, scripts={"test": "true"})
    world.npm(world.repo.path, "install", "--package-lock-only")
    lockfile = json.loads((world.repo.path / "package-lock.json").read_text())
    del lockfile["packages"]["node_modules/risky"]["integrity"]
    world.repo.write(
        {"package-lock.json": lockfile, "test/a.test.js": SUITE.replace('test("', 'test.skip("')}
    )
    flags = ("--advisories", world.advisories, "--keep-going", "--waive", "test-skipped")
    pin_verify(cli, *flags, formats=EVERY)


def test_inconclusive(world, cli):
    world.project({}, FILES | {"tsconfig.json": TSCONFIG, "src/index.ts": SOURCE}, scripts={})
    world.repo.write({"src/index.ts": SOURCE.replace("n * 2", "n + n")})
    pin_verify(cli, formats=EVERY)
