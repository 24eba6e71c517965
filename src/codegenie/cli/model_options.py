"""The flags that turn a model on. None has an environment variable or a setting."""

import click

from codegenie.cli.options import together
from codegenie.fix.repair.options import CONTEXT_TOKENS, MAX_TOKENS

live_options = together(
    click.option(
        "--model",
        metavar="NAME",
        help="Send source code to anthropic:MODEL or openai:MODEL, to repair breaking upgrades.",
    ),
    click.option("--base-url", metavar="URL", help="The model's server, such as a local one."),
    click.option(
        "--max-tokens",
        default=MAX_TOKENS,
        show_default=True,
        metavar="N",
        help="Stop asking the model at this many tokens, in and out.",
    ),
    click.option(
        "--context-tokens",
        default=CONTEXT_TOKENS,
        show_default=True,
        metavar="N",
        help="Fit each prompt and its reply, thinking included, into this many tokens.",
    ),
)
