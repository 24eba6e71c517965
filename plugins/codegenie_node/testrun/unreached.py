"""Tests that only another script runs, such as `test:api` or a workspace's own."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from codegenie import GateContext, TrustSignal
from codegenie.ext import first_few, one_line, plural
from codegenie_node.needs.suites import is_suite
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import EXTENSION, is_sample, is_test_path, is_within
from codegenie_node.project.scripts import Script
from codegenie_node.runtime.side import Sides
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun.left_out import failed, failure_at_the_base, failure_of
from codegenie_node.testrun.outline import every
from codegenie_node.testrun.reach import written_tests
from codegenie_node.testrun.selection import Selection
from codegenie_node.testrun.shared import SuiteRuns
from codegenie_node.testrun.wording import MAX_FINDINGS

_NOT_A_TEST = re.compile(r"(^|/)_*(fixtures?|examples?|templates?|testdata|node_modules)_*/")
_NAMED_A_TEST = re.compile(r"[.-](test|spec)\.\w+$")
_VARIANT = re.compile(r"cov|\bci\b")


def with_unreached(signal: TrustSignal, context: GateContext) -> TrustSignal:
    """Run those of the workspaces that the patch changes, and name the rest. Raises StepFailed."""
    if signal.status != "passed" or "runners" not in signal.details:
        return signal
    scripts = list(_other_scripts(context))
    files = _files_not_run(context) if scripts else []
    for script in scripts:
        if _is_due(script, files, context):
            if not (failure := failure_of(script, context.shared(Sides).head)):
                files = [path for path in files if not is_within(path, script.folder)]
                signal = replace(signal, summary=f"{signal.summary}; {script} succeeded")
            elif not failure_at_the_base(script, context):
                return failed([(script, failure)])
    names = [one_line(str(s), 60) for s in scripts if any(is_within(p, s.folder) for p in files)]
    if not names:
        return signal
    gap = f"{plural(len(files), 'test file')} did not run"
    return replace(
        signal,
        details={**signal.details, "files_not_run": files[:MAX_FINDINGS]},
        summary=f"{signal.summary}; {gap} (see {first_few(names, 2)})",
        confidence="low" if signal.confidence == "low" else "medium",
        caveat=signal.caveat or f"{gap}; `codegenie init` tries other test scripts",
    )


def _other_scripts(context: GateContext) -> Iterator[Script]:
    chosen = context.shared(Selection).at_base
    ran = {(step.folder, step.script) for found in chosen for step in every(found.steps)}
    for manifest in manifests(context.base):
        for name, command in manifest.scripts.items():
            is_other = (manifest.folder, name) not in ran and not _VARIANT.search(name)
            if is_other and is_suite(name, manifest.scripts):
                yield Script(manifest.folder, name, command)


def _files_not_run(context: GateContext) -> list[str]:
    run, head = context.shared(SuiteRuns).head, context.head
    if run.unread:
        return []
    ran = {case.file for case in run.cases}
    compiled = {_stem(path) for path in ran if path not in head}
    paths = [
        path
        for path in head.paths
        if is_test_path(path) and EXTENSION.search(path) and path not in ran and path in head
        if not (_stem(path) in compiled or _NOT_A_TEST.search(path))
        if not path.startswith(context.nested)
    ]
    head.preload(paths)
    return [path for path in paths if _NAMED_A_TEST.search(path) or written_tests(head, path)]


def _stem(path: str) -> str:
    return EXTENSION.sub("", posixpath.basename(path))


def _is_due(script: Script, files: list[str], context: GateContext) -> bool:
    """Whether it is the test script of a changed workspace, and nobody has chosen others."""
    settings, folder = context.settings[TestsSettings], script.folder
    if script.name != "test" or not folder or is_sample(f"{folder}/") or settings.command:
        return False
    changed = (path for change in context.changes for path in (change.old, change.new) if path)
    holds_files = any(is_within(path, folder) for path in files)
    return holds_files and any(is_within(path, folder) for path in changed)
