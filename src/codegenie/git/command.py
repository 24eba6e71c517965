"""Running git so that nothing in a repository gets to run code."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.exec import Completed, run
from codegenie.text import tail

_INERT = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "gc.auto=0")
# Git sets these for its hooks, where they would redirect every command to the hook's repository.
_LOCATORS = frozenset(
    f"GIT_{name}"
    for name in ("DIR", "WORK_TREE", "INDEX_FILE", "PREFIX", "COMMON_DIR", "OBJECT_DIRECTORY")
)
_MAX_OUTPUT = 512 * 1024 * 1024
NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass(frozen=True)
class Git:
    """git, started in `folder` with extra variables."""

    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    remedy: str = ""
    """What is likely to help if a command fails."""

    def with_env(self, **variables: str) -> "Git":
        return replace(self, env={**self.env, **variables})

    def attempt(self, *args: str, stdin: bytes | None = None) -> Completed:
        env = {name: value for name, value in os.environ.items() if name not in _LOCATORS}
        env |= {
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "LC_ALL": "C",
            **self.env,
        }
        argv = ["git", *_INERT, *args]
        return run(argv, cwd=self.folder, env=env, stdin=stdin, max_output=_MAX_OUTPUT)

    def output(self, *args: str, stdin: bytes | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin)
        if not done.ok:
            said = tail(done.stderr.decode(errors="replace"), 5)
            raise CodegenieError(f"git failed in {self.folder}:\n{said}", self.remedy)
        return done.stdout

    def line(self, *args: str, stdin: bytes | None = None) -> str:
        return os.fsdecode(self.output(*args, stdin=stdin)).removesuffix("\n")

    def line_or_none(self, *args: str) -> str | None:
        done = self.attempt(*args)
        return os.fsdecode(done.stdout).removesuffix("\n") if done.ok else None

    def path_of(self, name: str) -> Path:
        """Where the repository keeps such a thing as its `index` or its `objects`."""
        return self.folder / self.line("rev-parse", "--git-path", name)

    def tree_of(self, revision: str) -> str:
        return self.line("rev-parse", f"{revision}^{{tree}}")

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", commit, of).ok

    def fields(self, *args: str, paths: Iterable[str] = ()) -> list[str]:
        """The output of a command that was given `-z`. It gets `paths` on stdin."""
        stdin = os.fsencode("".join(f"{path}\0" for path in paths))
        return os.fsdecode(self.output(*args, stdin=stdin)).split("\0")[:-1]
