from collections.abc import Sequence
from pathlib import Path

import click

from codegenie.ext import GateOptions, live_progress, options, print_json, print_text
from codegenie_distroless.images import NODE_PATHS
from codegenie_distroless.migrate import migrate
from codegenie_distroless.report import migration_document, migration_text
from codegenie_distroless.signals import WAIVABLE


@click.command("distroless")
@options.repo_argument
@click.option("--dockerfile", metavar="PATH", help="From REPO. By default its Dockerfile.")
@click.option("--image", type=click.Choice(list(NODE_PATHS)), default="google", show_default=True)
@click.option("--branch", metavar="NAME", default="codegenie/distroless", show_default=True)
@click.option("--dry-run", is_flag=True, help="Build and check the change, but write no branch.")
@click.option(
    "--waive", multiple=True, type=click.Choice(WAIVABLE), help="Overrule a rule. Repeatable."
)
@options.set_option
@options.jail_option
@options.format_option()
def command(
    repo: Path,
    dockerfile: str | None,
    image: str,
    branch: str,
    dry_run: bool,
    waive: Sequence[str],
    settings: Sequence[str],
    output_format: str,
) -> None:
    """Move a Node service to a distroless image, on a branch.

    REPO is the build's context. The new image is built, and started with no network.

    Exit codes: 0 verified or nothing to do, 1 refused or failed, 3 written but unverified.
    """
    chosen = [*settings, *([f"distroless.dockerfile={dockerfile}"] if dockerfile else [])]
    with live_progress() as progress:
        gate = GateOptions(waive=waive, settings=chosen, progress=progress)
        migration = migrate(repo, image, None if dry_run else branch, gate)
    if output_format == "json":
        print_json(migration_document(migration))
    else:
        print_text(migration_text(migration))
    raise SystemExit(migration.exit_code)


# No jail is used here, but command lines written for earlier releases may name one.
for _option in command.params:
    if isinstance(_option, click.Option) and _option.name == "jail":
        _option.hidden, _option.expose_value = True, False
