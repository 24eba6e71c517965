from typing import Any

import click

from codegenie.cli.gating import gate_flags, run_gate
from codegenie.cli.options import advisories_option, min_confidence_option


@click.command("verify")
@gate_flags
@advisories_option
@min_confidence_option
def command(**flags: Any) -> None:
    """Judge whether a patch is fit to merge.

    REPO is the project's folder. The checkout is left as it is: the patch is installed, checked,
    built and tested in a jail, in a throw-away copy.
    """
    run_gate(**flags)
