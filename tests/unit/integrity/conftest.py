import json

import pytest

from codegenie.git import changes_between, open_repository
from codegenie_node.integrity.patch import Patch
from codegenie_node.integrity.rules import findings
from support import Repo

MANIFEST = {
    "name": "shop",
    "main": "dist/index.js",
    "scripts": {"build": "tsc", "test": "node --test"},
    "dependencies": {"store": "1.0.0"},
    "devDependencies": {"typescript": "5.9.3"},
}
PROJECT = {
    ".gitignore": "dist/\nnode_modules/\n",
    "package.json": MANIFEST,
    "tsconfig.json": {
        "compilerOptions": {"strict": True, "rootDir": "src", "outDir": "dist"},
        "include": ["src"],
    },
    "src/index.ts": 'export * from "./price";\nexport { Cart } from "./cart";\n',
    "src/price.ts": "export function price(n: number) {\n  return n * 2;\n}\n",
    "src/cart.ts": (
        'import { store } from "store";\n'
        "export class Cart {\n  clear() {\n    store.clear();\n  }\n}\n"
    ),
    "src/jobs/nightly.ts": "export function nightly(n: number) {\n  return n + 1;\n}\n",
    "test/price.test.js": (
        'const assert = require("node:assert");\n'
        'const { test } = require("node:test");\n'
        'const { price } = require("../dist/price");\n'
        'test("doubles", (t) => {\n'
        "  assert.equal(price(1), 2);\n"
        "  assert.equal(price(4), 8);\n"
        "});\n"
        'test("keeps zero", () => {\n'
        "  assert.equal(price(0), 0);\n"
        "});\n"
    ),
}


def _edited(files, edits):
    """A pair replaces text, a dict is merged into JSON, a function is given the files."""
    result = dict(files)
    for path, edit in edits.items():
        if isinstance(edit, tuple):
            assert edit[0] in files[path]
            result[path] = files[path].replace(*edit)
        elif isinstance(edit, dict):
            result[path] = _merged(files.get(path, {}), edit)
        else:
            result[path] = edit(files) if callable(edit) else edit
    return {path: content for path, content in result.items() if content is not None}


def _merged(old, new):
    both = old | {
        key: _merged(old.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in new.items()
    }
    return {key: value for key, value in both.items() if value is not None}


def _bytes(content):
    return (json.dumps(content, indent=2) if isinstance(content, dict) else content).encode()


@pytest.fixture(scope="session")
def judge(tmp_path_factory):
    """The findings for `change` to a small project, to which `base` was applied before."""
    repo = Repo(tmp_path_factory.mktemp("integrity"))
    repo.commit(PROJECT)
    with open_repository(repo.path) as repository:
        start = repository.snapshot("HEAD")

        def step(snapshot, old, new):
            files = {p: _bytes(new[p]) for p in new if new[p] != old.get(p)}
            files |= dict.fromkeys(old.keys() - new.keys())
            return repository.edit(snapshot, files, "change") if files else snapshot

        def run(change, base=None):
            old_files = _edited(PROJECT, base or {})
            old = step(start, PROJECT, old_files)
            new = step(old, old_files, _edited(old_files, change))
            return list(findings(Patch(old, new, changes_between(old, new))))

        yield run


@pytest.fixture
def rules(judge):
    """The rules that a change breaks, as one string."""
    return lambda change, base=None: " ".join(sorted({f.rule for f in judge(change, base)}))
