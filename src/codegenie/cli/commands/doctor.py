import textwrap

import click

from codegenie.cli.options import format_option, jail_option
from codegenie.cli.output import print_json, print_text
from codegenie.gate.health import diagnose
from codegenie.report.documents import document_from
from codegenie.report.documents.machine import CheckDocument, DoctorDocument
from codegenie.text import printable


@click.command("doctor")
@jail_option
@format_option()
def command(jail: str | None, output_format: str) -> None:
    """Check git, the jail and the plugins' tools, and say how to mend each."""
    checks = [document_from(CheckDocument, check) for check in diagnose(jail)]
    ok = all(check.ok for check in checks)
    if output_format == "json":
        print_json(DoctorDocument(ok=ok, checks=checks))
    else:
        for check in checks:
            mark = click.style("✓", fg="green") if check.ok else click.style("✗", fg="red")
            first, _, rest = printable(f"{check.summary}\n{check.remedy}").partition("\n")
            print_text(f"{mark} {check.name:6} {first}\n{textwrap.indent(rest, ' ' * 9)}".rstrip())
    raise SystemExit(0 if ok else 2)
