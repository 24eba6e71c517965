import json
import os
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from codegenie.cli import options
from codegenie.cli.failures import explain
from codegenie.cli.stop_hook import Answer, HookEvent, follow_worktree, on_start, on_stop
from codegenie.errors import CodegenieError
from codegenie.files import decode
from codegenie.gate.judge import GateOptions
from codegenie.gate.session import session_path
from codegenie.git import open_repository
from codegenie.text import printable

MAX_EVENT_BYTES = 16 * 1024 * 1024
_EVENTS = ("SessionStart", "Stop")
_USAGE = "Claude Code runs this command; see docs/agents.md. By hand, run `codegenie verify`."


class _NeverExitsWith2(click.Command):
    """To Claude Code, 2 means "keep working", so a mistyped flag would trap the agent."""

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        try:
            return super().make_context(*args, **kwargs)
        except click.ClickException as error:
            error.show()
            raise SystemExit(1) from None


@click.command("hook", cls=_NeverExitsWith2)
@options.repo_argument
@click.option(
    "--base", metavar="REV", help="The trusted revision. By default HEAD at the session's start."
)
@options.waive_option
@options.set_option
@options.jail_option
@options.advisories_option
@options.format_option(default="json", help="Claude Code reads json.")
def command(repo: Path, base: str | None, output_format: str, **flags: Any) -> None:
    """Hold a coding agent back until its work passes the gate.

    This is a SessionStart and Stop hook for Claude Code, which sends the event on stdin. REPO is
    the project's folder, from the folder that Claude Code was started in.
    """
    try:
        answer = _answer(_read_event(), repo, base, GateOptions(**flags))
    except Exception as error:  # the usual handler would exit with 2
        answer = Answer(f"NOT CHECKED: {printable(explain(error))[:4000]}")
    reply = {"decision": "block", "reason": answer.to_agent} if answer.to_agent else {}
    reply |= {"systemMessage": f"codegenie: {answer.to_user}"} if answer.to_user else {}
    if reply:
        text = f"{answer.to_agent}\n{answer.to_user}".strip()
        try:
            click.echo(json.dumps(reply) if output_format == "json" else text)
        except CodegenieError as error:
            click.echo(f"error: {error}", err=True)
            raise SystemExit(1) from None


def _read_event() -> HookEvent:
    if sys.stdin.isatty():
        raise CodegenieError("There is no event on stdin.", _USAGE)
    data = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
    if len(data) > MAX_EVENT_BYTES:
        raise CodegenieError(f"The event is larger than the limit of {MAX_EVENT_BYTES >> 20} MiB.")
    try:
        event = msgspec.convert(json.loads(decode(data)), HookEvent)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise CodegenieError(f"stdin holds no hook event: {error}.", _USAGE) from None
    if event.hook_event_name not in _EVENTS:
        raise CodegenieError(
            f"This is no hook for {event.hook_event_name}.", "Run it on SessionStart and Stop."
        )
    return event


def _answer(event: HookEvent, repo: Path, base: str | None, chosen: GateOptions) -> Answer:
    # The event's `cwd` follows the agent's `cd`.
    project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd, repo).resolve()
    state = session_path(event.session_id, project)
    with open_repository(follow_worktree(project, Path(event.cwd))) as repository:
        if event.hook_event_name == "SessionStart":
            return on_start(repository, state)
        return on_stop(repository, state, event, chosen, base)
