"""A GitHub organisation or a GitLab group in the place of a list."""

import os
import re
from collections import Counter
from dataclasses import dataclass

from codegenie.errors import CodegenieError
from codegenie.fleet.address import parse_address
from codegenie.fleet.journal import Journal
from codegenie.fleet.listing import ListedRepository, Listing, read_list
from codegenie.forge.choice import FORGES
from codegenie.forge.protocol import HostedRepository
from codegenie.report.fleet_summary import passed_over
from codegenie.text import Progress, first_few, plural

_OWNERS = {"github": r"\w[\w-]*", "gitlab": r"\w[\w.-]*(/\w[\w.-]*)*"}


@dataclass(frozen=True)
class Selection:
    topics: tuple[str, ...] = ()
    """A repository needs one of them."""
    include_archived: bool = False
    include_forks: bool = False

    def reason_against(self, repository: HostedRepository) -> str | None:
        topics = {topic.lower() for topic in repository.topics}
        reasons = {
            "topic": self.topics and topics.isdisjoint(map(str.lower, self.topics)),
            "archived": repository.archived and not self.include_archived,
            "fork": repository.fork and not self.include_forks,
            "empty": repository.empty,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)


def listing_of(source: str, selection: Selection, say: Progress) -> Listing:
    """`source` is `github:ORG`, `gitlab:GROUP`, or what `read_list` takes."""
    kind, colon, owner = source.partition(":")
    if colon and kind in FORGES and not os.path.exists(source):
        return _discover(kind, owner.rstrip("/"), selection, say)
    if selection != Selection():
        raise CodegenieError(
            "--topic, --include-archived and --include-forks choose nothing from a list.",
            "Pass github:ORG or gitlab:GROUP in its place.",
        )
    return read_list(source)


def with_a_project(listing: Listing, journal: Journal) -> list[ListedRepository]:
    """Those that the report has. `listing` is told of the others, which only a clone showed."""
    if not listing.targets[0].forge:
        return listing.targets
    without = {at: listing.targets[at].name for at, done in journal.outcomes() if done.no_project}
    if len(without) == len(listing.targets):
        raise CodegenieError(
            "There is nothing to check: no repository has a project that a plugin recognises.",
            "Check what the token can see, and the flags.",
        )
    if without:
        listing.left_out["no_project"] = len(without)
        listing.notes.append(f"No project was found in {first_few([*without.values()], 20)}.")
    return [target for at, target in enumerate(listing.targets) if at not in without]


def _discover(kind: str, owner: str, selection: Selection, say: Progress) -> Listing:
    if not re.fullmatch(_OWNERS[kind], owner, re.ASCII):
        raise CodegenieError(
            f"What follows {kind}: is not the name of an organisation or the path of a group.",
            "Write github:acme or gitlab:acme/web. GITHUB_API_URL or GITLAB_HOST names the server.",
        )
    forge = FORGES[kind](say)
    found = {repository.clone_url: repository for repository in forge.repositories(owner)}
    reasons = {url: selection.reason_against(found[url]) for url in sorted(found)}
    listing = Listing(
        targets=[_target(url, kind) for url, reason in reasons.items() if not reason],
        left_out=dict(Counter(filter(None, reasons.values()))),
    )
    if not forge.api.token:
        variable = forge.api.token_variable
        listing.notes.append(f"{variable} is not set, so only public repositories were listed.")
    counts = passed_over(listing.left_out)
    tally = f"{kind}:{owner} has {plural(len(found), 'repository', 'repositories')}"
    tally += f"; left out {counts}" if counts else ""
    if not listing.targets:
        remedy = " ".join(listing.notes) or "Check what the token can see, and the flags."
        raise CodegenieError(f"There is nothing to check: {tally}.", remedy)
    for line in (tally, *listing.notes):
        say(line)
    return listing


def _target(url: str, kind: str) -> ListedRepository:
    try:
        address = parse_address(url)
    except CodegenieError:
        address = None
    if not address or address.url != url or not url.startswith(("https://", "http://")):
        raise CodegenieError("The server has listed a repository without a plain web address.")
    return ListedRepository(url.removesuffix(".git"), url, address.identity, forge=kind)
