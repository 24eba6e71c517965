import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import astuple
from pathlib import Path
from typing import Any, NoReturn

import click
from click.core import ParameterSource

from codegenie.advisories.exploits import anchored
from codegenie.advisories.settings import ScanSettings
from codegenie.cache import scratch_folder
from codegenie.cache.eviction import evict_oldest
from codegenie.cli import options, pages
from codegenie.cli.options import F
from codegenie.cli.output import live_progress, publish, say
from codegenie.errors import CodegenieError
from codegenie.fix.api import DEFAULT_BRANCH
from codegenie.fleet.branch_names import separate_branches
from codegenie.fleet.discovery import Selection, listing_of, with_a_project
from codegenie.fleet.journal import Journal
from codegenie.fleet.last_run import LastRun
from codegenie.fleet.listing import Listing
from codegenie.fleet.local import default_jobs, run_locally
from codegenie.fleet.plan import FleetPlan
from codegenie.gate.settings import load_settings
from codegenie.git.command import Git
from codegenie.git.folder import FolderSnapshot
from codegenie.report.fleet_json import fleet_json
from codegenie.report.fleet_markdown import fleet_markdown
from codegenie.report.fleet_summary import FleetSummary, summarise
from codegenie.report.fleet_text import fleet_text
from codegenie.report.github import log_safe_json
from codegenie.text import Progress, plural

_jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, 128),
    default=default_jobs,
    metavar="N",
    help="How many repositories at a time. By default one for each core, from 2 to 8.",
)
_queue_option = click.option(
    "--task-queue", default="codegenie", show_default=True, metavar="NAME", help="On Temporal."
)


def _run_flags(timeout_s: int) -> Callable[[F], F]:
    return options.together(
        click.argument("source", metavar="LIST"),
        click.option(
            "--topic",
            "topics",
            multiple=True,
            metavar="NAME",
            help="Discover only repositories with this topic. Repeatable: any of them.",
        ),
        click.option("--include-archived", is_flag=True, help="Discover archived ones too."),
        click.option("--include-forks", is_flag=True, help="Discover forks too."),
        options.advisories_option,
        options.set_option,
        _jobs_option,
        click.option(
            "--timeout",
            "timeout_s",
            type=click.IntRange(1, 7 * 24 * 3600),
            default=timeout_s,
            metavar="SECONDS",
            help=f"For each repository. By default {timeout_s}.",
        ),
        click.option("--restart", is_flag=True, help="Start again: resume and reuse nothing."),
        click.option(
            "--retry",
            is_flag=True,
            help="Redo only what failed or was inconclusive in the last run, and keep the rest.",
        ),
        click.option("--temporal", metavar="ADDRESS", help="Run on this server's workers."),
        _queue_option,
        pages.history_option,
        options.format_option("markdown", "html", "csv"),
    )


@click.group("fleet")
def command() -> None:
    """Scan or fix many repositories.

    LIST is a file with one folder or git URL a line, a CSV file, - for stdin, github:ORG or
    gitlab:GROUP. The exit code is 2 if some repository could not run, else 3 if one is
    inconclusive, else 1 if findings remain.
    """


@command.command("scan")
@options.filter_options
@options.priority_options
@_run_flags(timeout_s=900)
def scan(**flags: Any) -> None:
    """Show which repositories in LIST have which advisories."""
    _run(action="scan", **flags)


@command.command("fix")
@options.filter_options
@options.priority_options
@click.option("--dry-run", is_flag=True, help="Show the plans; gate nothing and write nothing.")
@click.option(
    "--best-effort",
    is_flag=True,
    help="Go on without a check that can't run at a base. That branch is marked as unproven.",
)
@options.upgrade_confidence_option
@click.option(
    "--branch", default=DEFAULT_BRANCH, show_default=True, metavar="NAME", help="What to write."
)
@click.option("--push", is_flag=True, help="Push each branch to origin.")
@click.option("--pr", is_flag=True, help="Push each branch, and open or update its pull request.")
@click.option(
    "--max-prs",
    type=click.IntRange(0),
    metavar="N",
    help="Open at most N new pull requests, for the worst findings first.",
)
@options.waive_option
@options.jail_option
@_run_flags(timeout_s=7200)
def fix(**flags: Any) -> None:
    """Give each repository in LIST a branch of upgrades that has passed the gate.

    A URL's branch is written in a clone that codegenie keeps, and the report says where. Nothing
    is pushed without --push or --pr.
    """
    if flags["dry_run"] and (flags["push"] or flags["pr"]):
        raise CodegenieError("--dry-run writes no branch to push.", "Pass one of them.")
    if flags["max_prs"] is not None and not flags["pr"]:
        raise CodegenieError("--max-prs needs --pr.")
    if flags["best_effort"] and flags["min_confidence"] != "low":
        raise CodegenieError("--best-effort and --min-confidence exclude each other.")
    if not Git(Path("/")).attempt("check-ref-format", "--branch", flags["branch"]).ok:
        raise CodegenieError(f"{flags['branch']!r} is not a valid branch name.")
    _run(action="fix", **flags)


