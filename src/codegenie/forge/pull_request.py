"""Pushing codegenie's branch, and opening or updating its pull request."""

import re
from dataclasses import dataclass
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.exec import Completed
from codegenie.fix.result import FixResult
from codegenie.forge.github import GitHub, Pull, github_for
from codegenie.forge.remote import Origin, origin_url
from codegenie.git import open_repository
from codegenie.git.branch import first_persons_commit
from codegenie.git.command import Git
from codegenie.report.documents.fix import PullRequest
from codegenie.report.fix_markdown import fix_markdown
from codegenie.text import Progress, ignore, plural, tail

MARKER = "<!-- Written by codegenie, which rewrites this description at each update. -->"
_ANOTHER_NAME = "Once that work is merged or dropped, delete its branch. Or pass another --branch."


@dataclass(frozen=True)
class Destination:
    """Where a pull request will go. It is found and checked before the slow work starts."""

    git: Git
    github: GitHub
    base_branch: str
    branch: str

    @classmethod
    def of(cls, project: Path, branch: str, progress: Progress = ignore) -> "Destination":
        with open_repository(project) as repository:
            git, head = repository.git, repository.snapshot("HEAD").commit
        github = github_for(origin_url(git, "--pr"), progress)
        current = git.line_or_none("symbolic-ref", "--quiet", "HEAD")
        if current is None or current == f"refs/heads/{branch}":
            raise CodegenieError(
                "--pr can't tell which branch the pull request is for.",
                "Check out the branch that it should be merged into.",
            )
        destination = cls(git, github, current.removeprefix("refs/heads/"), branch)
        destination._inspect(head)
        return destination

    def propose_fix(self, result: FixResult) -> PullRequest | None:
        """None if there is nothing to merge."""
        if result.commit is None:
            return None
        fixed = plural(len(result.fixed), "known vulnerability", "known vulnerabilities")
        title = f"Upgrade dependencies to fix {fixed}{' (unproven)' * result.unproven}"
        return self.propose(result.base, result.commit, title, fix_markdown(result))

    def propose(self, base: str, commit: str, title: str, body: str) -> PullRequest:
        """Publish `commit`, which was made on `base`."""
        old, pull = self._inspect(base)
        pushed = self._origin.push(self.branch, old, base, commit)
        body = f"{body}\n\n{MARKER}"
        if pull is None:
            pull = self.github.create(self.branch, self.base_branch, title, body)
            return PullRequest(pull.number, pull.html_url, "opened")
        if (pull.title, pull.body) != (title, body):
            self.github.update(pull, title, body)
        return PullRequest(pull.number, pull.html_url, "updated" if pushed else "unchanged")

    def _inspect(self, base: str) -> tuple[str | None, Pull | None]:
        """The remote branch's commit and its open pull request, both codegenie's to replace."""
        pulls = self.github.open_pulls(self.branch)
        for pull in pulls:
            if MARKER not in (pull.body or "") or pull.base.ref != self.base_branch:
                raise CodegenieError(
                    f"The branch {self.branch} has an open pull request, number {pull.number}, "
                    f"that codegenie did not open for {self.base_branch}.",
                    _ANOTHER_NAME,
                )
        refs = f"refs/heads/{self.base_branch}", f"refs/heads/{self.branch}"
        target, old = map(self._origin.fetch(*refs).get, refs)
        if not target or not self.git.is_ancestor(base, target):
            raise CodegenieError(
                f"{self.base_branch} has commits that are not on origin, "
                "and the pull request would publish them.",
                "Push them first, or leave out --pr.",
            )
        if old and (commit := self._persons_commit(old, target)):
            raise CodegenieError(
                f"The branch {self.branch} on origin holds a commit that codegenie did not make "
                f"({commit[:10]}), so it is left as it is.",
                _ANOTHER_NAME,
            )
        return old, next(iter(pulls), None)

    def _persons_commit(self, old: str, target: str) -> str | None:
        # A branch such as main can be wholly within the target, and a push to it would be a merge.
        if not self.branch.startswith("codegenie/") and first_persons_commit(self.git, "-1", old):
            return old
        commit = first_persons_commit(self.git, old, "--not", target)
        if commit and self.git.line("rev-parse", "--is-shallow-repository") == "true":
            # Without history, the older commit that the branch was made on looks like its own.
            self._origin.fetch(f"refs/heads/{self.base_branch}", flags=["--unshallow"])
            return first_persons_commit(self.git, old, "--not", target)
        return commit

    @property
    def _origin(self) -> Origin:
        return Origin(self.git, self._explain)

    def _explain(self, command: str, done: Completed) -> CodegenieError:
        said = re.sub(r"//[^/\s]*@", "//", done.output).replace(self.github.token, "***")
        return CodegenieError(
            f"`git {command}` failed for origin:\n{tail(said, 6)}",
            "Someone has just pushed to the branch. Run this again."
            if "stale info" in said
            else "Check that `git push origin` works here without asking for a password.",
        )
