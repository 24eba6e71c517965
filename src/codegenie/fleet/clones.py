"""Clones of listed URLs: throw-away ones to read, and lasting ones that hold a branch."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import platformdirs

from codegenie.cache import scratch_folder
from codegenie.errors import CodegenieError
from codegenie.files import private_folder, remove
from codegenie.fleet.git_locks import locked_index
from codegenie.fleet.listing import ListedRepository, slug
from codegenie.fleet.logins import signed_in
from codegenie.fleet.projectless import require_a_project
from codegenie.forge.remote import Unreachable, remote
from codegenie.forge.tokens import tokens_withheld
from codegenie.gate.state import STATE_FOLDER
from codegenie.git.branch import fetch_arguments
from codegenie.git.command import Git

_HEADS = "refs/heads/"


def fleet_folder(name: str) -> Path:
    """In the user's state folder, where `cache clear` never looks."""
    folder = platformdirs.user_state_path("codegenie") / "fleet" / name
    return private_folder(folder, "XDG_STATE_HOME")


def clone_folder(target: ListedRepository) -> Path:
    """Where the lasting clone is, or would be. A new one's name can't show a password."""
    folder = fleet_folder("clones") / slug(target.identity, target.identity)
    if folder.exists() or not target.safe_name:
        return folder
    return folder.with_name(slug(target.safe_name.rpartition("(")[0], target.identity))


def remote_tips(target: ListedRepository, login: str, *branches: str) -> dict[str, str]:
    """The commit of each of `branches` that the URL has, without a clone.

    `base` is the commit of the listed branch, or of the default one, and `base_name` its name.
    """
    with scratch_folder() as empty, signed_in(target, login):
        name, tips = _tips(Git(empty), target.location, target.ref, *branches)
    found = {branch: tips[branch] for branch in branches if branch in tips}
    return found | {"base": tips[name], "base_name": name}


@contextmanager
def passing_clone(target: ListedRepository, login: str, *, shallow: bool) -> Iterator[Path]:
    """The project's folder, in a clone that ends with the block."""
    with scratch_folder() as scratch:
        with signed_in(target, login):
            clone(target.location, scratch / "clone", target.ref, shallow=shallow)
        with _distrusted(target):
            yield _project_in(scratch / "clone", target)


@contextmanager
def lasting_clone(target: ListedRepository, login: str) -> Iterator[Path]:
    """The project's folder in the URL's clone, up to date. No other run has it during the block."""
    from filelock import FileLock

    folder = clone_folder(target)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        is_new = not folder.exists()
        with signed_in(target, login):
            clone_or_update(target.location, folder, target.ref)
        try:
            with _distrusted(target):
                yield _project_in(folder, target)
        finally:
            # A branch or a gate's log is the only reason to keep a clone.
            branches = Git(folder).line("for-each-ref", "refs/heads").splitlines()
            logs = (folder / target.subfolder).glob(f"{STATE_FOLDER}/logs/*/*")
            if is_new and not branches[1:] and not any(logs):
                remove(folder)


def clone(url: str, folder: Path, ref: str = "", *, shallow: bool = False) -> None:
    """One branch, without hooks, and without the filters that its files ask for."""
    with scratch_folder() as template:
        (template / "info").mkdir()
        (template / "info/attributes").write_text("* -filter\n")
        flags = ["--quiet", "--single-branch", "--no-tags", "--no-recurse-submodules"]
        if ref:  # --branch would take a tag too, and its error would repeat the name
            flags.append(f"--branch={_tips(Git(template), url, ref)[0]}")
        flags += ["--origin=origin", f"--template={template}", "--", url, str(folder)]
        try:
            remote(Git(template), "clone", *(["--depth=1"] if shallow else []), *flags)
        except Unreachable as error:
            if "does not support shallow" not in error.problem:
                raise
            remote(Git(template), "clone", *flags)


def clone_or_update(url: str, folder: Path, ref: str = "") -> None:
    """Check out the remote's `ref`, or its default branch, as it is now. Other branches stay."""
    if not folder.exists():
        draft = folder.with_name(f".{folder.name}.draft")
        remove(draft)
        clone(url, draft, ref)
        draft.rename(folder)
        return
    own = folder / ".git"
    with locked_index(Git(folder, {"GIT_DIR": str(own)}), own) as git:
        git.output("config", "remote.origin.url", url)
        branch, tips = _tips(git, "origin", ref)
        unfinished = own / "codegenie-checkout"
        unpushed = ("rev-list", "-1", _HEADS + branch, "--not", "--remotes", "--")
        if not unfinished.exists() and (
            git.line("status", "--porcelain", "--untracked-files=no") or git.line_or_none(*unpushed)
        ):
            raise CodegenieError(
                f"The clone at {folder} has changes that updating it would lose.",
                "Commit them on a branch of your own, or delete the folder.",
            )
        remote(git, *fetch_arguments(_HEADS + branch))
        unfinished.touch()
        git.output("update-ref", f"refs/remotes/origin/{branch}", tips[branch])
        git.output("checkout", "--quiet", "--force", "-B", branch, tips[branch], "--")
    unfinished.unlink()


def _tips(git: Git, url: str, ref: str, *others: str) -> tuple[str, dict[str, str]]:
    """The name of `ref`, or of the default branch, and the commits of it and of `others`."""
    wanted = [_HEADS + name for name in (ref, *others) if name]
    lines = remote(git, "ls-remote", "--symref", "--", url, "HEAD", *wanted).splitlines()
    tips, default = {}, ""
    for value, _, name in (line.partition("\t") for line in lines):
        if not value.startswith("ref: "):
            tips[name] = value
        elif name == "HEAD":
            default = value.removeprefix(f"ref: {_HEADS}")
    found = {name.removeprefix(_HEADS): tips[name] for name in wanted if name in tips}
    if default and "HEAD" in tips:
        found[default] = tips["HEAD"]
    if ref and ref not in found:
        raise CodegenieError(
            "The repository has no branch of the name that the list gives.",
            "Write URL#branch or URL#branch:subfolder. A tag or a commit won't do.",
        )
    if not ref and default not in found:
        raise CodegenieError("The repository has no default branch.")
    return ref or default, found


def _distrusted(target: ListedRepository) -> AbstractContextManager[None]:
    """Nobody has chosen a discovered repository, and the token opens all the others."""
    return tokens_withheld() if target.forge else nullcontext()


def _project_in(root: Path, target: ListedRepository) -> Path:
    project = root / target.subfolder
    if not os.path.isdir(project) or project.resolve() != root.resolve() / target.subfolder:
        raise CodegenieError(
            "The repository has no subfolder of the name that the list gives, or it is a link.",
            "Write its path from the repository's root, as in URL#main:packages/api.",
        )
    if target.forge:
        require_a_project(project)
    return project
