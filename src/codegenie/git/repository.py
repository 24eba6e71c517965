"""The user's repository, and the snapshots that can be made from it."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from pathlib import Path

from codegenie.cache import work_folder
from codegenie.errors import CodegenieError
from codegenie.git.command import Git
from codegenie.git.folder import no_folder
from codegenie.git.patch import apply_patch
from codegenie.git.refs import default_branches, refuse_ambiguous
from codegenie.git.snapshot import Snapshot
from codegenie.git.store import Store
from codegenie.git.worktree import write_staged_tree, write_working_tree
from codegenie.text import tail

WORKING_TREE = "working tree"
TRAILER = "Codegenie-Tree"
"""Names the tree that a commit was made with, which shows whether a person has amended it."""
_DEEPEN = "This clone is shallow. Run `git fetch --unshallow`, or check out with `fetch-depth: 0`."


@contextmanager
def open_repository(project: str | os.PathLike[str]) -> Iterator["Repository"]:
    """Open the repository that holds the folder `project`. Its snapshots end with the block."""
    folder = Path(project).resolve()
    if not os.path.isdir(folder):
        raise no_folder(project)
    with work_folder() as scratch:
        yield Repository(folder, scratch)


class Repository:
    def __init__(self, project: Path, scratch: Path) -> None:
        questions = ("--show-object-format", "--git-path", "objects", "--show-toplevel")
        found = Git(project).attempt("rev-parse", *questions)
        if not found.ok:
            if "not a git repository" in found.output:
                raise CodegenieError(
                    f"{project} is not in a git repository.",
                    "Pass a git checkout, or run `git init` there and commit the base.",
                )
            raise CodegenieError(f"git can't use {project}:\n{tail(found.output, 6)}")
        object_format, objects, root = os.fsdecode(found.stdout).removesuffix("\n").split("\n", 2)
        self.project = project
        self.root = Path(root).resolve()
        self.scratch = scratch
        self.git = Git(self.root)
        """git in the user's own repository."""
        self.prefix = "".join(f"{part}/" for part in project.relative_to(self.root).parts)
        self.store = Store(
            scratch / "git", _object_folders((project / objects).resolve()), object_format
        )
        # Without this list, git looks for the parents that a shallow clone lacks.
        if (shallow := (project / objects).parent / "shallow").is_file():
            (self.store.folder / "shallow").write_bytes(shallow.read_bytes())

    def within(self, folder: str) -> "Repository":
        """For the project in a subfolder, with the same snapshots."""
        inner = copy(self)
        inner.prefix = f"{self.prefix}{folder.rstrip('/')}/"
        inner.project = self.project / folder
        if inner.project.resolve() != inner.project or not inner.project.is_dir():
            # The checkout lacks it, or has a link there, and must stay as it is.
            inner.project = Path(tempfile.mkdtemp(dir=self.scratch))
        return inner

    def snapshot(self, revision: str) -> Snapshot:
        refuse_ambiguous(self.git, revision)
        commit = self._commit(revision)
        if commit is not None:
            return Snapshot(self.store, commit, self.prefix, commit)
        if self._commit("HEAD") is None:
            raise CodegenieError(
                f"The current branch of {self.root} has no commits yet.", "Commit the base first."
            )
        remedy = "Check its spelling, or fetch it with `git fetch`."
        raise CodegenieError(
            f"The revision {revision!r} is not in this repository.",
            _DEEPEN if self.is_shallow() else remedy,
        )

    def working_tree(self) -> Snapshot:
        """All files that are not ignored. It is HEAD itself where nothing has changed."""
        head = self.snapshot("HEAD")
        return self._uncommitted(head, write_working_tree(self.git, self.store), WORKING_TREE)

    def staged(self) -> Snapshot:
        """What the next commit would hold. It is HEAD itself where nothing is staged."""
        head = self.snapshot("HEAD")
        return self._uncommitted(head, write_staged_tree(self.git, self.store), "staged")

    def _uncommitted(self, head: Snapshot, tree: str, label: str) -> Snapshot:
        """`tree` as a commit on `head`, in the store only; or `head`, if it has that tree."""
        if tree == head.tree_id:
            return head
        commit = self.store.commit(tree, head.commit, label.capitalize())
        return Snapshot(self.store, commit, self.prefix, label)

    def apply(self, base: Snapshot, patch: bytes) -> Snapshot:
        tree = apply_patch(self.store, base.commit, patch, self.prefix)
        commit = self.store.commit(tree, base.commit, "Patch")
        return Snapshot(self.store, commit, self.prefix, "patch")

    def edit(self, base: Snapshot, files: Mapping[str, bytes | None], message: str) -> Snapshot:
        """A commit on `base`, in the store only, that writes `files`. None deletes a file."""
        return self._stamped(base, base.tree_with(files), message)

    def recommit(self, base: Snapshot, content: Snapshot, message: str) -> Snapshot:
        """As `edit`, with exactly the files of `content`."""
        return self._stamped(base, content.tree_id, message)

    def paragraphs_of(self, snapshot: Snapshot) -> list[str]:
        """The message that `edit` was given for it."""
        flags = ("-1", "--no-show-signature", "--format=%B")
        message = self.store.git.line("log", *flags, snapshot.commit)
        return message.rpartition(f"\n\n{TRAILER}:")[0].split("\n\n")

    def _stamped(self, base: Snapshot, tree: str, message: str) -> Snapshot:
        message = f"{message.strip()}\n\n{TRAILER}: {tree}\n"
        commit = self.store.commit(tree, base.commit, message, **self._author)
        return Snapshot(self.store, commit, self.prefix, commit)

    def fork_point(self, head: Snapshot, *, merging: bool = False) -> Snapshot:
        """Where `head` left the default branch. With `merging`, an open merge counts as made."""
        branch = next(iter(default_branches(self.git)), None)
        tips = [head.commit]
        if merging and self.git.path_of("MERGE_HEAD").exists():
            tips.append("MERGE_HEAD")
        if branch and (commit := self.git.line_or_none("merge-base", branch.ref, *tips)):
            return self.snapshot(commit)
        cause = f"it shares no commit with {branch}" if branch else "there is no default branch"
        deepen = f" {_DEEPEN}" if self.is_shallow() else ""
        raise CodegenieError(
            f"Can't tell what the base is: {cause}.",
            f"Pass --base REV, or --base HEAD for the uncommitted changes alone.{deepen}",
        )

    def has_diverged(self, base: Snapshot, head: Snapshot) -> bool:
        """Whether the base has commits that the head lacks."""
        parent = head.commit
        if head.label != head.commit:  # made here, so the user's git knows only its parent
            parent = self.store.git.line("cat-file", "commit", head.commit).split()[3]
        done = self.git.attempt("merge-base", "--is-ancestor", base.commit, parent)
        return done.exit_code == 1 and not self.is_shallow()

    def is_shallow(self) -> bool:
        return self.git.line("rev-parse", "--is-shallow-repository") == "true"

    @cached_property
    def _author(self) -> dict[str, str]:
        variables = {}
        for field in ("name", "email"):
            configured = self.git.line_or_none("config", f"user.{field}")
            for name in (f"GIT_AUTHOR_{field.upper()}", f"GIT_COMMITTER_{field.upper()}"):
                if value := os.environ.get(name, configured):
                    variables[name] = value
        return variables

    def _commit(self, revision: str) -> str | None:
        flags = ("--verify", "--quiet", "--end-of-options")
        commit = self.git.line_or_none("rev-parse", *flags, f"{revision}^{{commit}}")
        return None if commit is None or commit.startswith("^") else commit


def _object_folders(objects: Path) -> list[Path]:
    """The repository's objects, and those of its submodules."""
    found = [objects]
    for modules in (objects.parent / "modules", *objects.parent.glob("worktrees/*/modules")):
        for folder, names, files in os.walk(modules):
            if "objects" in names and "HEAD" in files:
                found.append(Path(folder, "objects"))
                names[:] = [name for name in names if name == "modules"]
    return found
