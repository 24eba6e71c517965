"""Whether a patch, or its scripts, change which tests run or the machinery that runs them."""

import posixpath
import re
from collections.abc import Iterable

from codegenie import Finding, GateContext, Snapshot
from codegenie_node.managers.protocol import manager_of
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import JAVASCRIPT, TYPESCRIPT, is_test_path
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.runtime.side import Side, Sides
from codegenie_node.testrun.commands import named_files
from codegenie_node.testrun.run import SuiteRun

RUNNER_CONFIG = re.compile(
    r"(^|/)((jest|vitest|vite|ava)[\w.-]*\.(config|workspace|projects)(\.(?!d\.)\w+)?\.([cm]?[jt]s|json)"
    r"|\.mocharc(\.\w+)*|mocha\.opts|node\.config\.json)$"
)
_PROGRAMS = r"jest|vitest|_?mocha|ts-mocha|ava|tape?|uvu|jasmine|c8|nyc|tsx|ts-node"
_MACHINERY = re.compile(
    rf"(^|/)node_modules/(\.bin/({_PROGRAMS}|node|npm|npx|pnpm|yarn|bunx?|sh|bash|env)$"
    rf"|({_PROGRAMS}|@jest|@vitest|jest-[\w-]+|ts-jest|babel-jest|jasmine-core|expect|chai"
    r"|chai-[\w-]+|should|assert|power-assert|expect\.js|deep-eql|sinon)/"
    r"(?!(.*/)?\.(cache|vite)|.*\.tsbuildinfo$))"
)
_RUNNERS = frozenset({"jest", "jest-cli", "vitest", "mocha", "ts-mocha", "react-scripts", "tsx"})
_MANIFEST_KEYS = ("scripts", "jest", "mocha", "workspaces", "type", "config")
_ORCHESTRATION = re.compile(
    r"(^|/)((turbo|nx|lerna|project)\.json|pnpm-workspace\.yaml|(jest|vitest)[.-][^/]*)$"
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


def may_hide_tests(context: GateContext, run: SuiteRun) -> bool:
    """Whether a green run at the head could be green because tests have dropped out of it."""
    base, head = context.base, context.head
    changed = {path for change in context.changes for path in (change.old, change.new) if path}
    named = {path for step in run.steps for path in named_files(head, step.script)}
    compiled = any(case.file not in head for case in run.cases)
    return (
        not run.complete
        or bool(named & changed)
        or any(RUNNER_CONFIG.search(path) or _ORCHESTRATION.search(path) for path in changed)
        or (compiled and any("tsconfig" in posixpath.basename(path) for path in changed))
        or any(c.old and c.new and c.old != c.new and is_test_path(c.old) for c in context.changes)
        or _test_settings(base) != _test_settings(head)
        or any(not case.titles and case.status == "skipped" for case in run.cases)
        or (bool(run.unread) and _has_known_runner(head, named))
        or runner_changed(context)
    )


def runner_changed(context: GateContext) -> bool:
    def versions(snapshot: Snapshot) -> set[tuple[str, str]]:
        lockfile = manager_of(snapshot).read_lockfile(snapshot)
        found = [(p.name, p.version) for p in lockfile.packages.values()] if lockfile else []
        found += [pair for m in manifests(snapshot) for pair in m.dependencies.items()]
        return {pair for pair in found if pair[0] in _RUNNERS}

    if not manifests(context.base):
        return False
    inputs = {manifest.path for manifest in manifests(context.head)}
    inputs.add(manager_of(context.head).lockfile_path(context.head) or "")
    touched = any(change.new in inputs for change in context.changes)
    return touched and versions(context.base) != versions(context.head)


def _test_settings(snapshot: Snapshot) -> dict[str, list[object]]:
    return {m.path: [m.data.get(key) for key in _MANIFEST_KEYS] for m in manifests(snapshot)}


def _has_known_runner(snapshot: Snapshot, named: set[str]) -> bool:
    if any(name in m.dependencies for m in manifests(snapshot) for name in _RUNNERS - {"tsx"}):
        return True
    paths = {*named, *filter(is_test_path, snapshot.paths)}
    code = [path for path in paths if path.endswith(JAVASCRIPT + TYPESCRIPT) and path in snapshot]
    snapshot.preload(code)
    return any(b"node:test" in snapshot.read(path) for path in code)
