from typing import Any

import click

from codegenie.advisories.advisory import SEVERITIES
from codegenie.cli import options
from codegenie.cli.output import live_progress, print_json, print_text
from codegenie.remediate.scan import scan
from codegenie.report.scan_json import scan_document
from codegenie.report.scan_text import scan_text


@click.command("scan")
@options.repo_argument
@options.advisories_option
@click.option("--severity", type=click.Choice(SEVERITIES), help="Only this severity and worse.")
@click.option("--production", is_flag=True, help="Leave out development dependencies.")
@click.option(
    "--package", "packages", multiple=True, metavar="NAME", help="Only this package. Repeatable."
)
@click.option(
    "--advisory",
    "advisory_ids",
    multiple=True,
    metavar="ID",
    help="Only this advisory, by its id or an alias such as a CVE. Repeatable.",
)
@options.set_option
@options.format_option()
def command(output_format: str, **flags: Any) -> None:
    """List the known vulnerabilities of the locked dependencies.

    REPO is the project's folder, which need not be in a git repository. Without --advisories,
    OSV's data is downloaded and kept up to date. Exits with 1 if there are findings.
    """
    with live_progress() as progress:
        result = scan(**flags, progress=progress)
    if output_format == "json":
        print_json(scan_document(result))
    else:
        print_text(scan_text(result))
    raise SystemExit(result.exit_code)
