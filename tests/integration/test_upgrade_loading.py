"""`upgrade` loads modules, tries their uses and reads manifests, where no test goes.

One project holds many modules, so that one gate run serves several tests.
"""

import json

import pytest

from model_servers import model_server, openai_completion
from projects import gate, locked, signal
from support import codegenie
from upgrades import new_world

OLD = """\
function Request() {}
Request.prototype.param = Request.prototype.get = String;
const app = () => ({ route(path, handler) {}, del: JSON.parse, limit() {} });
Object.assign(app, { Request, old: String, safe: String, save: String, LEGACY: true });
Object.assign(app, { bundled: String, queue: () => ({}) });
module.exports = Object.assign(app, { open: String, usage: String });
"""
NEW = """\
function Request() {}
Request.prototype.get = String;
const route = (path) => { if (path === "*") throw new TypeError("name the wildcard"); };
const safe = function () { throw new Error("safe is gone"); };
const open = (url) => { if (url) throw new TypeError(`Invalid url ${url}`); };
const usage = () => process.exit(1);
const limit = (path, number) => number.toFixed();
const save = async (path, done) => { if (done) throw new TypeError("await it"); };
module.exports = Object.assign(() => ({ route, limit }), { Request, fresh: String, safe, save });
Object.assign(module.exports, { open, usage, dials: true });
Object.defineProperty(Request.prototype, "query", { get: Object });
Object.defineProperty(module.exports, "bundled", { get() { throw new Error("sold apart"); } });
module.exports.queue = () => Object.defineProperty({}, "drain", { value: String });
"""
WEB = 'const web = require("web");\n'
MAIN = 'const main = async () => ["*"].map((path) => web().route(path));\n'
PASSING = {"test.js": "// It calls nothing.\n"}
BROKEN = {
    "star.js": f'{WEB}for (const path of ["/", "*"])\n  web().route(path);\n',
    "server.js": f'{WEB}if (require.main === module) ["*"].map((path) => web().route(path));\n',
    "worded.js": f'{WEB}for (const path of ["/go"])\n  web.open(path);\n',
    "quits.js": f"{WEB}{MAIN}main().catch(() => process.exit(1));\n",
    "logs.js": f"{WEB}{MAIN}main().catch((e) => {{ console.error(e); process.exitCode = 3; }});\n",
    "above.js": 'require("./star");\n',
    "factory.js": f'{WEB}exports.make = (auth) => web().route("*", auth, () => {{}});\n',
    "callback.js": f"{WEB}exports.run = (path) => web.save(path, () => {{}});\n",
    "subpath.js": 'exports.id = () => require("web/id")();\n',
    "named.mjs": 'import { old } from "modern";\nexport const run = () => old();\n',
    "member.js": f"{WEB}exports.run = (text) => web.old(text);\n",
    "stub.js": f"{WEB}exports.run = (text) => web.safe(text);\n",
    "getter.js": f"{WEB}exports.run = () => web.bundled();\n",
    "assigned.js": f"{WEB}exports.run = (work, done) => {{ web.queue(work).drain = done; }};\n",
    "query.js": f'{WEB}web().route("/", (req) => {{ req.query = {{}}; }});\n',
    "instance.js": f"{WEB}const app = web();\nexports.run = (path) => app.del(path, () => {{}});\n",
    "routes.js": f'{WEB}web().route("/", require("./handler"));\n',
    "handler.js": 'module.exports = (req) => req.param("id");\n',
    "handed.js": 'exports.run = (rows) => rows.map(require("single"));\n',
    "borrowed.js": 'exports.run = () => require("inner")();\n',
    "required.js": 'exports.run = () => require("turned");\n',
    "bin/tool": f"#!/usr/bin/env node\n{WEB}module.exports = () => web.old();\n",
}
HARMLESS = {
    "listens.js": f'{WEB}require("http").createServer().listen(8080);\nsetInterval(String, 9);\n',
    "hangs.mjs": 'import "web";\nawait new Promise(() => {});\n',
    "exits.js": f"{WEB}process.exit(0);\n",
    "helps.js": f"{WEB}for (const word of [1]) web.usage(word);\n",
    "keyed.js": f"{WEB}web.open(process.env.DATABASE_URL);\n",
    "dials.js": f"""{WEB}if (web.dials)
  require("net").connect(`${{__dirname}}/absent`).on("error", () => process.exit(1));
""",
    "usage.js": f"{WEB}process.exit(2);\n",
    "writes.js": f"""{WEB}const fs = require("fs");
fs.mkdirSync("logs");
fs.writeFileSync("logs/a", "a");
fs.unlinkSync("member.js");
if (fs.readFileSync("logs/a", "utf8") !== "a") throw new Error("not written");
""",
    "always.js": f'{WEB}throw new Error("as at the base");\n',
    "strict.js": f'{WEB}exports.make = (limit) => web().limit("/*", limit);\n',
    "adds.js": f'{WEB}web().route("/", (req) => {{ req.user = web.queue().label = 1; }});\n',
    "guarded.js": f"{WEB}exports.run = (text) => (web.fresh || web.old)(text);\n",
    "switched.js": f"{WEB}exports.run = (text) => web.LEGACY ? web.old(text) : text;\n",
}


