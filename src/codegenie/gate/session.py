"""What is remembered of a coding agent's session, and the base that its work is judged against."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs

from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.files import write_atomically
from codegenie.git import Repository, Snapshot

SCHEMA_VERSION = 1
KEPT_DAYS = 30
_MAKES_A_COMMIT = ("commit", "cherry-pick", "revert", "am", "rebase (pick)", "rebase (continue)")


class Judgement(msgspec.Struct, frozen=True):
    subject: str
    """A hash of the content, the base and the flags."""
    verdict: str
    summary: str


class Session(msgspec.Struct, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    start: str
    """The last commit from before the agent's work."""
    start_tree: str
    """The content that the agent found, uncommitted changes included."""
    last: Judgement | None = None
    blocks: int = 0
    """In a row, in this turn."""


def session_path(session_id: str, project: Path) -> Path:
    """Outside the checkout, where the agent's `git clean` would delete it."""
    name = cache_key(session_id, str(project))
    return platformdirs.user_state_path("codegenie") / "sessions" / f"{name}.json"


def load_session(path: Path) -> Session | None:
    try:
        session = msgspec.json.decode(path.read_bytes(), type=Session)
    except (OSError, msgspec.MsgspecError):
        return None
    return session if session.schema_version == SCHEMA_VERSION else None


def save_session(path: Path, session: Session) -> None:
    write_atomically(path, msgspec.json.encode(session))
    for other in path.parent.glob("*.json"):
        with suppress(OSError):  # another session may be tidying up too
            if other.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                other.unlink()


def fork_point(repository: Repository) -> Snapshot:
    """Where HEAD left the default branch, or HEAD itself if that can't be told."""
    head = repository.snapshot("HEAD")
    try:
        return repository.fork_point(head)
    except CodegenieError:
        return head


def session_base(repository: Repository, start: str) -> Snapshot:
    """`start`, so that commits hide nothing; moved where the agent switched branch or pulled."""
    git, fork = repository.git, fork_point(repository)
    base = git.line_or_none("merge-base", "--end-of-options", start, "HEAD")
    if base is None:  # an orphan branch; or `start` is gone, after a fresh clone
        return repository.snapshot(start) if repository.store.has_commit(start) else fork
    if git.is_ancestor(base, fork.commit):
        gained = git.line("rev-list", f"{base}..{fork.commit}").split()
        if _were_fetched(repository, gained):
            return fork
    return repository.snapshot(base)


def _were_fetched(repository: Repository, commits: list[str]) -> bool:
    """Whether they are on a remote, and git's logs show none of them being made here."""
    git = repository.git
    if not commits or git.line("rev-list", "-1", commits[0], "--not", "--remotes"):
        return False
    log = git.line("log", "--walk-reflogs", "--all", "--no-show-signature", "--format=%H %gs")
    entries = [row.partition(" ") for row in log.split("\n")]
    made = {c for c, _, how in entries if how.startswith((*_MAKES_A_COMMIT, "update by push"))}
    return bool(log) and made.isdisjoint(commits)
