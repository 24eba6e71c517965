"""Settings files in the user's checkout, and which of them are the user's own."""

import tempfile
from pathlib import Path

from codegenie import Snapshot
from codegenie.ext import Git, decode


def places(snapshot: Snapshot, name: str) -> list[str]:
    """The file of this name in each folder from the repository's root down to the project."""
    depth = len(Path(snapshot.repository_path("")).parts)
    return ["../" * level + name for level in range(depth, -1, -1)]


def on_disk(path: Path) -> str:
    try:
        return decode(path.read_bytes()) if path.is_file() else ""
    except OSError:
        return ""


def at_head(checkout: Path, path: str) -> str | None:
    done = Git(checkout).attempt("cat-file", "blob", f"HEAD:./{path}")
    return decode(done.stdout) if done.ok else None


def is_ignored(base: Snapshot, checkout: Path, path: str) -> bool:
    """By the base's rules or the user's. A line that the patch adds to .gitignore has no say."""
    with tempfile.TemporaryDirectory() as root:
        for rules in places(base, ".gitignore"):
            if rules in base:
                copy = Path(root, base.repository_path(rules))
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(base.read(rules))
        ask = ("check-ignore", "--quiet", "--no-index", "--", f"./{base.repository_path(path)}")
        return Git(checkout).attempt(f"--work-tree={root}", *ask).ok


def own_text(base: Snapshot, checkout: Path, path: str) -> str:
    """The file's text if git ignores it and does not track it, so that no patch can hold it."""
    if path in base or not (text := on_disk(checkout / path)):
        return ""
    staged = Git(checkout).line_or_none("ls-files", "--", path)
    tracked = staged or at_head(checkout, path) is not None
    return text if not tracked and is_ignored(base, checkout, path) else ""
