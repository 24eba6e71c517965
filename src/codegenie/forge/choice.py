"""Which forge a remote is on. Errors never quote its URL, which may hold a password."""

import os
import re
from collections.abc import Callable
from urllib.parse import urlsplit

from codegenie.errors import CodegenieError
from codegenie.forge.api import origin_of
from codegenie.forge.github import PUBLIC_API, GitHub
from codegenie.forge.gitlab import GitLab
from codegenie.forge.protocol import Forge
from codegenie.text import Progress, ignore

FORGES: dict[str, Callable[[Progress], Forge]] = {
    "github": GitHub.from_environment,
    "gitlab": GitLab.from_environment,
}
# https://host/owner/name.git, ssh://git@host:22/owner/name or git@host:group/subgroup/name.git
_REMOTE = re.compile(
    r"(?:\w+://)?(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d+/|:/?|/)"
    r"(?P<slug>\w[\w.-]*(?:/[\w.-]+?)+)(?:\.git)?/?",
    re.ASCII,
)
_OWNER_AND_NAME = re.compile(r"[\w-]+/[\w.-]+", re.ASCII)


def forge_for(remote_url: str, progress: Progress = ignore) -> tuple[Forge, str]:
    """The forge, with a token, and the repository's path there."""
    remote = _REMOTE.fullmatch(remote_url)
    host, slug = (remote["host"].lower(), remote["slug"]) if remote else ("", "")
    forge: Forge = GitLab.from_environment(progress)
    if (own := origin_of(forge.web)) and host.removeprefix("altssh.") == own[1]:
        if remote_url.startswith("http"):  # it may be installed under a path
            slug = slug.removeprefix(f"{urlsplit(forge.web).path.strip('/')}/")
    else:
        forge, slug = GitHub.from_environment(progress), _on_github(host, slug)
    if not forge.api.token:
        raise CodegenieError(
            f"--pr needs a {forge.api.name} token.",
            f"Set {forge.api.token_variable} to one that may write pull requests.",
        )
    forge.api.check_url()
    return forge, slug


def _on_github(host: str, slug: str) -> str:
    if not _OWNER_AND_NAME.fullmatch(slug):
        slug = os.environ.get("GITHUB_REPOSITORY", "")
    api = os.environ.get("GITHUB_API_URL", "").strip().rstrip("/")
    # Every workflow has both variables, and its fleet may have repositories on other hosts.
    is_elsewhere = api == PUBLIC_API and re.search(r"\.[a-z]+$", host) and "github" not in host
    is_known = host in ("github.com", "ssh.github.com") or (api and not is_elsewhere)
    if not is_known or not _OWNER_AND_NAME.fullmatch(slug):
        raise CodegenieError(
            "The remote `origin` is not a repository on github.com or on your GitLab.",
            "Set GITLAB_HOST to your GitLab, or GITHUB_API_URL to your GitHub's API and, if the "
            "remote's address does not end in OWNER/NAME, GITHUB_REPOSITORY to that. Or leave out "
            "--pr, and push the branch.",
        )
    return slug
