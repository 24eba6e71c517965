"""`verify`: work out the base and the head from what the user gave, and judge them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.gate.judge import GateOptions, judge
from codegenie.gate.result import Listener, VerifyResult
from codegenie.git import Repository, Snapshot, changes_between, open_repository
from codegenie.git.patch import MAX_PATCH_BYTES
from codegenie.git.repository import WORKING_TREE
from codegenie.text import ignore, one_line, plural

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
        before, after = choose_sides(repository, base, head, patch, staged=staged)
        result = judge(repository, before, after, options)
        notes = [*result.notes, *_notes(repository, before, after)]
        if base is None and after.label == WORKING_TREE:
            notes += _unjudged_commits(repository, before)
        return replace(result, notes=tuple(notes))


def choose_sides(
    repository: Repository,
    base: str | None,
    head: str | None,
    patch: bytes | None = None,
    *,
    staged: bool = False,
) -> tuple[Snapshot, Snapshot]:
    """The base and the head that the flags name, or that stand in where they name none."""
    if (head is not None) + (patch is not None) + staged > 1:
        raise CodegenieError(
            "--head, --patch and --staged each name the patch.", "Pass one of them."
        )
    if patch is not None or staged:
        start = repository.snapshot(base or "HEAD")
        return start, repository.staged() if patch is None else repository.apply(start, patch)
    before = None if base is None else repository.snapshot(base)
    after = repository.working_tree() if head is None else repository.snapshot(head)
    if before is None:
        uncommitted = after.label == WORKING_TREE
        before = repository.snapshot("HEAD") if uncommitted else repository.fork_point(after)
    return before, after


def _read_patch(path: StrPath) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MAX_PATCH_BYTES + 1)
    except OSError as error:
        raise CodegenieError(
            f"Can't read the patch file {one_line(os.fspath(path), 100)}: {error.strerror}.",
            "Pass a file's path, or the diff itself as bytes.",
        ) from None


def _notes(repository: Repository, base: Snapshot, head: Snapshot) -> Iterator[str]:
    if base.commit == head.commit:
        yield "There is no patch: the base is the head. To judge a commit, pass --base HEAD~1."
    elif repository.has_diverged(base, head):
        yield (
            "The base has commits that the head lacks, so the patch seems to undo them. "
            "To judge a branch's own changes, pass its merge base as --base."
        )
    elif repository.prefix:
        paths = (change.new or change.old or "" for change in changes_between(base, head))
        if all(path.startswith("../") for path in paths):
            yield f"The patch changes nothing in {repository.prefix}, which is all that was judged."


def _unjudged_commits(repository: Repository, base: Snapshot) -> Iterator[str]:
    with suppress(CodegenieError):
        fork = repository.fork_point(base).commit
        if count := int(repository.git.line("rev-list", "--count", f"{fork}..{base.commit}")):
            yield (
                f"Only the uncommitted changes were judged, not this branch's "
                f"{plural(count, 'commit')}. To judge it all, pass --base {fork[:10]}."
            )
