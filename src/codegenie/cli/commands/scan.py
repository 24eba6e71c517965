from typing import Any

import click

from codegenie.cli import options, pages
from codegenie.cli.output import live_progress, publish
from codegenie.report.as_json import scan_document
from codegenie.report.cyclonedx import cyclonedx
from codegenie.report.github import scan_annotations
from codegenie.report.openvex import openvex
from codegenie.report.sarif import scan_sarif
from codegenie.report.scan_markdown import scan_markdown
from codegenie.report.scan_text import scan_text
from codegenie.scan.api import scan

_FORMATS: dict[str, Any] = {
    "text": scan_text,
    "json": scan_document,
    "markdown": scan_markdown,
    "sarif": scan_sarif,
    "openvex": openvex,
    "cyclonedx": cyclonedx,
    **pages.project_formats(scan_document),
}


@click.command("scan")
@options.repo_argument
@options.advisories_option
@options.filter_options
@options.priority_options
@options.set_option
@pages.history_option
@options.format_option("markdown", "html", "csv", "sarif", "openvex", "cyclonedx")
def command(output_format: str, **flags: Any) -> None:
    """List the known vulnerabilities of the locked dependencies.

    REPO is the project's folder, which need not be in a git repository. Without --advisories,
    OSV's data is downloaded and kept up to date. Exits with 1 if there are findings.
    """
    with live_progress() as progress:
        result = scan(**flags, progress=progress)
    publish(result, output_format, _FORMATS, scan_annotations)
    raise SystemExit(result.exit_code)
