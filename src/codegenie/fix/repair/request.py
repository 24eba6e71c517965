"""Sharing a request's tokens between the prompt and the reply, which includes the thinking."""

from collections.abc import Sequence

from codegenie.fix.repair.budget import size
from codegenie.fix.repair.edits import Proposal
from codegenie.fix.repair.prompt import Briefing
from codegenie.fix.repair.result import Attempt
from codegenie.llm.model import BYTES_PER_TOKEN, Message, Request

_SCHEMA_TOKENS = 300


def next_request(
    briefing: Briefing, attempts: Sequence[Attempt], last_reply: str, room: int, *, long_reply: bool
) -> Request[Proposal]:
    """The prompt and its reply fit in `room` tokens."""
    output = room // (2 if long_reply else 4)
    limit = (room - output - _SCHEMA_TOKENS) * BYTES_PER_TOKEN - size(briefing.system)
    prompt = briefing.prompt(attempts, last_reply, limit)
    if long_reply:
        output += (limit - size(prompt)) // BYTES_PER_TOKEN
    move = briefing.upgrade.moves[0]
    about = {"package": move.package, "from": move.old, "to": move.new}
    return Request(
        key={**about, "attempt": len(attempts) + 1},
        system=briefing.system,
        messages=[Message("user", prompt)],
        reply_type=Proposal,
        max_output_tokens=output,
    )


def advice_after_cut_off(written: int, allowed: int) -> str:
    """A reply that ended well short of our cap met somebody else's."""
    if 0 < written < allowed * 0.9:
        return (
            f"The last reply was cut off at {written:,} tokens, the limit of the model or its "
            "server. Raise that limit, or choose another model."
        )
    return (
        f"The last reply needed more than {allowed:,} tokens, thinking included. "
        "Allow more with --context-tokens and --max-tokens."
    )
