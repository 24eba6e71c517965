"""What codegenie asks of GitHub and of GitLab. Nothing here merges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from codegenie.forge.api import Api


@dataclass(frozen=True)
class Pull:
    """A pull request, or a merge request."""

    number: int
    url: str
    title: str
    body: str
    base: str
    state: Literal["open", "closed", "merged"]


@dataclass(frozen=True, kw_only=True)
class HostedRepository:
    clone_url: str
    topics: Sequence[str]
    archived: bool
    fork: bool
    empty: bool = False


class Forge(Protocol):
    """A `slug` is a repository's path there, such as `owner/name`."""

    @property
    def api(self) -> Api: ...

    @property
    def web(self) -> str:
        """The address under which its repositories are."""

    def repositories(self, owner: str) -> list[HostedRepository]:
        """All that the token can see in an organisation, or in a group and its subgroups."""

    def files_url(self, slug: str, commit: str) -> str: ...

    def pulls(self, slug: str, branch: str) -> list[Pull]:
        """From the repository's own `branch`, in any state."""

    def create(self, slug: str, branch: str, base: str, title: str, body: str) -> Pull: ...

    def update(self, slug: str, pull: Pull, title: str, body: str) -> None: ...

    def close(self, slug: str, pull: Pull, body: str) -> None:
        """In one step, so that none is closed without the new `body`."""
