"""Small real Node projects. Lockfiles are made by npm, once for each set of dependencies."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

from filelock import FileLock

from codegenie.gate.judge import GateOptions
from codegenie.gate.verify import verify_with

TYPECHECK = "typecheck.typescript"
OPTIONS = {
    "target": "ES2020",
    "module": "CommonJS",
    "lib": ["ES5"],
    "strict": True,
    "skipLibCheck": True,
    "types": [],
}
TSCONFIG = {"compilerOptions": {**OPTIONS, "rootDir": "src", "outDir": "dist"}, "include": ["src"]}
SOURCE = "export const double = (n: number): number => n * 2;\n"
BAD_LINE = "export const invented = [1].frobnicate();\n"
OLD_LINE = 'export const old: number = "old";\n'
TEST = """\
const assert = require("node:assert");
const { test } = require("node:test");
test("doubles", () => assert.equal(require("../dist/index.js").double(2), 4));
"""


VERSIONS = ["4.4.4", "5.9.3", "6.0.3", "7.1.2"]


def with_options(**options):
    return {**TSCONFIG, "compilerOptions": {**TSCONFIG["compilerOptions"], **options}}


def locked(manifests):
    """The manifests, by path, and the package-lock.json that npm writes for them."""
    bare = {path: {k: v for k, v in m.items() if k != "scripts"} for path, m in manifests.items()}
    return {**manifests, "package-lock.json": _lockfile(json.dumps(bare, sort_keys=True))}


def _lockfile(manifests):
    """Written once for all workers, beside the cache that they share."""
    store = Path(os.environ["TEST_LOCKFILES"]) / hashlib.sha256(manifests.encode()).hexdigest()
    with FileLock(store.with_suffix(".lock")):
        if not (store / "package-lock.json").exists():
            for path, manifest in json.loads(manifests).items():
                (store / path).parent.mkdir(parents=True, exist_ok=True)
                (store / path).write_text(json.dumps(manifest))
            flags = ["--package-lock-only", "--ignore-scripts", "--no-audit", "--prefer-offline"]
            subprocess.run(["npm", "install", *flags], cwd=store, check=True, capture_output=True)
    return (store / "package-lock.json").read_text()


def manifest(typescript="5.9.3", scripts=None, **more):
    scripts = {"build": "tsc", "test": "node --test", **(scripts or {})}
    return {
        "name": "app",
        "scripts": scripts,
        "devDependencies": {"typescript": typescript},
        **more,
    }


def typescript_project(typescript="5.9.3", scripts=None, **more):
    return {
        **locked({"package.json": manifest(typescript, scripts, **more)}),
        ".gitignore": "node_modules/\ndist/\n",
        "tsconfig.json": TSCONFIG,
        "src/index.ts": SOURCE,
        "test/index.test.js": TEST,
    }


def javascript_project(**scripts):
    """No dependencies, so it is the quickest way through the whole gate."""
    return {
        **locked({"package.json": {"name": "app", "scripts": {"test": "node --test", **scripts}}}),
        "index.js": "exports.double = (n) => n * 2;\n",
        "test/index.test.js": TEST.replace("../dist/", "../"),
    }


def gate(repo, *settings, only=(), **options):
    """Judge the working tree against HEAD. A busy machine may need more than tsc's usual cap."""
    chosen = GateOptions(only=only, settings=["typecheck.timeout_s=300", *settings], **options)
    return verify_with(chosen, repo.path, "HEAD", None, None)


def signal(result, kind):
    return next(one.signal for one in result.signals if one.kind == kind)


def typecheck(repo, *settings, **options):
    return signal(gate(repo, *settings, only=[TYPECHECK], **options), TYPECHECK)


def places(signal):
    return [(finding.rule, finding.path, finding.line) for finding in signal.findings]
