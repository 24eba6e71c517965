"""Pushing codegenie's branch, and opening, updating or closing its pull request."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.exec import Completed
from codegenie.fix.result import FixResult
from codegenie.forge import description
from codegenie.forge.choice import forge_for
from codegenie.forge.proposal import Proposal, Settled, declined, open_proposal
from codegenie.forge.protocol import Forge, Pull
from codegenie.forge.remote import Origin, origin_url
from codegenie.forge.unfiltered import is_rid_of, removed_advisories
from codegenie.git import open_repository
from codegenie.git.branch import first_persons_commit
from codegenie.git.command import Git
from codegenie.report.documents.fix import ClosedPullRequest, PullRequest
from codegenie.report.fix_markdown import fix_markdown
from codegenie.text import Progress, ignore, plural, tail

_ANOTHER_NAME = "Once that work is merged or dropped, delete its branch. Or pass another --branch."


def is_open(remote_url: str, branch: str, number: int) -> bool:
    forge, slug = forge_for(remote_url)
    return any((pull.number, pull.state) == (number, "open") for pull in forge.pulls(slug, branch))


@dataclass(frozen=True)
class _Remote:
    """What origin has. The branch and its open pull request are codegenie's to replace."""

    target: str
    commit: str | None
    pull: Pull | None
    all_pulls: list[Pull]


@dataclass(frozen=True)
class Destination:
    """Where a pull request will go. It is found and checked before the slow work starts."""

    git: Git
    forge: Forge
    slug: str
    project: str
    """Its folder, from the repository's root."""
    base_branch: str
    branch: str

    @classmethod
    def of(cls, project: Path, branch: str, progress: Progress = ignore) -> "Destination":
        with open_repository(project) as repository:
            git, head = repository.git, repository.snapshot("HEAD").commit
        forge, slug = forge_for(origin_url(git, "--pr"), progress)
        current = git.line_or_none("symbolic-ref", "--quiet", "HEAD")
        if current is None or current == f"refs/heads/{branch}":
            raise CodegenieError(
                "--pr can't tell which branch the pull request is for.",
                "Check out the branch that it should be merged into.",
            )
        base_branch = current.removeprefix("refs/heads/")
        destination = cls(git, forge, slug, repository.prefix, base_branch, branch)
        destination._inspect(head)
        return destination

    def settle(
        self, result: FixResult, advisories: str | Path | None, *, hold: bool = False
    ) -> Settled:
        """Bring the pull request in line with `result`. `advisories` is what that was made with."""
        source = None if advisories is None else Path(advisories)
        if result.commit is None:
            return Settled() if result.stopped else self.withdraw(result.base, source)
        with open_repository(self.git.folder / self.project) as repository:
            sides = repository.snapshot(result.base), repository.snapshot(result.commit)
            removed = removed_advisories(*sides, source)
        fixed = plural(len(result.fixed), "known vulnerability", "known vulnerabilities")
        title = f"Upgrade dependencies to fix {fixed}"
        if not result.fixed and result.commits:  # such as the removal of needless overrides
            title = result.commits[0].title
        return self.propose(
            result.base,
            result.commit,
            title + " (unproven)" * result.unproven,
            lambda files: fix_markdown(result, files),
            removed | {finding.advisory for finding in result.fixed},
            hold=hold,
        )

    def propose(
        self,
        base: str,
        commit: str,
        title: str,
        describe: Callable[[str], str],
        fixes: Collection[str],
        *,
        hold: bool = False,
    ) -> Settled:
        """Publish `commit`, which was made on `base`. With `hold`, open no new pull request.

        `describe` is given the web address of the published files.
        """

        def proposal_at(published: str) -> Proposal:
            body = describe(self.forge.files_url(self.slug, published))
            purpose = description.Purpose(self.project, frozenset(fixes))
            return Proposal(
                forge=self.forge.api.name.lower(),
                api=self.forge.api.url,
                slug=self.slug,
                branch=self.branch,
                base=self.base_branch,
                title=title,
                body=description.described(body, purpose),
            )

        remote, proposal = self._inspect(base), proposal_at(commit)
        if not remote.pull and (closed := declined(proposal, remote.all_pulls)):
            return Settled(closed=closed)
        pushed = self._origin.push(self.branch, remote.commit, base, commit)
        if not pushed and remote.commit:
            proposal = proposal_at(remote.commit)
        if not (pull := remote.pull):
            return Settled(held=proposal) if hold else open_proposal(self.forge, proposal)
        if (pull.title, pull.body) != (title, proposal.body):
            self.forge.update(self.slug, pull, title, proposal.body)
        return Settled(PullRequest(pull.number, pull.url, "updated" if pushed else "unchanged"))

    def withdraw(self, base: str, advisories: Path | None) -> Settled:
        """Close the pull request if `base`, the newest commit of its target, does not need it."""
        remote = self._inspect(base)
        pull = remote.pull
        purpose = description.purpose_of(pull.body) if pull else None
        if not pull or not purpose or not purpose.advisories or purpose.project != self.project:
            return Settled()
        reopened = description.was_closed_by_codegenie(pull.body)
        if reopened or base != remote.target or not remote.commit:
            return Settled()
        with open_repository(self.git.folder / self.project) as repository:
            if not is_rid_of(repository.snapshot(base), purpose.advisories, advisories):
                return Settled()
        reason = f"At {base[:10]}, its target branch has none of the advisories that it would fix."
        self.forge.close(self.slug, pull, description.closing(pull.body, reason))
        return Settled(closed=ClosedPullRequest(pull.number, pull.url, "codegenie", reason))

    def _inspect(self, base: str) -> _Remote:
        pulls = self.forge.pulls(self.slug, self.branch)
        opened = [pull for pull in pulls if pull.state == "open"]
        for pull in opened:
            if description.MARKER not in pull.body or pull.base != self.base_branch:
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
        return _Remote(target, old, next(iter(opened), None), pulls)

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
        said = re.sub(r"//[^/\s]*@", "//", done.output).replace(self.forge.api.token, "***")
        return CodegenieError(
            f"`git {command}` failed for origin:\n{tail(said, 6)}",
            "Someone has just pushed to the branch. Run this again."
            if "stale info" in said
            else "Check that `git push origin` works here without asking for a password.",
        )
