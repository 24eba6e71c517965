import re
from typing import Any

import click

from codegenie.cli import options, pages
from codegenie.cli.model_options import live_options
from codegenie.cli.output import live_progress, publish, say
from codegenie.errors import CodegenieError
from codegenie.fix.api import DEFAULT_BRANCH, fix
from codegenie.forge.proposal import Settled
from codegenie.forge.pull_request import Destination
from codegenie.report.as_json import fix_document
from codegenie.report.cyclonedx import cyclonedx
from codegenie.report.fix_markdown import fix_markdown
from codegenie.report.fix_text import fix_text
from codegenie.report.openvex import openvex

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


def _seconds(_context: click.Context, _flag: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    given = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)([smh]?)", text.strip())
    if not given or not float(given[1]):
        raise click.BadParameter("give a time above zero, such as 90, 90s, 20m or 1.5h.")
    return float(given[1]) * _SECONDS[given[2]]


@click.command("fix")
@options.filter_options
@options.priority_options
@options.repo_argument
@options.advisories_option
@click.option("--dry-run", is_flag=True, help="Show the plan; gate nothing and write nothing.")
@click.option(
    "--best-effort",
    is_flag=True,
    help="Go on without a check that can't run at the base. The branch is marked as unproven.",
)
@options.upgrade_confidence_option
@click.option(
    "--time-limit",
    callback=_seconds,
    metavar="TIME",
    help="Stop after this long, such as 90s or 20m, and keep what is proven. Run again to go on.",
)
@click.option(
    "--branch",
    default=DEFAULT_BRANCH,
    show_default=True,
    metavar="NAME",
    help="The local branch to write.",
)
@click.option("--pr", is_flag=True, help="Push the branch, and open or update its pull request.")
@live_options
@click.option(
    "--cassette", type=click.Path(), metavar="FILE", help="Replay a model's recorded replies."
)
@click.option(
    "--record", type=click.Path(), metavar="FILE", help="Save the model's replies as a cassette."
)
@options.waive_option
@options.set_option
@options.jail_option
@pages.history_option
@options.format_option("markdown", "html", "csv", "openvex", "cyclonedx")
def command(output_format: str, pr: bool, **flags: Any) -> None:
    """Upgrade vulnerable dependencies, on a branch that has passed the gate.

    REPO is the project's folder. The work starts from HEAD; the checkout is left as it is, and
    nothing is merged. Exits with 1 if findings remain, and 3 if the gate can't judge upgrades,
    the time is up or the branch is unproven.
    """
    if pr and flags["dry_run"]:
        raise CodegenieError("--dry-run writes no branch for --pr to push.", "Pass one of them.")
    if flags["dry_run"] and output_format in ("openvex", "cyclonedx"):
        raise CodegenieError(
            f"--dry-run writes no branch for --format {output_format} to describe.",
            "Pass that format to `codegenie scan`.",
        )
    destination = Destination.of(flags["repo"], flags["branch"], say) if pr else None
    try:
        with live_progress() as progress:
            result = fix(**flags, progress=progress)
    except KeyboardInterrupt:
        if not flags["dry_run"]:
            say("Interrupted. Whatever has passed the gate is on the branch. Run again to go on.")
        raise
    settled = Settled()
    try:
        settled = destination.settle(result, flags["advisories"]) if destination else settled
    finally:  # the branch is written even where the forge refuses it
        publish(result, output_format, _formats(settled))
    raise SystemExit(result.exit_code)


def _formats(settled: Settled) -> dict[str, Any]:
    return {
        "text": lambda result: fix_text(result) + settled.paragraph,
        "markdown": lambda result: fix_markdown(result) + settled.paragraph,
        "json": lambda result: settled.added_to(fix_document(result)),
        "openvex": openvex,
        "cyclonedx": cyclonedx,
        **pages.project_formats(lambda result: settled.added_to(fix_document(result))),
    }
