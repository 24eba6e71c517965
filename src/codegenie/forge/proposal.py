"""A pull request that is yet to be opened. It takes no clone, so a fleet can choose among them."""

from dataclasses import dataclass

from msgspec import Struct

from codegenie.forge.description import purpose_of, was_closed_by_codegenie
from codegenie.forge.protocol import Forge, Pull
from codegenie.report.documents.fix import ClosedPullRequest, FixDocument, PullRequest
from codegenie.text import one_line

_DECLINED = "A person closed it, and this fix removes no other advisory. Reopen it to get the fix."


class Proposal(Struct, frozen=True, kw_only=True):
    forge: str
    """A key of FORGES."""
    api: str
    slug: str
    branch: str
    base: str
    title: str
    body: str


@dataclass(frozen=True)
class Settled:
    """What became of a fix's pull request. At most one of these is set."""

    pull: PullRequest | None = None
    closed: ClosedPullRequest | None = None
    held: Proposal | None = None

    def added_to(self, document: FixDocument) -> FixDocument:
        document.pull_request, document.closed_pull_request = self.pull, self.closed
        return document

    @property
    def paragraph(self) -> str:
        """To follow a report. It may be empty."""
        if self.closed:
            state = "not opened again" if self.closed.by == "person" else "closed"
            return f"\n\nPull request {state}: {one_line(self.closed.url)}\n{self.closed.reason}"
        return (
            f"\n\nPull request {self.pull.action}: {one_line(self.pull.url)}" if self.pull else ""
        )


def declined(proposal: Proposal, pulls: list[Pull]) -> ClosedPullRequest | None:
    """The last that a person has closed, if the proposal adds no advisory to all such."""
    wanted, offered, closed = purpose_of(proposal.body), set[str](), []
    for pull in pulls:
        if (pull.state, pull.base) != ("closed", proposal.base) or was_closed_by_codegenie(
            pull.body
        ):
            continue
        if not wanted or not (purpose := purpose_of(pull.body)):
            if pull.title == proposal.title:  # which counts the findings
                return ClosedPullRequest(pull.number, pull.url, "person", _DECLINED)
        elif purpose.project == wanted.project:
            offered |= purpose.advisories
            closed.append(pull)
    if not wanted or not closed or wanted.advisories - offered:
        return None
    last = max(closed, key=lambda pull: pull.number)
    return ClosedPullRequest(last.number, last.url, "person", _DECLINED)


def open_proposal(forge: Forge, proposal: Proposal) -> Settled:
    """Doing it again opens no second one."""
    pulls = forge.pulls(proposal.slug, proposal.branch)
    pull = next((p for p in pulls if (p.state, p.base) == ("open", proposal.base)), None)
    if not pull and (closed := declined(proposal, pulls)):
        return Settled(closed=closed)
    pull = pull or forge.create(
        proposal.slug, proposal.branch, proposal.base, proposal.title, proposal.body
    )
    return Settled(PullRequest(pull.number, pull.url, "opened"))
