"""A script that tests, builds or checks types no longer does, or no longer fails."""

import re
from collections.abc import Callable, Iterator

from codegenie_node.integrity.fault import Fault
from codegenie_node.integrity.patch import Patch, is_test_code
from codegenie_node.integrity.side import Side, is_within
from codegenie_node.integrity.steps import WORKSPACES, Step, steps
from codegenie_node.manifest import Manifest

_TYPE_CHECK = re.compile(r"((test|lint|check)[:-])?(type[-:]?check|types|tsc)|check-?types?")


def check(patch: Patch) -> Iterator[Fault]:
    for old, new in patch.manifest_pairs():
        if new is None:
            continue
        for name in old.scripts:
            if name in ("test", "build") or _TYPE_CHECK.fullmatch(name):
                before, after = steps(patch.base, old, name), steps(patch.head, new, name)
                if before != after and (problem := _problem(patch, new, name, before, after)):
                    line = patch.head.line_with(new.path, "scripts", name)
                    yield Fault(f"The {name} script {problem}. Restore it.", new.path, line)


def _problem(
    patch: Patch, manifest: Manifest, name: str, before: list[Step], after: list[Step]
) -> str | None:
    head = patch.head
    working = [step for step in before if not step.is_idle and not step.masked]
    for step in after:
        twins = [other for other in after if other.program == step.program]
        if not step.is_idle and all(twin.masked for twin in twins):
            if any(old.program == step.program for old in working):
                return f"now succeeds even if `{step}` fails"
    does_the_job: Callable[[Step], bool] = _works
    if name == "test":
        if not any(is_test_code(p) and is_within(p, manifest.folder) for p in head.sources):
            return None
        does_the_job = _tests
        if any(step.runs_tests for step in working):
            # What ran beside the runner at the base doesn't take its place.
            after = [step for step in after if step.runs_tests or step not in before]
    elif any(step.checks_types for step in working):
        disarmed = any(step.program == "tsc" and not step.checks_types for step in after)
        if (name != "build" or disarmed) and not _checks_types(head, manifest, after):
            return "no longer checks types"
        if name != "build":
            return None
    elif name != "build":
        return None
    if not any(map(does_the_job, before)) or (not working and any(map(does_the_job, after))):
        return None
    if any(does_the_job(step) and not step.masked for step in after):
        return None
    if name in manifest.scripts:
        return "no longer runs the tests" if name == "test" else "no longer builds anything"
    return None if _is_done_elsewhere(head, manifest, name, does_the_job) else "is gone"


def _works(step: Step) -> bool:
    return not step.is_idle


def _tests(step: Step) -> bool:
    return step.may_run_tests


def _checks_types(side: Side, manifest: Manifest, own: list[Step]) -> bool:
    packages = [manifest, *list(side.manifests.values())[:1]]
    every = (step for m in packages for name in m.scripts for step in steps(side, m, name))
    return any(step.program == WORKSPACES for step in own) or any(
        step.checks_types and not step.masked for step in every
    )


def _is_done_elsewhere(
    side: Side, manifest: Manifest, name: str, job: Callable[[Step], bool]
) -> bool:
    """By the root for a workspace, or by the workspaces for the root."""
    others = [m for m in side.manifests.values() if bool(m.folder) != bool(manifest.folder)]
    found = (step for other in others for step in steps(side, other, name))
    return any(job(step) and step.program != WORKSPACES for step in found)