@command.command("worker")
@click.option("--temporal", "address", required=True, metavar="ADDRESS", help="As HOST:PORT.")
@_queue_option
@_jobs_option
@options.advisories_option
@options.jail_option
def worker(advisories: Path | None, **flags: Any) -> None:
    """Do the work of runs with --temporal, until stopped.

    --advisories takes the place of the data that a run names.
    """
    from codegenie.fleet.temporal.worker import serve

    serve(**flags, advisories=_absolute(advisories), say=say)


def _run(
    *,
    source: str,
    topics: tuple[str, ...],
    include_archived: bool,
    include_forks: bool,
    advisories: Path | None,
    jobs: int,
    temporal: str | None,
    task_queue: str,
    output_format: str,
    **flags: Any,
) -> NoReturn:
    _refuse_misplaced_flags(temporal is not None)
    with scratch_folder() as empty:  # a bad --set is one error, not one for each repository
        settings = load_settings(FolderSnapshot(empty), flags["settings"])[ScanSettings]
    flags |= {name: flags[name] and anchored(flags[name]) for name in ("kev", "epss")}
    flags["vex"] = tuple(map(os.path.abspath, flags["vex"]))
    plan = FleetPlan(
        **(flags if temporal is None else flags | {"jail": None}),
        advisories=_absolute(advisories),
        refresh_hours=min(settings.refresh_hours, sys.float_info.max),
    )
    selection = Selection(topics, include_archived, include_forks)
    listing = listing_of(source, selection, say)
    if listing.repeats:
        say(f"Left out {plural(listing.repeats, 'line')} naming a repository again")
    if plan.action == "fix":
        separate_branches(listing, plan.branch)
    last = LastRun.of(plan, source, listing, astuple(selection))
    for note in last.notes:
        say(note)
    with ExitStack() as stack:
        with live_progress() as progress:
            common: dict[str, Any] = {"say": say, "count": _seldom(progress)}
            if temporal is None:
                run = run_locally(plan, listing, last, jobs=jobs, **common)
            else:
                from codegenie.fleet.temporal.client import run_on_temporal

                run = run_on_temporal(
                    plan, listing, last, address=temporal, task_queue=task_queue, **common
                )
            try:
                journal = stack.enter_context(run)
            except KeyboardInterrupt:
                say("Stopped. The same command goes on from here")
                raise
        if journal.reused:
            say(f"Reused {plural(journal.reused, 'result')}, for which nothing has changed")
        evict_oldest()
        origin, title = _origin(source, selection, listing)
        targets = with_a_project(listing, journal)
        recorder = pages.recorder_for(origin)
        summary = summarise(
            plan.action,
            recorder.watch(journal, (t.identity if t.is_url else t.name for t in targets)),
            resumed=0 if temporal else journal.resumed,
            left_out=listing.left_out,
            list_notes=[*last.notes, *listing.notes],
        )
        changes = pages.record(recorder, amends=plan.retry)
        formats: dict[str, Callable[[FleetSummary], str]] = {
            "text": fleet_text,
            "markdown": fleet_markdown,
            "json": lambda _: _stream_json(summary, journal),
            "html": lambda _: pages.page(summary, journal, changes, title),
            "csv": lambda _: pages.stream_csv(journal),
        }
        publish(summary, output_format, formats)
    raise SystemExit(summary.exit_code)


def _origin(source: str, selection: Selection, listing: Listing) -> tuple[object, str]:
    """What makes two runs be of the same fleet, and what to call it."""
    if source == "-" or source.startswith(("/dev/", "/proc/")):
        return sorted(target.identity for target in listing.targets), "Fleet"
    if os.path.isfile(source):
        return os.path.realpath(source), Path(source).name
    return (source.rstrip("/"), astuple(selection)), source


def _absolute(path: Path | None) -> str | None:
    return None if path is None else os.path.abspath(path)


def _refuse_misplaced_flags(on_temporal: bool) -> None:
    source_of = click.get_current_context().get_parameter_source
    if not on_temporal and source_of("task_queue") is ParameterSource.COMMANDLINE:
        raise CodegenieError("--task-queue needs --temporal.")
    for name in ("jobs", "jail"):
        if on_temporal and source_of(name) is ParameterSource.COMMANDLINE:
            raise CodegenieError(
                f"With --temporal, --{name} is each worker's choice.",
                "Pass it to `codegenie fleet worker`.",
            )


def _stream_json(summary: FleetSummary, journal: Journal) -> str:
    """Prints the document, which leaves nothing to print but the end of its last line."""
    for piece in fleet_json(summary, journal):
        sys.stdout.write(log_safe_json(piece))
    return ""


def _seldom(progress: Progress) -> Progress:
    """A log gets a line every few seconds and the last, not one for each repository."""
    pause, due = 0 if sys.stderr.isatty() else 5, 0.0

    def report(step: str) -> None:
        nonlocal due
        if time.monotonic() >= due or re.match(r"(\S+) of \1 ", step):
            due = time.monotonic() + pause
            progress(step)

    return report
