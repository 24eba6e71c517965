from typing import Any

import click

from codegenie.cli import model_options, options
from codegenie.cli.commands.scan import command as scan_command
from codegenie.cli.output import live_progress
from codegenie.cli.proposing import destination_for, publish_fix
from codegenie.fix.api import DEFAULT_BRANCH, fix

_FILTERS = ("severity", "production", "packages", "advisory_ids")


@click.command("fix", params=[flag for flag in scan_command.params if flag.name in _FILTERS])
@options.repo_argument
@options.advisories_option
@click.option("--dry-run", is_flag=True, help="Show the plan; gate nothing and write nothing.")
@click.option(
    "--branch",
    default=DEFAULT_BRANCH,
    show_default=True,
    metavar="NAME",
    help="The local branch to write.",
)
@click.option("--pr", is_flag=True, help="Push the branch, and open or update its pull request.")
@model_options.live_options
@model_options.cassette_option
@model_options.record_option
@options.waive_option
@options.set_option
@options.jail_option
@options.format_option("markdown")
def command(output_format: str, pr: bool, **flags: Any) -> None:
    """Upgrade vulnerable dependencies, on a branch that has passed the gate.

    REPO is the project's folder. The work starts from HEAD; the checkout is left as it is, and
    nothing is merged. Exits with 1 if findings remain, and 3 if the gate can't judge upgrades.
    """
    destination = destination_for(flags["repo"], flags["branch"], flags["dry_run"]) if pr else None
    with live_progress() as progress:
        result = fix(**flags, progress=progress)
    publish_fix(result, output_format, destination)
    raise SystemExit(result.exit_code)
