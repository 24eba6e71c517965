"""`verify`: work out the base and the head from what the user gave, and judge them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.gate.events import Listener, ignore
from codegenie.gate.judge import GateOptions, judge
from codegenie.gate.result import VerifyResult
from codegenie.git import Repository, Snapshot, open_repository

StrPath = str | os.PathLike[str]


def verify(
    repo: StrPath = ".",
    *,
    base: str | None = None,
    head: str | None = None,
    patch: bytes | None = None,
    keep_going: bool = False,
    waive: Sequence[str] = (),
    jail: str | None = None,
    advisories: StrPath | None = None,
    settings: Sequence[str] = (),
    on_event: Listener = ignore,
) -> VerifyResult:
    """Judge a patch. The arguments are the flags of `codegenie verify`; `settings` is `--set`.

    Raises CodegenieError where the command exits with 2.
    """
    options = GateOptions(
        keep_going=keep_going,
        waive=waive,
        jail=jail,
        advisories=None if advisories is None else Path(advisories),
        settings=settings,
        on_event=on_event,
    )
    return verify_with(options, repo, base, head, patch)


def verify_with(
    options: GateOptions, repo: StrPath, base: str | None, head: str | None, patch: bytes | None
) -> VerifyResult:
    with open_repository(repo) as repository:
        before, after = choose_sides(repository, base, head, patch)
        result = judge(repository, before, after, options)
        return replace(result, notes=(*result.notes, *_notes(repository, before, after)))


def choose_sides(
    repository: Repository, base: str | None, head: str | None, patch: bytes | None = None
) -> tuple[Snapshot, Snapshot]:
    if head is not None and patch is not None:
        raise CodegenieError("--head and --patch both name the patch.", "Pass one of them.")
    before = None if base is None else repository.snapshot(base)
    if patch is not None:
        before = before or repository.snapshot("HEAD")
        return before, repository.apply(before, patch)
    after = repository.working_tree() if head is None else repository.snapshot(head)
    if before is None:
        uncommitted = after.label != after.commit
        before = repository.snapshot("HEAD") if uncommitted else repository.fork_point(after)
    return before, after


def _notes(repository: Repository, base: Snapshot, head: Snapshot) -> list[str]:
    if base.commit == head.commit:
        return ["There is no patch: the base is the head. To judge a commit, pass --base HEAD~1."]
    if repository.has_diverged(base, head):
        return [
            "The base has commits that the head lacks, so the patch seems to undo them. "
            "To judge a branch's own changes, pass its merge base as --base."
        ]
    return []
