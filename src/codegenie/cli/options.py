"""Arguments and flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from codegenie.advisories.advisory import SEVERITIES
from codegenie.exec import JAIL_NAMES
from codegenie.trust.confidence import LEVELS

F = TypeVar("F", bound=Callable[..., Any])


def together(*flags: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator for `flags`, which the help lists in this order."""

    def decorate(function: F) -> F:
        for flag in reversed(flags):
            function = flag(function)
        return function

    return decorate


repo_argument = click.argument("repo", default=".", type=click.Path(path_type=Path))
side_options = together(
    repo_argument,
    click.option(
        "--base",
        metavar="REV",
        help="The trusted revision. By default the merge base with the default branch, "
        "or HEAD with --patch and --staged.",
    ),
    click.option(
        "--head", metavar="REV", help="The revision to judge. By default the working tree."
    ),
    click.option(
        "--patch", type=click.File("rb"), metavar="FILE", help="A diff to judge; - reads stdin."
    ),
    click.option("--staged", is_flag=True, help="Judge what is staged for the next commit."),
)
jail_option = click.option(
    "--jail",
    type=click.Choice(JAIL_NAMES),
    envvar="CODEGENIE_JAIL",
    show_envvar=True,
    help="By default the first full jail that runs here. `files` and `none` are weaker.",
)
set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="TABLE.KEY=VALUE",
    help="Overrule a setting of codegenie.toml, such as tests.timeout_s=1200. Repeatable.",
)
waive_option = click.option(
    "--waive", multiple=True, metavar="RULE", help="Overrule a rule, in the open. Repeatable."
)
min_confidence_option = click.option(
    "--min-confidence",
    type=click.Choice(LEVELS),
    default="low",
    help="A pass with less confidence than this becomes inconclusive.",
)
upgrade_confidence_option = click.option(
    "--min-confidence",
    type=click.Choice(LEVELS),
    default="low",
    help="Leave out the upgrades that the tests say less about than this, and list them.",
)
advisories_option = click.option(
    "--advisories",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="A zip or a folder of OSV records.",
)
filter_options = together(
    click.option("--severity", type=click.Choice(SEVERITIES), help="Only this severity and worse."),
    click.option("--production", is_flag=True, help="Leave out development dependencies."),
    click.option(
        "--package",
        "packages",
        multiple=True,
        metavar="NAME",
        help="Only this package. Repeatable.",
    ),
    click.option(
        "--advisory",
        "advisory_ids",
        multiple=True,
        metavar="ID",
        help="Only this advisory, by its id or an alias such as a CVE. Repeatable.",
    ),
)
priority_options = together(
    click.option(
        "--known-exploited", is_flag=True, help="Only what CISA's KEV catalog lists, and malware."
    ),
    click.option(
        "--min-epss",
        type=float,
        metavar="CHANCE",
        help="Leave out what has a lower EPSS score, from 0 to 1, unless it is known exploited.",
    ),
    click.option("--kev", metavar="PATH|URL", help="The KEV catalog to use, or `none`."),
    click.option("--epss", metavar="PATH|URL", help="The EPSS scores to use, or `none`."),
    click.option(
        "--vex",
        multiple=True,
        metavar="FILE",
        help="Ignore what this OpenVEX file calls not affected or fixed. Repeatable.",
    ),
)


def format_option(*more: str, default: str = "text", help: str | None = None) -> Callable[[F], F]:
    """`--format`, passed as `output_format`. Every command has text and json."""
    choices = click.Choice(["text", "json", *more])
    return click.option(
        "--format", "output_format", type=choices, default=default, show_default=True, help=help
    )
