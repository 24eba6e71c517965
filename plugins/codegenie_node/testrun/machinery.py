"""Whether a patch's scripts rewrite the machinery that runs the tests."""

import posixpath
import re
from collections.abc import Iterable

from codegenie import Finding
from codegenie_node.project.manifest import manifests
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.runtime.side import Side, Sides

RUNNER_CONFIG = re.compile(
    r"(^|/)((jest|vitest|vite|ava)[\w.-]*\.(config|workspace|projects)(\.(?!d\.)\w+)?\.([cm]?[jt]s|json)"
    r"|\.mocharc(\.\w+)*|mocha\.opts|node\.config\.json)$"
)
_PROGRAMS = r"jest|vitest|_?mocha|ts-mocha|ava|tape?|uvu|jasmine|c8|nyc|tsx|ts-node"
_MACHINERY = re.compile(
    rf"(^|/)node_modules/(\.bin/({_PROGRAMS}|node|npm|npx|pnpm|yarn|sh|bash|env)$"
    rf"|({_PROGRAMS}|@jest|@vitest|jest-[\w-]+|ts-jest|babel-jest|jasmine-core|expect|chai"
    r"|chai-[\w-]+|should|assert|power-assert|expect\.js|deep-eql|sinon)/"
    r"(?!(.*/)?\.(cache|vite)|.*\.tsbuildinfo$))"
)


def rewritten_machinery(sandbox: Sandbox, *, after_tests: bool) -> list[str]:
    """The parts of the test machinery that project code has written."""
    folders = {manifest.folder for manifest in manifests(sandbox.snapshot)}

    def matters(path: str) -> bool:
        if _MACHINERY.search(path):
            # Tests may make projects of their own as fixtures.
            return not after_tests or path.partition("node_modules/")[0].rstrip("/") in folders
        compiled = f"{posixpath.splitext(path)[0]}.ts" in sandbox.snapshot
        return (
            bool(RUNNER_CONFIG.search(path)) and posixpath.dirname(path) in folders and not compiled
        )

    return sorted(filter(matters, sandbox.writes.paths()))


def tampering(paths: Iterable[str], sides: Sides) -> list[Finding]:
    """Those of `paths` that the base's scripts don't write alike. Raises StepFailed."""
    usual = sides.base.built.sandbox.writes.paths() if manifests(sides.base.snapshot) else set()

    def content(side: Side, path: str) -> bytes:
        checkout = side.built.sandbox.checkout
        return (checkout.read(path) or b"").replace(bytes(checkout.root), b"")

    return [
        Finding("test-runner-tampered", f"a script writes {path}; the base's do not", path)
        for path in paths
        if path not in usual
        or (_MACHINERY.search(path) and content(sides.head, path) != content(sides.base, path))
    ]
