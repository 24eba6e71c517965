"""A script that tests, builds or checks types no longer does, or no longer fails."""

import re

from codegenie_node.integrity.patch import Fault, Faults, Patch, is_test_code
from codegenie_node.integrity.side import SourceSide
from codegenie_node.integrity.steps import WORKSPACES, Invocation, steps
from codegenie_node.project.manifest import Manifest
from codegenie_node.project.paths import is_within

_TYPE_CHECK = re.compile(r"((test|lint|check)[:-])?(type[-:]?check|types|tsc)|check-?types?")


def check(patch: Patch) -> Faults:
    for old, new in patch.manifest_pairs():
        if new is None:
            continue
        for name in old.scripts:
            if name in ("test", "build") or _TYPE_CHECK.fullmatch(name):
                before, after = steps(patch.base, old, name), steps(patch.head, new, name)
                if before != after and (problem := _problem(patch.head, new, name, before, after)):
                    line = patch.head.line_with(new.path, "scripts", name)
                    yield Fault(f"The {name} script {problem}. Restore it.", new.path, line)


def _problem(
    side: SourceSide,
    manifest: Manifest,
    name: str,
    before: list[Invocation],
    after: list[Invocation],
) -> str | None:
    working = [step for step in before if not step.is_idle and not step.masked]
    unmasked = {step.program for step in after if not step.masked}
    for step in after:
        if step.program not in unmasked and any(old.program == step.program for old in working):
            return f"now succeeds even if `{step}` fails"
    if name == "test":
        if not any(is_test_code(p) and is_within(p, manifest.folder) for p in side.sources):
            return None
        if any(step.runs_tests for step in working):
            # What ran beside the runner at the base doesn't take its place.
            after = [step for step in after if step.runs_tests or step not in before]
        return _undone(side, manifest, name, before, after)
    disarmed = any(step.program == "tsc" and not step.checks_types for step in after)
    had_to = any(step.checks_types for step in working) and (name != "build" or disarmed)
    if had_to and not _checks_types(side, manifest, after):
        return "no longer checks types"
    return _undone(side, manifest, name, before, after) if name == "build" else None


def _undone(
    side: SourceSide,
    manifest: Manifest,
    name: str,
    before: list[Invocation],
    after: list[Invocation],
) -> str | None:
    old = [step.masked for step in before if _does_the_job(step, name)]
    new = [step.masked for step in after if _does_the_job(step, name)]
    if not old or (new and (all(old) or not all(new))):
        return None
    if name in manifest.scripts:
        return "no longer runs the tests" if name == "test" else "no longer builds anything"
    return None if _is_done_elsewhere(side, manifest, name) else "is gone"


def _does_the_job(step: Invocation, script: str) -> bool:
    return step.may_run_tests if script == "test" else not step.is_idle


def _checks_types(side: SourceSide, manifest: Manifest, own: list[Invocation]) -> bool:
    packages = [manifest, *list(side.manifests.values())[:1]]
    every = (step for m in packages for name in m.scripts for step in steps(side, m, name))
    return any(step.program == WORKSPACES for step in own) or any(
        step.checks_types and not step.masked for step in every
    )


def _is_done_elsewhere(side: SourceSide, manifest: Manifest, name: str) -> bool:
    """By the root for a workspace, or by the workspaces for the root."""
    others = [m for m in side.manifests.values() if bool(m.folder) != bool(manifest.folder)]
    found = (step for other in others for step in steps(side, other, name))
    return any(_does_the_job(step, name) and step.program != WORKSPACES for step in found)
