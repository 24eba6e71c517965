"""Clones of listed URLs: throw-away ones to read, and lasting ones that hold a branch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import platformdirs

from codegenie.cache import scratch_folder
from codegenie.errors import CodegenieError
from codegenie.files import private_folder, remove
from codegenie.fleet.listing import PROTOCOLS, ListedRepository, slug
from codegenie.forge.remote import Unreachable, remote
from codegenie.gate.state import STATE_FOLDER
from codegenie.git.command import Git

_FETCHED = "refs/codegenie/fetched"


def fleet_folder(name: str) -> Path:
    """In the user's state folder, where `cache clear` and eviction never look."""
    folder = platformdirs.user_state_path("codegenie") / "fleet" / name
    return private_folder(folder, "XDG_STATE_HOME")


@contextmanager
def signed_in(target: ListedRepository, login: str) -> Iterator[None]:
    """Lend git the URL's login through the environment, which git writes to no file.

    The block must run nothing but git, and the process nothing else meanwhile.
    """
    variables = {"GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS)} if target.is_url else {}
    if login:
        count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        whole = target.location.replace("://", f"://{login}@", 1)
        variables |= {
            "GIT_CONFIG_COUNT": str(count + 1),
            f"GIT_CONFIG_KEY_{count}": f"url.{whole}.insteadOf",
            f"GIT_CONFIG_VALUE_{count}": target.location,
        }
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    except CodegenieError as error:
        problem, secret = error.problem, login.partition(":")[2] or login
        for spelling in filter(None, (login, secret, unquote(secret))):
            problem = problem.replace(spelling, "***")
        raise type(error)(problem, error.remedy) from None
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def clone(url: str, folder: Path, *, shallow: bool = False) -> None:
    """The default branch, without hooks, and without the filters that its files ask for."""
    with scratch_folder() as template:
        (template / "info").mkdir()
        (template / "info/attributes").write_text("* -filter\n")
        flags = ["--quiet", "--single-branch", "--no-tags", "--no-recurse-submodules"]
        flags += ["--origin=origin", f"--template={template}", "--", url, str(folder)]
        try:
            remote(Git(template), "clone", *(["--depth=1"] if shallow else []), *flags)
        except Unreachable as error:
            if "does not support shallow" not in error.problem:
                raise
            remote(Git(template), "clone", *flags)


@contextmanager
def lasting_clone(target: ListedRepository, login: str) -> Iterator[Path]:
    """The URL's clone, up to date. No other process has it during the block."""
    from filelock import FileLock

    folder = fleet_folder("clones") / slug(target.identity, target.identity)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        is_new = not folder.exists()
        with signed_in(target, login):
            clone_or_update(target.location, folder)
        try:
            yield folder
        finally:
            # A branch or a gate's log is the only reason to keep a clone.
            branches = Git(folder).line("for-each-ref", "refs/heads").splitlines()
            if is_new and not branches[1:] and not any(folder.glob(f"{STATE_FOLDER}/logs/*/*")):
                remove(folder)


def clone_or_update(url: str, folder: Path) -> None:
    """Check out the remote's default branch as it is now. Other branches stay."""
    if not folder.exists():
        draft = folder.with_name(f".{folder.name}.draft")
        remove(draft)
        clone(url, draft)
        draft.rename(folder)
        return
    git, own = Git(folder, {"GIT_DIR": str(folder / ".git")}), folder / ".git"
    for lock in (*own.glob("*.lock"), *own.glob("refs/**/*.lock")):  # of a git that was killed
        lock.unlink()
    git.output("config", "remote.origin.url", url)
    head = remote(git, "ls-remote", "--symref", "origin", "HEAD").partition("\t")[0]
    if not head.startswith("ref: refs/heads/"):
        raise CodegenieError("The repository has no default branch.")
    branch = head.removeprefix("ref: refs/heads/")
    unfinished = own / "codegenie-checkout"
    unpushed = ("rev-list", "-1", f"refs/heads/{branch}", "--not", "--remotes", "--")
    if not unfinished.exists() and (
        git.line("status", "--porcelain", "--untracked-files=no") or git.line_or_none(*unpushed)
    ):
        raise CodegenieError(
            f"The clone at {folder} has changes that updating it would lose.",
            "Commit them on a branch of your own, or delete the folder.",
        )
    flags = ("--quiet", "--no-tags", "--no-recurse-submodules", "--refmap=")
    remote(git, "fetch", *flags, "origin", f"+refs/heads/{branch}:{_FETCHED}")
    unfinished.touch()
    git.output("update-ref", f"refs/remotes/origin/{branch}", _FETCHED)
    git.output("checkout", "--quiet", "--force", "-B", branch, _FETCHED, "--")
    unfinished.unlink()
