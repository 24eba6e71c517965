"""Whether a clone holds anything that only it has, so that the size limit must leave it alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from codegenie.cache import cache_key
from codegenie.cache.clones import record_clone
from codegenie.cache.eviction import evict_oldest
from codegenie.cache.projects import holds_a_decision
from codegenie.errors import CodegenieError
from codegenie.fleet.clones import clone_folder, lasting_clone
from codegenie.fleet.listing import ListedRepository
from codegenie.fleet.plan import FleetOutcome
from codegenie.gate.state import STATE_FOLDER
from codegenie.git.command import Git
from codegenie.report.documents.fix import FixDocument

_PUSHED = "refs/codegenie/pushed"


@contextmanager
def kept_clone(target: ListedRepository, login: str) -> Iterator[Path]:
    """A lasting clone, which counts towards the size limit afterwards."""
    with lasting_clone(target, login) as project:
        try:
            yield project
        finally:
            grown = account_for(clone_folder(target))
    evict_oldest(grown)


def note_pushed(project: Path, outcome: FleetOutcome) -> None:
    """A clone follows one branch of its remote, so git itself keeps no record of this."""
    result, place = outcome.result, outcome.branch_at
    if isinstance(result, FixDocument) and result.commit and place and place.pushed:
        Git(project).attempt("update-ref", f"{_PUSHED}/{cache_key(result.branch)}", result.commit)


def account_for(clone: Path) -> int:
    """Returns how many bytes it has grown."""
    try:
        return record_clone(clone, must_stay=_has_work_of_its_own(clone))
    except (OSError, CodegenieError):  # without a new record, it stays
        return 0


def _has_work_of_its_own(clone: Path) -> bool:
    own = clone / ".git"
    git = Git(clone, {"GIT_DIR": str(own)})
    if any(any(own.glob(sign)) for sign in ("*.lock", "refs/**/*.lock", "worktrees/*")):
        return True
    if git.line("rev-list", "-1", "--all", "--not", "--remotes", f"--glob={_PUSHED}/*"):
        return True
    rows = git.fields("status", "--porcelain", "-z", "--ignored", "--untracked-files=all")
    return any(
        not row.startswith("!!")
        or STATE_FOLDER not in PurePath(row[3:]).parts
        or (row.endswith(".json") and holds_a_decision((clone / row[3:]).parent))
        for row in rows
    )
