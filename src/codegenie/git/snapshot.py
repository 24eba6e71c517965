"""A project's files at one revision, as git holds them."""

import hashlib
import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from codegenie.errors import CodegenieError
from codegenie.files import decode, remove
from codegenie.git.store import SUBMODULE, SYMLINK, Store, TreeEntry, create_git_dir

MAX_FILE_BYTES = 128 * 1024 * 1024
_MAX_LINK_HOPS = 40


class Snapshot:
    """Paths are POSIX and start at the project's folder; `../` reaches the rest of the repository.

    The files of checked-out submodules are included. Reading follows symbolic links.
    """

    def __init__(self, store: Store, commit: str, prefix: str, label: str) -> None:
        self._store = store
        self._prefix = prefix
        self._contents: dict[str, bytes] = {}
        self.commit = commit
        self.label = label
        """What a person would call it: a commit id, or "working tree"."""

    @cached_property
    def memo(self) -> dict[str, Any]:
        """Shared by all snapshots of a run, for what must stay the same throughout it."""
        return self._store.memo

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """Every file in the project's folder, sorted."""
        files = (path for path, entry in self._entries.items() if entry.mode != SUBMODULE)
        own = (path.removeprefix(self._prefix) for path in files if path.startswith(self._prefix))
        return tuple(sorted(own))

    def __contains__(self, path: str) -> bool:
        return self._file(path) is not None

    def blob(self, path: str) -> str | None:
        """An id of the file's content, or None if there is no such file."""
        entry = self._file(path)
        return entry.blob if entry else None

    def size(self, path: str) -> int:
        return self._require(path).size

    def read(self, path: str) -> bytes:
        self.preload([path])
        return self._contents[self._require(path).blob]

    def text(self, path: str) -> str:
        """The file without a byte order mark, and with LF line endings."""
        return decode(self.read(path))

    def text_or_none(self, path: str) -> str | None:
        return self.text(path) if path in self else None

    def preload(self, paths: Iterable[str]) -> None:
        """Fetch many files in one call to git, ahead of `read` or `text`."""
        blobs = set()
        for path in paths:
            self._refuse_large(path)
            blobs.add(self._require(path).blob)
        if wanted := list(blobs - self._contents.keys()):
            self._contents.update(zip(wanted, self._store.read(wanted), strict=True))

    def repository_path(self, path: str) -> str:
        """The same file, from the repository's root."""
        return posixpath.normpath(self._prefix + path)

    @cached_property
    def tree_id(self) -> str:
        """Equal for equal content."""
        return self._store.git.tree_of(self.commit)

    def ancestors(self, most: int) -> list[str]:
        """The nearest commits that this one is built on."""
        listed = self._store.git.line_or_none("rev-list", "--skip=1", f"-{most}", self.commit)
        return (listed or "").split()

    def at(self, commit: str) -> "Snapshot":
        """The same project at another commit."""
        return Snapshot(self._store, commit, self._prefix, commit)

    def within(self, folder: str) -> "Snapshot":
        """The same revision, with paths that start at one of its folders."""
        prefix = f"{self.repository_path(folder)}/".removeprefix("./")
        return Snapshot(self._store, self.commit, prefix, self.label)

    def with_files(self, files: Mapping[str, bytes]) -> "Snapshot":
        """With more files, for reading. A diff, a checkout or a commit made from it lacks them."""
        return _Extended(self, files)

    def edited(self, files: Mapping[str, bytes | None], label: str) -> "Snapshot":
        """One that can be checked out, and that no branch will hold. None deletes a file."""
        commit = self._store.commit(self.tree_with(files), self.commit, label)
        return Snapshot(self._store, commit, self._prefix, label)

    def tree_with(self, files: Mapping[str, bytes | None]) -> str:
        """The id of a new tree in the store. None deletes a file."""
        rows = []
        for path, content in files.items():
            name = self.repository_path(path)
            if content is None:
                rows.append(f"0 {'0' * len(self.commit)}\t{name}\0")
                continue
            old = self._entries.get(name)
            mode = "100755" if old and old.mode == "100755" else "100644"
            blob = self._store.git.line("hash-object", "-w", "--stdin", stdin=content)
            rows.append(f"{mode} {blob}\t{name}\0")
        with self._store.index(self.commit) as git:
            git.output("update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)))
            return git.line("write-tree")

    def describe(self, path: str) -> str:
        """A file's name for a message, which says on what side it is."""
        return f"{self.repository_path(path)} (in {self.label[:12]})"

    @contextmanager
    def at_fault(self) -> Iterator[None]:
        """A CodegenieError in the block is about this snapshot's content, and will say so."""
        try:
            yield
        except CodegenieError as error:
            error.side = error.side or self.label
            raise

    def checkout(self, root: Path, *, withheld: Iterable[str] = ()) -> Path:
        """Write the whole repository into the new folder `root`; return the project's folder.

        It gets a `.git` that holds this commit alone, because builds often ask git for it. The
        content of the `withheld` files is left out of that.
        """
        create_git_dir(root / ".git", self._store.object_format)
        git = self._store.git.with_env(
            GIT_WORK_TREE=str(root), GIT_INDEX_FILE=str(root / ".git/index")
        )
        git.output("read-tree", "--reset", "-u", self._tree)
        (root / ".git/HEAD").write_text(f"{self.commit}\n")
        (root / ".git/shallow").write_text(f"{self.commit}\n")
        listed = git.line("rev-list", "--objects", "--no-object-names", self.tree_id)
        secret = set(map(self.blob, withheld))
        kept = (name for name in (self.commit, *listed.split()) if name not in secret)
        objects = "".join(f"{name}\n" for name in kept).encode()
        # Packs are drafted among the store's objects, so both must be on one file system.
        pack = str(root / ".git/objects/pack/pack")
        git.output("pack-objects", "-q", "--window=0", "--compression=0", pack, stdin=objects)
        for link in self._escaping_links:
            remove(root / link)
        project = root / self._prefix
        project.mkdir(parents=True, exist_ok=True)
        return project

    @cached_property
    def _tree(self) -> str:
        """The commit's tree, with the content of each submodule at hand put in its place."""
        if self._entries is self._own_entries:
            return self.tree_id
        rows = "".join(f"{e.mode} {e.blob}\t{path}\0" for path, e in self._entries.items())
        with self._store.index() as git:
            git.output("update-index", "-z", "--index-info", stdin=os.fsencode(rows))
            return git.line("write-tree")

    @cached_property
    def _own_entries(self) -> dict[str, TreeEntry]:
        return self._store.entries(self.commit)

    @cached_property
    def _entries(self) -> dict[str, TreeEntry]:
        return self._with_submodules(self._own_entries)

    def _with_submodules(self, entries: dict[str, TreeEntry]) -> dict[str, TreeEntry]:
        for path, entry in [item for item in entries.items() if item[1].mode == SUBMODULE]:
            if self._store.has_commit(entry.blob):
                inner = self._with_submodules(self._store.entries(entry.blob))
                entries = entries | {f"{path}/{name}": file for name, file in inner.items()}
                del entries[path]
        return entries

    @property
    def absent_submodules(self) -> list[str]:
        """Those whose files are not on this machine, from the repository's root."""
        return [path for path, entry in self._entries.items() if entry.mode == SUBMODULE]

    @cached_property
    def links(self) -> dict[str, str]:
        """The target of each symbolic link, by its path from the repository's root."""
        links = {path: e.blob for path, e in self._entries.items() if e.mode == SYMLINK}
        targets = self._store.read(list(links.values())) if links else []
        return dict(zip(links, map(os.fsdecode, targets), strict=True))

    @cached_property
    def _escaping_links(self) -> frozenset[str]:
        return frozenset(link for link in self.links if self._follow(link) is None)

    def _follow(self, path: str) -> str | None:
        """Where a path from the repository's root really leads; None if out of the tree."""
        done: list[str] = []
        ahead = path.split("/")[::-1]
        hops = 0
        while ahead:
            part = ahead.pop()
            if part == "..":
                if not done:
                    return None
                done.pop()
            elif part not in ("", "."):
                target = self.links.get("/".join([*done, part]))
                if target is None:
                    done.append(part)
                    continue
                hops += 1
                if target.startswith("/") or hops > _MAX_LINK_HOPS:
                    return None
                ahead += target.split("/")[::-1]
        return "/".join(done)

    def _file(self, path: str) -> TreeEntry | None:
        entry = self._entries.get(self._prefix + path)
        if entry is None or entry.mode == SYMLINK:
            real = None if path.startswith("/") else self._follow(self._prefix + path)
            entry = self._entries.get(real or "")
        return entry if entry and entry.mode != SUBMODULE else None

    def _refuse_large(self, path: str) -> None:
        if self.size(path) > MAX_FILE_BYTES:
            raise CodegenieError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")

    def _require(self, path: str) -> TreeEntry:
        entry = self._file(path)
        if entry is None:
            raise FileNotFoundError(f"{path} is not a file in {self.label}")
        return entry


class _Extended(Snapshot):
    def __init__(self, original: Snapshot, files: Mapping[str, bytes]) -> None:
        self._original, self._files = original, files

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    @cached_property
    def paths(self) -> tuple[str, ...]:
        return tuple(sorted({*self._original.paths, *self._files}))

    def __contains__(self, path: str) -> bool:
        return path in self._files or path in self._original

    def blob(self, path: str) -> str | None:
        if path in self._files:
            return hashlib.sha256(self._files[path]).hexdigest()
        return self._original.blob(path)

    def size(self, path: str) -> int:
        return len(self._files[path]) if path in self._files else self._original.size(path)

    def read(self, path: str) -> bytes:
        return self._files[path] if path in self._files else self._original.read(path)

    def preload(self, paths: Iterable[str]) -> None:
        self._original.preload(path for path in paths if path not in self._files)
