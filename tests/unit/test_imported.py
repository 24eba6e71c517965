"""Whether the project's code imports a vulnerable release: yes, no, or not known."""

import pytest

from codegenie import scan
from codegenie_node.source import imported
from npm_files import project, release
from osv import record, write_zip

FILES = project(
    {"leaf": "^2", "web": "^1", "nick": "npm:real@^1"},
    {
        "leaf": release("leaf", "2.0.0"),
        "web": release("web", "1.0.0", dependencies={"leaf": "^1", "deep": "^1"}),
        "web/node_modules/leaf": release("leaf", "1.0.0"),
        "deep": release("deep", "1.0.0"),
        "nick": release("real", "1.0.0", name="real"),
    },
)
NONE = {"leaf@2.0.0": False, "leaf@1.0.0": False, "deep@1.0.0": False, "real@1.0.0": False}
LEAF, UNKNOWN = {"leaf@2.0.0": True}, dict.fromkeys(NONE)


@pytest.fixture
def answers(repo, tmp_path):
    data = write_zip(tmp_path / "all.zip", *(record(n, n) for n in ("leaf", "deep", "real")))

    def run(files):
        findings = scan(repo.write(FILES | files).path, advisories=data).findings
        return {f"{one.package}@{one.version}": one.imported for one in findings}

    return run


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.ts": "\ufeffimport {\r\n\ta } from\t'leaf/fp';"}, LEAF),
        ({"a.mjs": "await import(/* chunk */ `leaf`);"}, LEAF),
        ({"a.vue": '<template>x</template><script>import a from "leaf"</script>'}, LEAF),
        ({"bin/www": "#!/usr/bin/env node\nrequire('leaf');"}, LEAF),
        ({"a.js": "export * from 'nick';"}, {"real@1.0.0": True}),
        ({"a.js": "require('deep');"}, {"deep@1.0.0": True}),
        ({"a.js": "require('leafy'); require('./leaf'); require(path.join(a, b));"}, {}),
        ({"a.js": "// require('deep')\nconst s = \"import 'deep'\";"}, {}),
        ({"a.ts": "import type { A } from 'deep';"}, {}),
        ({"a.js": "", ".gitignore": "dist", "dist/a.js": "require('leaf')"}, {}),
        ({"a.js": "app.set('view engine', 'leaf');"}, {"leaf@2.0.0": None}),
        ({"a.js": "require(`plugin-${name}`);"}, {"leaf@2.0.0": None, "real@1.0.0": None}),
        ({"a.js": "require('leaf')", "big.js": " " * 600_000}, UNKNOWN | LEAF),
        ({"a.js": "", "b.coffee": "require 'deep'"}, UNKNOWN),
        ({}, UNKNOWN),
    ],
)
def test_what_the_code_shows(answers, files, expected):
    assert answers(files) == NONE | expected


def test_past_the_limit_the_main_code_is_read_and_the_rest_is_unknown(answers, monkeypatch):
    monkeypatch.setattr(imported, "MAX_FILES", 1)
    files = {"a.test.js": "require('deep')", "src/z.js": "require('leaf')"}
    assert answers(files) == UNKNOWN | LEAF


def test_each_workspace_imports_its_own_version(answers):
    files = project({"leaf": "^2"}, {"leaf": release("leaf", "2.0.0")}, workspaces=["old"])
    manifest = {"name": "old", "dependencies": {"leaf": "^1"}}
    files["package-lock.json"]["packages"] |= {
        "old": manifest,
        "node_modules/old": {"resolved": "old", "link": True},
        "old/node_modules/leaf": release("leaf", "1.0.0"),
    }
    found = answers(files | {"old/package.json": manifest, "old/src/a.js": "require('leaf')"})
    assert found["leaf@1.0.0"] is True
    assert found["leaf@2.0.0"] is not True