def upgrade(world, *releases):
    flags = ("--package-lock-only", "--save-exact", "--legacy-peer-deps")
    world.npm(world.repo.path, "install", *flags, *releases)


def publish_web(world):
    world.publish("inner@1.0.0")
    files = {"id.js": "module.exports = String;\n"}
    world.publish("web@1.0.0", {"inner": "1.0.0"}, code=OLD, files=files)
    world.publish("web@2.0.0", code=NEW)


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path) as world:
        yield world


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    with new_world(tmp_path_factory.mktemp("loading")) as world:
        publish_web(world)
        world.publish_all("single@1.0.0", "turned@1.0.0", "host@1.0.0", "host@2.0.0", "late@1.0.0")
        world.publish("single@2.0.0", code="exports.single = String;\n")
        world.publish("turned@2.0.0", code="export default 1;\n", type="module")
        world.publish("modern@1.0.0", code="export const old = String;\n", type="module")
        world.publish("modern@2.0.0", code="export const fresh = String;\n", type="module")
        world.publish("late@2.0.0", engines={"node": ">=20"})
        world.publish("plugin@1.0.0", peerDependencies={"host": "^1.0.0"})
        names = ["web", "single", "turned", "modern", "late", "host"]
        files = {**PASSING, **BROKEN, **HARMLESS, ".npmrc": "legacy-peer-deps=true\n"}
        wanted = dict.fromkeys([*names, "plugin"], "1.0.0")
        scripts = {"start": "node server", "test": "node test.js"}
        world.project(wanted, files, engines={"node": ">=18"}, scripts=scripts)
        upgrade(world, *(f"{name}@2" for name in names))
        yield signal(gate(world.repo, only=["upgrade"]), "upgrade")


@pytest.mark.parametrize(
    ("path", "line", "rule", "package", "words"),
    [
        ("star.js", 3, "load-fails", "web", "at the head it throws TypeError: name the wildcard"),
        ("server.js", 2, "load-fails", "web", "name the wildcard"),
        ("worded.js", 3, "load-fails", "web", "it throws TypeError: Invalid url /go"),
        ("quits.js", 3, "load-fails", "web", "loads at the base, and at the head it exits with 1"),
        ("logs.js", 2, "load-fails", "web", "exits with 3, after TypeError: name the wildcard"),
        ("factory.js", 2, "call-throws", "web", "`web().route()` works at the base"),
        ("callback.js", 2, "call-throws", "web", "TypeError: await it"),
        ("subpath.js", 1, "export-missing", "web", "`web/id` loads at the base"),
        ("named.mjs", 1, "load-fails", "modern", "does not provide an export named 'old'"),
        ("member.js", 2, "export-missing", "web", "`web.old` exists at the base, and not at"),
        ("stub.js", 2, "export-missing", "web", "safe is gone"),
        ("getter.js", 2, "export-missing", "web", "sold apart"),
        ("assigned.js", 2, "export-missing", "web", "`web.queue().drain` can be assigned at the"),
        ("query.js", 2, "export-missing", "web", "`req.query` can be assigned at the base"),
        ("instance.js", 3, "export-missing", "web", "`web().del` exists"),
        ("handler.js", 1, "export-missing", "web", "`req.param` exists"),
        ("handed.js", 1, "export-missing", "single", "`single` is a function at the base"),
        ("required.js", 1, "require-esm", "turned", "ERR_REQUIRE_ESM on Node 18"),
        ("bin/tool", 3, "export-missing", "web", "`web.old` exists"),
    ],
)
def test_a_break_is_told_once_with_its_place_and_versions(judged, path, line, rule, package, words):
    (finding,) = (finding for finding in judged.findings if finding.path == path)
    assert (finding.rule, finding.line) == (rule, line)
    assert finding.message.startswith(f"{package} 1.0.0 → 2.0.0: ")
    assert words in finding.message


