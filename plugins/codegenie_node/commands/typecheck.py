from typing import Any

import click

from codegenie.ext import gate_flags, run_gate
from codegenie_node.adapters.ts_typecheck_signal import KIND


@click.command("typecheck")
@gate_flags
def command(**flags: Any) -> None:
    """Check only that a patch adds no type error.

    This is `verify` without integrity, the build and the tests, so a pass here is no approval.
    """
    run_gate(only=[KIND], **flags)
