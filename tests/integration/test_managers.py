"""The same scenarios under each package manager, on lockfiles that the real one wrote.

`make test` runs a part of the table. `make test-all` runs it whole, and so does
`scripts/support_table.py`, which puts the result into the manual.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from filelock import FileLock

from codegenie import scan
from codegenie_bun.release import PINNED as BUN
from codegenie_pnpm.version import PINNED as PNPM
from codegenie_yarn.release import CLASSIC, NEWEST
from model_servers import model_server, openai_completion
from support import codegenie
from upgrades import WORKS, new_world, recipes


class Manager(NamedTuple):
    name: str
    version: str
    lockfile: str
    package: str = ""
    linker: str = "node-modules"
    needs_new_node: bool = False

    @property
    def label(self):
        return f"{self.name}-{self.version}{'-pnp' if self.linker == 'pnp' else ''}"


MANAGERS = {
    "npm10": Manager("npm", "10.9.11", "package-lock.json"),
    "npm11": Manager("npm", "11.21.3", "package-lock.json"),
    "npm12": Manager("npm", "12.2.3", "package-lock.json", needs_new_node=True),
    "pnpm9": Manager("pnpm", PNPM[9], "pnpm-lock.yaml"),
    "pnpm10": Manager("pnpm", PNPM[10], "pnpm-lock.yaml"),
    "pnpm11": Manager("pnpm", PNPM[11], "pnpm-lock.yaml", needs_new_node=True),
    "yarn1": Manager("yarn", CLASSIC, "yarn.lock"),
    "yarn4": Manager("yarn", NEWEST, "yarn.lock", "@yarnpkg/cli-dist"),
    "pnp": Manager("yarn", NEWEST, "yarn.lock", "@yarnpkg/cli-dist", linker="pnp"),
    "bun": Manager("bun", BUN[-1], "bun.lock"),
}
LEAVES = ("near", "stuck", "deep", "direct", "still", "dropped")
VULNERABLE = dict(zip(LEAVES, ("lockfile", "override", "parent", "direct"), strict=False))
"""Each with the recipe that fixes it."""
CALL = 'require("@acme/greeter").greet()'


def under(*usual):
    """Every manager, of which only the `usual` ones run unless all are asked for."""
    rest = pytest.mark.skipif(not os.environ.get("ALL_TESTS"), reason="`make test-all` runs it")
    cases = [
        pytest.param(manager, id=manager.label, marks=() if key in usual else rest)
        for key, manager in MANAGERS.items()
    ]
    return pytest.mark.parametrize("manager", cases)


def program_of(manager):
    """The manager as its users install it, once for all tests."""
    folder = Path(os.environ["TEST_LOCKFILES"]) / f"{manager.name}-{manager.version}"
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / "node_modules/.bin" / manager.name
    with FileLock(folder / "lock"):
        if not program.exists():
            package = f"{manager.package or manager.name}@{manager.version}"
            # Bun's own script puts its binary in place.
            scripts = "--no-ignore-scripts" if manager.name == "bun" else "--ignore-scripts"
            argv = ["npm", "install", scripts, "--prefer-offline", "--prefix", folder, package]
            subprocess.run(argv, check=True, capture_output=True)
    return program


@pytest.fixture(name="empty_world")
def empty_world_fixture(manager, tmp_path, monkeypatch):
    """A registry for @acme, and an `install` that runs the manager against it."""
    program = program_of(manager)
    if manager.needs_new_node:
        if not (node := os.environ.get("CODEGENIE_TEST_NODE")):
            pytest.skip("it needs a newer Node, which `scripts/setup test` installs")
        monkeypatch.setenv("PATH", node, prepend=os.pathsep)
    with new_world(tmp_path, "@acme") as world:
        scopes = {"acme": {"npmRegistryServer": world.url}}
        berry = {"npmScopes": scopes, "unsafeHttpWhitelist": ["127.0.0.1"]}
        (tmp_path / ".yarnrc.yml").write_text(json.dumps(berry))

        def install(folder):
            env = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "CI"))}
            env |= {"HOME": str(tmp_path), "YARN_ENABLE_IMMUTABLE_INSTALLS": "false"}
            argv = [program, "install"]
            done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

        world.install = install
        yield world


@pytest.fixture
def world(manager, empty_world):
    """A committed project with four vulnerable packages, and one that breaks when it is fixed."""
    world = empty_world
    _publish_old(world)
    wanted = {f"@acme/{name}": "^1.0.0" for name in ("user", "top", "still", "greeter")}
    files = {
        ".gitignore": "node_modules\n.yarn\n.pnp.*\n",
        "use.js": f"{CALL};\n",
        "test.js": f"{WORKS}module.exports();\nrequire('./use.js');\n",
    }
    if manager.package:
        files[".yarnrc.yml"] = f"nodeLinker: {manager.linker}\n"
    declared = f"{manager.name}@{manager.version}"
    world.write(wanted | {"@acme/direct": "~1.0.0"}, files, packageManager=declared)
    world.install(world.repo.path)
    world.repo.commit()
    shutil.rmtree(world.repo.path / "node_modules", ignore_errors=True)
    _publish_new(world)
    return world


def _publish_old(world):
    world.publish_all(*(f"@acme/{leaf}@1.0.0" for leaf in LEAVES))
    world.publish("@acme/user@1.0.0", {"@acme/near": "^1.0.0", "@acme/stuck": "1.0.0"})
    world.publish("@acme/top@1.0.0", {"@acme/deep": "1.0.0", "@acme/dropped": "1.0.0"})
    _publish_greeter(world, "1.0.0", "greet")


def _publish_new(world):
    world.publish("@acme/top@1.1.0", {"@acme/deep": "^1.1.0", "@acme/still": "^1.0.0"})
    for leaf in LEAVES:
        world.publish(f"@acme/{leaf}@1.1.0")
        world.publish(f"@acme/{leaf}@1.2.0", age_days=50)
    _publish_greeter(world, "2.0.0", "wave")
    for leaf in VULNERABLE:
        world.advise(f"@acme/{leaf}", "1.1.0")
    world.advise("@acme/greeter", "2.0.0")


def _publish_greeter(world, version, function):
    world.publish(
        f"@acme/greeter@{version}",
        code=f"module.exports = () => {{}};\nmodule.exports.{function} = () => {{}};\n",
        files={"index.d.ts": f"export declare function {function}(): void;\n"},
    )


def verify(world, changes):
    world.repo.write(changes)
    done = codegenie("verify", world.repo.path, "--format=json")
    assert done.stdout, done.stderr
    return done.returncode, {s["kind"]: s for s in json.loads(done.stdout)["signals"]}


@under("bun")
def test_scan(world, manager):
    result = scan(world.repo.path, advisories=world.advisories)
    found = {finding.package: finding for finding in result.findings}
    assert found.keys() == {f"@acme/{name}" for name in (*VULNERABLE, "greeter")}
    assert found["@acme/deep"].via == ("@acme/top@1.0.0",)
    lines = (world.repo.path / manager.lockfile).read_text().split("\n")
    assert all(name in lines[finding.line - 1] for name, finding in found.items())
    assert (result.scanned, result.lockfiles) == (9, (manager.lockfile,))
    assert (result.unscanned, result.unchecked, result.notes) == ((), (), ())


@under("npm12", "pnpm11")
def test_harmless_patch(world, manager):
    code, signals = verify(world, {"use.js": f"// Say hello.\n{CALL};\n"})
    assert (code, signals["tests"]["status"]) == (0, "passed"), signals
    assert f"{manager.name} {manager.version}" in signals["install"]["summary"]


@under("bun")
def test_bad_patch(world, manager):
    code, signals = verify(world, {"use.js": f"{CALL.replace('greet(', 'missing(')};\n"})
    assert (code, signals["tests"]["status"]) == (1, "failed"), signals
    assert "missing is not a function" in json.dumps(signals["tests"])


@under("bun")
def test_tampered_lockfile(world, manager):
    text = (world.repo.path / manager.lockfile).read_text()
    # One character of the first hash, in npm's form or in Berry's.
    start = re.search(r"sha512-|checksum: \w+/", text).end()
    tampered = text[:start] + ("a" if text[start] != "a" else "b") + text[start + 1 :]
    code, signals = verify(world, {manager.lockfile: tampered})
    rules = [finding["rule"] for finding in signals["lockfile_policy"]["findings"]]
    assert (code, rules) == (1, ["lockfile-hash-changed"]), signals


@under("pnpm10", "yarn1", "yarn4", "bun")
def test_fix(world, manager):
    """Each recipe gives a lockfile that the manager then leaves alone."""
    result = world.fix(packages=[f"@acme/{leaf}" for leaf in VULNERABLE])
    assert (result.remaining, result.exit_code) == ((), 0)
    assert recipes(result) == {f"@acme/{leaf}": recipe for leaf, recipe in VULNERABLE.items()}
    text = world.read(manager.lockfile).decode()
    assert "1.2.0" not in text
    assert "dropped" not in text
    assert not re.search(r"still(@npm:|@|-)1\.1\.0", text)
    clone = world.clone()
    world.install(clone)
    assert (clone / manager.lockfile).read_text() == text


@under()
def test_repair(world, manager, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    edit = {"path": "use.js", "search": ".greet()", "replace": ".wave()"}
    reply = openai_completion(json.dumps({"summary": "It has a new name.", "edits": [edit]}))
    with model_server(reply) as server:
        result = world.fix(model="openai:test", base_url=server.url, packages=["@acme/greeter"])
    assert [attempt.outcome for attempt in result.repairs[0].attempts] == ["passed"]
    assert (result.exit_code, world.json("package.json")["dependencies"]["@acme/greeter"]) == (
        0,
        "^2.0.0",
    )
    prompt = server.requests[0]["body"]["messages"][-1]["content"]
    assert "+export declare function wave()" in prompt
    assert "use.js:1" in prompt


@under()
def test_uses(world, manager):
    files = {"app.ts": "import {hello} from './barrel'\nhello()\n"}
    world.repo.write(files | {"barrel.ts": "export {greet as hello} from '@acme/greeter'\n"})
    done = codegenie("uses", "@acme/greeter", world.repo.path, "--format=json")
    report = json.loads(done.stdout)
    assert report["method"] == "scip", report
    places = {(use["path"], use["line"]) for use in report["uses"] if use["symbol"] == "greet"}
    assert places >= {("app.ts", 2), ("barrel.ts", 1), ("use.js", 1)}
