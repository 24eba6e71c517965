"""GitHub's REST API."""

import os
import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from msgspec import Struct

from codegenie.forge.api import Api
from codegenie.forge.protocol import HostedRepository, Pull
from codegenie.forge.tokens import token
from codegenie.text import Progress, ignore

PUBLIC_API = "https://api.github.com"
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_FORBIDDEN = (
    "The token needs read access to the repositories. For --pr it needs write access to pull "
    'requests, and in a workflow "Allow GitHub Actions to create and approve pull requests" in '
    "the repository's settings."
)


class _End(Struct):
    ref: str


class _Pull(Struct):
    number: int
    html_url: str
    title: str
    body: str | None
    state: str
    head: _End
    base: _End
    merged_at: str | None = None

    def plain(self) -> Pull:
        facts = self.number, self.html_url, self.title, self.body or "", self.base.ref
        if self.state == "open":
            return Pull(*facts, "open")
        return Pull(*facts, "merged" if self.merged_at else "closed")


class _Repository(Struct):
    clone_url: str
    fork: bool
    archived: bool = False
    topics: tuple[str, ...] = ()


@dataclass(frozen=True)
class GitHub:
    api: Api

    @classmethod
    def from_environment(cls, progress: Progress = ignore) -> "GitHub":
        api = Api(
            name="GitHub",
            url=os.environ.get("GITHUB_API_URL", "").strip().rstrip("/") or PUBLIC_API,
            url_variable="GITHUB_API_URL",
            token_variable="GITHUB_TOKEN",
            token=token("GITHUB_TOKEN") or token("GH_TOKEN"),
            headers=_HEADERS,
            remedies={403: _FORBIDDEN},
            progress=progress,
        )
        return cls(api)

    @property
    def web(self) -> str:
        """The API is at api.HOST in GitHub's cloud, and at HOST/api/v3 on a server of one's own."""
        cloud = re.fullmatch(r"https://api\.(github\.com|[\w-]+\.ghe\.com)", self.api.url)
        return f"https://{cloud[1]}" if cloud else self.api.url.removesuffix("/api/v3")

    def repositories(self, owner: str) -> list[HostedRepository]:
        # Oldest first, so that one that is made meanwhile moves no other to another page.
        query = "type=all&sort=created&direction=asc&per_page=100"
        found = self.api.pages(f"/orgs/{quote(owner, safe='')}/repos?{query}", list[_Repository])
        return [
            HostedRepository(
                clone_url=repo.clone_url, topics=repo.topics, archived=repo.archived, fork=repo.fork
            )
            for repo in found
        ]

    def files_url(self, slug: str, commit: str) -> str:
        return f"{self.web}/{slug}/blob/{commit}"

    def pulls(self, slug: str, branch: str) -> list[Pull]:
        head = f"{slug.partition('/')[0]}:{branch}"
        query = urlencode({"state": "all", "head": head, "per_page": 100})
        found = self.api.pages(f"/repos/{slug}/pulls?{query}", list[_Pull])
        return [pull.plain() for pull in found if pull.head.ref == branch]

    def create(self, slug: str, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        return self.api.call("POST", f"/repos/{slug}/pulls", _Pull, **fields).plain()

    def update(self, slug: str, pull: Pull, title: str, body: str) -> None:
        self._edit(slug, pull, title=title, body=body)

    def close(self, slug: str, pull: Pull, body: str) -> None:
        self._edit(slug, pull, state="closed", body=body)

    def _edit(self, slug: str, pull: Pull, /, **fields: str) -> None:
        self.api.call("PATCH", f"/repos/{slug}/pulls/{pull.number}", _Pull, **fields)
