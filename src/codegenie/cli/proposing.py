"""The end of `fix`: its pull request, if one was asked for, and its report."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from codegenie.cli.publishing import publish
from codegenie.errors import CodegenieError
from codegenie.fix.result import FixResult
from codegenie.forge.pull_request import Destination, PullRequest
from codegenie.report.fix_json import fix_document
from codegenie.report.fix_markdown import fix_markdown
from codegenie.report.fix_text import fix_text
from codegenie.report.fix_wording import pull_request_title
from codegenie.text import one_line


def destination_for(repo: Path, branch: str, dry_run: bool) -> Destination:
    if dry_run:
        raise CodegenieError("--dry-run writes no branch for --pr to push.", "Pass one of them.")
    return Destination.of(repo, branch)


def publish_fix(result: FixResult, output_format: str, destination: Destination | None) -> None:
    pull = None
    try:
        if destination and result.commit:
            title = pull_request_title(result)
            pull = destination.propose(result.base, result.commit, title, fix_markdown(result))
    finally:  # the branch is written even where GitHub refuses it
        publish(result, output_format, _formats(pull))


def _formats(pull: PullRequest | None) -> dict[str, Any]:
    line = f"\n\nPull request {pull.action}: {one_line(pull.url)}" if pull else ""
    return {
        "text": lambda result: fix_text(result) + line,
        "markdown": lambda result: fix_markdown(result) + line,
        "json": lambda result: fix_document(result) | {"pull_request": pull and asdict(pull)},
    }
