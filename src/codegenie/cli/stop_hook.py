"""The answers to Claude Code's events. Only a failure holds an agent back, and not for ever."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.gate import session as sessions
from codegenie.gate.judge import GateOptions, judge
from codegenie.git import Repository, Snapshot
from codegenie.git.command import Git
from codegenie.git.conflicts import conflicted_paths, refuse_conflicts
from codegenie.report.agent_text import agent_instructions, user_summary
from codegenie.text import one_line
from codegenie.trust import Verdict

MAX_BLOCKS = 3
_NO_START = (
    "The start of this session was not seen, so commits made on this branch up to now were not "
    "judged. Run `codegenie hook` on SessionStart too."
)


class HookEvent(msgspec.Struct, frozen=True):
    hook_event_name: str = "Stop"
    session_id: str = ""
    cwd: str = "."
    stop_hook_active: bool = False


class Answer(NamedTuple):
    to_user: str = ""
    to_agent: str = ""
    """With this, the agent may not stop."""


def follow_worktree(project: Path, cwd: Path) -> Path:
    """The same project in the git worktree that the agent has moved to, if it has."""
    questions = ("rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel")
    here, there = (Git(f).line_or_none(*questions) if f.is_dir() else None for f in (project, cwd))
    if not here or not there:
        return project
    (common, root), (other_common, other_root) = here.split("\n", 1), there.split("\n", 1)
    return other_root / project.relative_to(root) if common == other_common else project


def on_start(repository: Repository, state: Path) -> Answer:
    # The event comes again after a resume or a compaction, when HEAD may be the agent's own.
    if sessions.load_session(state) is None:
        start = repository.snapshot("HEAD").commit
        tree = repository.working_tree().tree_id
        sessions.save_session(state, sessions.Session(start=start, start_tree=tree))
    return Answer()


def on_stop(
    repository: Repository, state: Path, event: HookEvent, options: GateOptions, base: str | None
) -> Answer:
    session, caveat = sessions.load_session(state), ""
    if session is None:
        start = repository.snapshot(base) if base else sessions.fork_point(repository)
        if base is None and start.commit == repository.snapshot("HEAD").commit:
            caveat = _NO_START
        # If the agent has been held back and nothing says how often, it may be for ever.
        session = sessions.Session(start=start.commit, start_tree=start.tree_id, blocks=MAX_BLOCKS)
    if not event.stop_hook_active:
        session.blocks = 0
    try:
        answer = _answer(repository, session, options, base)
    finally:
        sessions.save_session(state, session)
    return answer._replace(to_user=f"{answer.to_user}\n{caveat}".strip())


def _answer(
    repository: Repository, session: sessions.Session, options: GateOptions, chosen_base: str | None
) -> Answer:
    head = repository.working_tree()
    base = (
        repository.snapshot(chosen_base)
        if chosen_base
        else sessions.session_base(repository, session.start)
    )
    tree = head.tree_id
    if tree in (session.start_tree, base.tree_id):
        return Answer()
    flags = options.waive, options.settings, options.jail, str(options.advisories)
    subject = cache_key(tree, base.commit, flags, *conflicted_paths(repository.git))
    if (last := session.last) and last.subject == subject:
        return Answer("" if last.verdict == "pass" else f"As at the last check, {last.summary}")
    verdict, summary, instructions = _judge(repository, base, head, options)
    session.last = sessions.Judgement(subject, verdict, summary)
    if verdict != "fail":
        return Answer(summary)
    if session.blocks >= MAX_BLOCKS:
        return Answer(f"The agent has stopped without mending its work. {summary}")
    session.blocks += 1
    return Answer(to_agent=instructions)


def _judge(
    repository: Repository, base: Snapshot, head: Snapshot, options: GateOptions
) -> tuple[Verdict, str, str]:
    """The verdict, and what to say to the user and to the agent."""
    try:
        with head.at_fault():
            refuse_conflicts(repository.git)
        result = judge(repository, base, head, options)
    except CodegenieError as error:
        if error.side != head.label:  # most errors are not the patch's doing
            raise
        refusal = one_line(str(error), 1000)
        return "fail", f"FAIL: {refusal}", f"codegenie refuses your changes. {refusal}"
    return result.verdict, user_summary(result), agent_instructions(result)
