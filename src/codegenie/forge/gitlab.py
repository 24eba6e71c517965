"""GitLab's REST API."""

import os
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from msgspec import Struct

from codegenie.forge.api import Api
from codegenie.forge.protocol import HostedRepository, Pull
from codegenie.forge.tokens import token
from codegenie.text import Progress, ignore

_API = "/api/v4"
_FORBIDDEN = "The token needs the scope `read_api`. For --pr it needs `api`, as a Developer."


class _MergeRequest(Struct):
    iid: int
    web_url: str
    title: str
    description: str | None
    state: str
    target_branch: str
    source_project_id: int | None
    target_project_id: int

    def plain(self) -> Pull:
        facts = self.iid, self.web_url, self.title, self.description or "", self.target_branch
        if self.state in ("opened", "locked"):  # it is locked while it is being merged
            return Pull(*facts, "open")
        return Pull(*facts, "merged" if self.state == "merged" else "closed")


class _Project(Struct):
    http_url_to_repo: str
    topics: tuple[str, ...] = ()
    archived: bool | None = None
    empty_repo: bool | None = None
    forked_from_project: Any = None


@dataclass(frozen=True)
class GitLab:
    api: Api

    @classmethod
    def from_environment(cls, progress: Progress = ignore) -> "GitLab":
        host = os.environ.get("GITLAB_HOST") or os.environ.get("CI_SERVER_URL") or "gitlab.com"
        host = host.strip().rstrip("/").removesuffix(_API)
        api = Api(
            name="GitLab",
            url=f"{'' if '://' in host else 'https://'}{host}{_API}",
            url_variable="GITLAB_HOST",
            token_variable="GITLAB_TOKEN",
            token=token("GITLAB_TOKEN"),
            remedies={403: _FORBIDDEN},
            progress=progress,
        )
        return cls(api)

    @property
    def web(self) -> str:
        return self.api.url.removesuffix(_API)

    def repositories(self, owner: str) -> list[HostedRepository]:
        query = "include_subgroups=true&with_shared=false&order_by=id&sort=asc&per_page=100"
        found = self.api.pages(f"/groups/{quote(owner, safe='')}/projects?{query}", list[_Project])
        return [
            HostedRepository(
                clone_url=project.http_url_to_repo,
                topics=project.topics,
                archived=bool(project.archived),
                fork=project.forked_from_project is not None,
                empty=bool(project.empty_repo),
            )
            for project in found
        ]

    def files_url(self, slug: str, commit: str) -> str:
        return f"{self.web}/{slug}/-/blob/{commit}"

    def pulls(self, slug: str, branch: str) -> list[Pull]:
        query = urlencode({"state": "all", "source_branch": branch, "per_page": 100})
        found = self.api.pages(f"{_requests(slug)}?{query}", list[_MergeRequest])
        return [mr.plain() for mr in found if mr.source_project_id == mr.target_project_id]

    def create(self, slug: str, branch: str, base: str, title: str, body: str) -> Pull:
        ends = {"source_branch": branch, "target_branch": base}
        fields = {**ends, "title": title, "description": body}
        return self.api.call("POST", _requests(slug), _MergeRequest, **fields).plain()

    def update(self, slug: str, pull: Pull, title: str, body: str) -> None:
        self._edit(slug, pull, title=title, description=body)

    def close(self, slug: str, pull: Pull, body: str) -> None:
        self._edit(slug, pull, state_event="close", description=body)

    def _edit(self, slug: str, pull: Pull, /, **fields: str) -> None:
        self.api.call("PUT", f"{_requests(slug)}/{pull.number}", _MergeRequest, **fields)


def _requests(slug: str) -> str:
    return f"/projects/{quote(slug, safe='')}/merge_requests"
