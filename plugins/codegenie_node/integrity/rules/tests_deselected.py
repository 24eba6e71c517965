"""Tests are still there, but the runner no longer gets to them."""

import re

from codegenie_node.integrity.patch import Fault, Faults, Patch, is_test_code, listing
from codegenie_node.integrity.runner_config import POSITIONAL
from codegenie_node.integrity.selection import is_run, runs
from codegenie_node.integrity.side import SourceSide
from codegenie_node.integrity.suites import read_tests

_SETTINGS = re.compile(
    r"(^|/)package\.json$|jest|vite|mocha|ava\.|tsconfig|\.sh$|pnpm-workspace|bunfig"
)
_IN_JEST_AND_VITEST = ("t", "testnamepattern", "shard", "u")
_FILTERS = {
    "node:test": ("testnamepattern", "testskippattern", "testonly", "testshard"),
    "jest": (
        *_IN_JEST_AND_VITEST,
        *("o", "onlychanged", "changedsince", "lastcommit", "findrelatedtests", "onlyfailures"),
        *("selectprojects", "ignoreprojects", "testfailureexitcode", "updatesnapshot"),
    ),
    "vitest": (*_IN_JEST_AND_VITEST, "changed", "update", "dangerouslyignoreunhandlederrors"),
    "mocha": ("g", "grep", "f", "fgrep", "i", "invert", "dryrun", "passonfailingtestsuite"),
    "bun:test": (*_IN_JEST_AND_VITEST, "only", "changed", "updatesnapshots", "grep"),
    "ava": ("m", "match", "u", "updatesnapshots"),
}


def check(patch: Patch) -> Faults:
    base, head = patch.base, patch.head
    reconfigured = [c.new or c.old for c in patch.changes if _SETTINGS.search(c.old or c.new or "")]
    if reconfigured:
        yield from _filters(patch)
    elif not patch.moves_files:
        return
    candidates = base.sources if reconfigured else [c.old for c in patch.code if c.old]
    same_runs = not reconfigured or _summary(base) == _summary(head)
    dropped = []
    for old in filter(is_test_code, candidates):
        new = patch.moved(old)
        if new is None or (new == old and same_runs) or not is_test_code(new):
            continue
        if is_run(head, new) is False and is_run(base, old) and _has_tests(base, old):
            if new != old:
                yield Fault(f"The tests of {old} don't run under this name. Rename the file.", new)
            else:
                dropped.append(new)
    if dropped:
        advice, config = "Restore the runner's arguments and settings.", reconfigured[0] or ""
        yield Fault(f"The test script no longer runs {listing(dropped)}. {advice}", config)


def _summary(side: SourceSide) -> object:
    return [(r.manifest.path, r.step, r.settings) for r in side.once(runs, "test")], side.outputs


def _has_tests(side: SourceSide, path: str) -> bool:
    return any(not test.off for test in side.once(read_tests, path).tests)


def _filters(patch: Patch) -> Faults:
    before, after = (side.once(runs, "test") for side in (patch.base, patch.head))
    known = {(setting.key, setting.value) for run in before for setting in run.settings}
    for run in after if before else ():
        keys = _FILTERS.get(run.step.program, ())
        same_package = (other for other in after if other.manifest == run.manifest)
        twins = (other for other in same_package if other.step.program == run.step.program)
        if any(not twin.values(*keys) and not twin.values(POSITIONAL) for twin in twins):
            continue
        for key, value, path, name in run.settings:
            if key in keys and value != "false" and (key, value) not in known:
                message = f"`{name}` keeps some tests from running or from failing. Remove it."
                line = patch.head.line_with(path, name)
                yield Fault(message, path, line or patch.head.line_with(path, "scripts", "test"))
