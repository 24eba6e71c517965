from pathlib import Path
from typing import Any

import click

from codegenie.bench.run import bench
from codegenie.cli import options
from codegenie.cli.model_options import live_options
from codegenie.cli.output import live_progress, print_json, print_text
from codegenie.errors import CodegenieError
from codegenie.fix.repair.options import Limits, choose_model
from codegenie.gate.judge import GateOptions
from codegenie.report.bench import bench_document, bench_text


@click.command("bench")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@live_options
@click.option(
    "--record",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Save the model's replies there, as a cassette for each case.",
)
@options.advisories_option
@options.set_option
@options.jail_option
@options.format_option()
def command(
    folder: Path,
    model: str | None,
    base_url: str | None,
    max_tokens: int,
    context_tokens: int,
    record: Path | None,
    output_format: str,
    **gate_flags: Any,
) -> None:
    """Run repair cases through the gate, from their cassettes or with a live model.

    DIR is one case, or a folder of them. Exits with 1 if a replay does not end as its case
    expects, or if a live model gets a wrong patch past the gate.
    """
    if record and model is None:
        raise CodegenieError("--record needs a live model.", "Name one with --model.")
    limits, live = Limits(max_tokens, context_tokens), choose_model(model, base_url)
    with live_progress() as progress:
        result = bench(folder, GateOptions(**gate_flags, progress=progress), limits, live, record)
    if output_format == "json":
        print_json(bench_document(result))
    else:
        print_text(bench_text(result))
    raise SystemExit(result.exit_code)
