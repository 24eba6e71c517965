"""A merge, rebase or the like that git has stopped in the middle of."""

from codegenie.errors import CodegenieError
from codegenie.git.command import Git
from codegenie.git.wording import some_of

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def unfinished_operation(git: Git) -> str | None:
    """The git command that waits to be continued."""
    folder = git.path_of("HEAD").parent
    return next((name for mark, name in _OPERATIONS.items() if (folder / mark).exists()), None)


def conflicted_paths(git: Git) -> list[str]:
    return sorted({row.partition("\t")[2] for row in git.fields("ls-files", "-z", "--unmerged")})


def refuse_conflicts(git: Git) -> None:
    if paths := conflicted_paths(git):
        operation = unfinished_operation(git)
        way_out = f" To give up the {operation}, run `git {operation} --abort`."
        raise CodegenieError(
            f"There are unresolved merge conflicts in {some_of(paths)}.",
            f"Resolve them, and `git add` the files.{way_out if operation else ''}",
        )
