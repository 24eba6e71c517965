"""What the next commit would hold, without a write to the user's index or their objects."""

import os
import shutil
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.git.repository import Repository
from codegenie.git.snapshot import Snapshot


def staged_snapshot(repository: Repository) -> Snapshot:
    """It is HEAD itself where nothing is staged."""
    head, store = repository.snapshot("HEAD"), repository.store
    copy = store.folder / "index-staged"
    if (index := _index(repository)).exists():
        shutil.copy(index, copy)
    git = repository.git.with_env(GIT_INDEX_FILE=str(copy), GIT_OBJECT_DIRECTORY=str(store.objects))
    if git.output("ls-files", "--unmerged"):
        raise CodegenieError("Some files have conflicts.", "Resolve them, and `git add` them.")
    tree = git.line("-c", "core.splitIndex=false", "write-tree")
    return repository.uncommitted(head, tree, "staged")


def _index(repository: Repository) -> Path:
    """`git commit -a` and `git commit PATH` give their hooks an index of their own."""
    usual = repository.root / repository.git.line("rev-parse", "--git-path", "index")
    given = Path(os.environ.get("GIT_INDEX_FILE") or usual).resolve()
    return given if given.parent == usual.resolve().parent else usual
