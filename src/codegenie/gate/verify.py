"""`verify`: work out the base and the head from what the user gave, and judge them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.gate.judge import GateOptions, judge
from codegenie.gate.result import Event, Listener, SignalResult, VerifyResult
from codegenie.gate.sides import choose_sides as choose_sides
from codegenie.gate.sides import find_sides
from codegenie.git import Repository, Snapshot, changes_between, open_repository
from codegenie.git.conflicts import unfinished_operation
from codegenie.git.patch import MAX_PATCH_BYTES
from codegenie.git.repository import WORKING_TREE
from codegenie.git.wording import some_of
from codegenie.git.worktree import hidden_paths
from codegenie.text import ignore, one_line
from codegenie.trust import SignalKind, TrustSignal
from codegenie.trust.signal import Confidence

_PATCH = SignalKind("patch")
StrPath = str | os.PathLike[str]


def verify(
    repo: StrPath = ".",
    *,
    base: str | None = None,
    head: str | None = None,
    patch: bytes | StrPath | None = None,
    staged: bool = False,
    keep_going: bool = False,
    waive: Sequence[str] = (),
    jail: str | None = None,
    advisories: StrPath | None = None,
    settings: Sequence[str] = (),
    min_confidence: Confidence = "low",
    on_event: Listener = ignore,
) -> VerifyResult:
    """Judge a patch. The arguments are the flags of `codegenie verify`; `settings` is `--set`.

    `patch` is a diff's bytes, or the path of its file.
    Raises CodegenieError where the command exits with 2.
    """
    options = GateOptions(
        keep_going=keep_going,
        waive=waive,
        jail=jail,
        advisories=None if advisories is None else Path(advisories),
        settings=settings,
        min_confidence=min_confidence,
        on_event=on_event,
    )
    if patch is not None and not isinstance(patch, bytes):
        patch = _read_patch(patch)
    return verify_with(options, repo, base, head, patch, staged=staged)


def verify_with(
    options: GateOptions,
    repo: StrPath,
    base: str | None,
    head: str | None,
    patch: bytes | None,
    *,
    staged: bool = False,
) -> VerifyResult:
    """`verify`, with its options as a value."""
    with open_repository(repo) as repository:
        before, after, doubt = find_sides(repository, base, head, patch, staged=staged)
        if doubt:
            result = _judge_in_doubt(repository, before, after, options, doubt)
        else:
            result = judge(repository, before, after, options)
        notes = [*result.notes]
        if not doubt:
            notes += _about_the_patch(repository, before, after, base_is_named=base is not None)
        if head is None and patch is None and not staged:
            notes += _about_the_checkout(repository, after)
        if absent := after.absent_submodules:
            notes.append(
                f"These submodules are not checked out, so all ran without them: {some_of(absent)}."
                " Run `git submodule update --init --recursive`."
            )
        return replace(result, notes=tuple(notes))


def _judge_in_doubt(
    repository: Repository, base: Snapshot, head: Snapshot, options: GateOptions, doubt: TrustSignal
) -> VerifyResult:
    """The signals still run, and a failure stands. `doubt` joins them, so nothing passes."""

    def on_event(event: Event) -> None:
        if event.event == "gate_finished":
            options.on_event(Event("signal_started", _PATCH))
            options.on_event(Event("signal_finished", _PATCH, doubt.status, 0.0))
            event = replace(event, status="fail" if event.status == "fail" else "inconclusive")
        options.on_event(event)

    options.progress(f"This run can't pass, as {doubt.summary}")
    result = judge(repository, base, head, replace(options, on_event=on_event))
    result = replace(result, signals=(*result.signals, SignalResult(_PATCH, doubt, 0.0)))
    if result.verdict == "fail":
        return result
    return replace(
        result,
        verdict="inconclusive",
        confidence="low",
        confidence_reason=doubt.summary,
        min_confidence=None,
    )


def _read_patch(path: StrPath) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MAX_PATCH_BYTES + 1)
    except OSError as error:
        raise CodegenieError(
            f"Can't read the patch file {one_line(os.fspath(path), 100)}: {error.strerror}.",
            "Pass a file's path, or the diff itself as bytes.",
        ) from None


def _about_the_patch(
    repository: Repository, base: Snapshot, head: Snapshot, *, base_is_named: bool
) -> Iterator[str]:
    if base.tree_id == head.tree_id:
        yield (
            "There is no patch: the head has the same files as the base. So every failure counts "
            "as old, and a pass does not show that the project works. To judge a commit, pass "
            "--base HEAD~1."
        )
    elif base_is_named and repository.has_diverged(base, head):
        yield (
            "The base has commits that the head lacks, so the patch seems to undo them. "
            "To judge a branch's own changes, pass its merge base as --base."
        )
    elif repository.prefix:
        paths = (change.new or change.old or "" for change in changes_between(base, head))
        if all(path.startswith("../") for path in paths):
            yield f"The patch changes nothing in {repository.prefix}, which is all that was judged."


def _about_the_checkout(repository: Repository, head: Snapshot) -> Iterator[str]:
    if (operation := unfinished_operation(repository.git)) in ("rebase", "am"):
        yield f"`git {operation}` is under way. The commits still to come were not judged."
    if head.label == WORKING_TREE and (hidden := hidden_paths(repository.git)):
        changes = changes_between(repository.snapshot("HEAD"), head)
        changed = {head.repository_path(change.old or "") for change in changes}
        if edited := sorted(changed.intersection(hidden)):
            yield f"The patch includes edits that `git status` was told to hide: {some_of(edited)}."