def test_engines_peers_and_a_package_that_left_are_found(judged):
    said = {finding.rule: (finding.path, finding.message) for finding in judged.findings}
    assert said["package-left"][0] == "borrowed.js"
    assert said["package-left"][1].startswith("inner 1.0.0 → none: no manifest declares it")
    assert said["engines-unmet"][0] == said["peer-unmet"][0] == "package.json"
    assert said["engines-unmet"][1].startswith("late 1.0.0 → 2.0.0: it needs Node >=20")
    assert "2.0.0: plugin 1.0.0 needs the peer host ^1.0.0" in said["peer-unmet"][1]


def test_modules_that_listen_hang_exit_or_write_raise_no_alarm(judged):
    paths = {finding.path for finding in judged.findings}
    assert paths == {*BROKEN, "package.json"} - {"above.js", "routes.js"}
    notes = [note["reason"] for note in judged.details["not_checked"]]
    unloaded = [note.partition(":")[0] for note in notes if "not loaded" in note]
    assert unloaded == [
        "2 modules not loaded (dials.js, helps.js)",
        "2 modules not loaded (always.js, usage.js)",
    ]


def test_built_typescript_is_loaded_and_its_finding_can_be_waived(world):
    """The build is a copy that drops the first line, as a compiler drops a type."""
    publish_web(world)
    source = f'type Path = string;\n{WEB}for (const path of ["*"])\n  web().route(path);\n'
    build = "mkdir dist && tail -n +2 src/app.ts > dist/app.js"
    files = {**PASSING, "src/app.ts": source, ".gitignore": "node_modules\ndist\n"}
    world.project({"web": "1.0.0"}, files, scripts={"build": build, "test": "node test.js"})
    upgrade(world, "web@2")
    found = signal(gate(world.repo, only=["upgrade"], waive=["load-fails"]), "upgrade")
    assert [(f.path, f.line, f.waived) for f in found.findings] == [("src/app.ts", 4, True)]
    assert found.passed


def test_fix_takes_a_version_that_has_what_the_project_uses_or_none(world):
    world.publish("web@1.0.0", code=OLD)
    world.publish("single@1.0.0")
    files = {name: BROKEN[name] for name in ("member.js", "handed.js")}
    world.project({"web": "^1.0.0", "single": "^1.0.0"}, PASSING | files)
    world.publish("web@1.0.1", code=NEW)
    world.publish("web@1.0.2", code=OLD)
    world.publish("single@2.0.0", code="exports.single = String;\n")
    world.advise("web", "1.0.1")
    world.advise("single", "2.0.0")
    done = codegenie("fix", world.repo.path, "--advisories", world.advisories, "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, world.locked()) == (1, {"web": "1.0.2", "single": "1.0.0"})
    assert [upgrade["evidence"] for upgrade in report["upgrades"]] == ["unexercised"]
    (left,) = report["remaining"]
    assert "export-missing at handed.js:1: single 1.0.0 → 2.0.0" in left["message"]


def test_a_finding_goes_to_the_model_whose_repair_must_clear_it(world, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    publish_web(world)
    world.project({"web": "^1.0.0"}, {**PASSING, "member.js": BROKEN["member.js"]})
    world.advise("web", "2.0.0")
    edits = ({"path": "member.js", "search": ".old", "replace": to} for to in (".made", ".fresh"))
    answers = (openai_completion(json.dumps({"summary": "a", "edits": [e]})) for e in edits)
    with model_server(*answers) as server:
        result = world.fix(model="openai:test", base_url=server.url)
    first, second = (request["body"]["messages"][-1]["content"] for request in server.requests)
    assert "member.js:2 export-missing: web 1.0.0 → 2.0.0: `web.old` exists" in first
    assert "the base calls `web.old()`, and the head has `web.made()`, which is not" in second
    assert [attempt.outcome for attempt in result.repairs[0].attempts] == ["gate_failed", "passed"]


def test_a_base_that_cannot_be_installed_lowers_the_confidence(repo):
    def pinned(version, **scripts):
        manifest = {"dependencies": {"ms": version}, "scripts": {"test": "node test.js", **scripts}}
        return locked({"package.json": manifest})

    files = {"index.js": 'exports.day = () => require("ms")("1d");\n'}
    files["test.js"] = 'require("./index.js").day();\n'
    repo.commit(files | pinned("2.1.2", postinstall="exit 1"))
    upgrade = signal(gate(repo.write(pinned("2.1.3"))), "upgrade")
    assert (upgrade.status, upgrade.confidence) == ("passed", "medium")
    assert "not compared" in upgrade.caveat
