"""Ask, edit, gate; feed the failure back; and hand over what no attempt could repair."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from codegenie.advisories.advisory import ScanFinding
from codegenie.errors import CodegenieError
from codegenie.files import write_atomically
from codegenie.fix.broken import Broken, why_not_passed
from codegenie.fix.repair.edits import BadEdit, Proposal, apply_edits
from codegenie.fix.repair.options import MIN_TOKENS, Limits
from codegenie.fix.repair.prompt import Briefing
from codegenie.fix.repair.request import advice_after_cut_off, next_request
from codegenie.fix.repair.result import Attempt, HandOver, Repair, faults
from codegenie.fix.repair.workspace import Workspace
from codegenie.gate.judge import GateOptions, run_context
from codegenie.gate.state import state_folder
from codegenie.git import Repository, Snapshot
from codegenie.llm.model import Model, ModelError, Reply
from codegenie.plugins.hooks import EvidenceSource
from codegenie.plugins.scopes import provider
from codegenie.plugins.upgrades import Evidence, Obstacle
from codegenie.text import one_line

MAX_ATTEMPTS = 3
_SMALLER_PROMPT = "Pass a smaller --context-tokens."
_GAVE_UP = Obstacle("gave_up", "The model found no edit to make.")
_USED_UP = Obstacle("attempts_used", f"None of {MAX_ATTEMPTS} attempts passed the gate.")

_Tried = list[tuple[Attempt, Snapshot | None]]


@dataclass(kw_only=True)
class ModelRepairer:
    """A Repairer. It serves one run, whose repairs share the cap on tokens."""

    repository: Repository
    gate: GateOptions
    model: Model
    limits: Limits = field(default_factory=Limits)
    more_evidence: Sequence[Evidence] = ()
    repairs: list[Repair] = field(default_factory=list, init=False)
    _spent: int = field(default=0, init=False)
    _was_cut_off: bool = field(default=False, init=False)
    _outage: Obstacle | None = field(default=None, init=False)

    def __call__(self, broken: Broken) -> Snapshot | None:
        tried: _Tried = []
        stopped = self._outage or self._over_cap() or self._try(broken, tried)
        self.repairs.append(
            Repair(
                upgrade=broken.upgrade,
                model=one_line(self.model.name),
                attempts=tuple(attempt for attempt, _ in tried),
                stopped=stopped,
                hand_over=self._hand_over(broken, tried) if stopped else None,
            )
        )
        return None if stopped else tried[-1][1]

    def _try(self, broken: Broken, tried: _Tried) -> Obstacle | None:
        try:
            briefing = self._briefing(broken)
        except CodegenieError as error:
            return Obstacle("not_source", one_line(error.problem, 1000))
        last_reply = ""
        for number in range(1, MAX_ATTEMPTS + 1):
            if over := self._over_cap():
                return over
            self.gate.progress(f"Asking {self.model.name} about {broken.upgrade} (try {number})")
            room = min(self.limits.context_tokens, self.limits.max_tokens - self._spent)
            earlier = [attempt for attempt, _ in tried]
            request = next_request(
                briefing, earlier, last_reply, room, long_reply=self._was_cut_off
            )
            try:
                reply = self.model.ask(request)
            except ModelError as error:
                failure = Obstacle("provider_error", one_line(str(error), 1000))
                if error.reason == "context_length":
                    return replace(failure, message=f"{failure.message} {_SMALLER_PROMPT}")
                self._outage = failure
                return failure
            self._spent += reply.input_tokens + reply.output_tokens
            self._was_cut_off |= reply.failure == "cut_off"
            last_reply = reply.text
            tried.append(self._attempt(broken, briefing.workspace, number, reply))
            if (outcome := tried[-1][0].outcome) in ("passed", "gave_up"):
                return None if outcome == "passed" else _GAVE_UP
        if reply.failure == "cut_off":
            advice = advice_after_cut_off(reply.output_tokens, request.max_output_tokens)
            return replace(_USED_UP, message=f"{_USED_UP.message} {advice}")
        return _USED_UP

    def _briefing(self, broken: Broken) -> Briefing:
        source = provider(EvidenceSource, broken.upgraded, broken.upgrade.ecosystem)
        failed = {result.kind for result in broken.gate.signals if result.signal.passed is False}
        if failed.intersection(source.beyond_source):
            raise CodegenieError(f"No edit to the source can mend {why_not_passed(broken.gate)}")
        with run_context(self.repository, broken.before, self.gate) as context:
            evidence = source.gather(context, broken.upgraded, broken.upgrade.moves)
        known = {finding.advisory: _advisory(finding) for finding in broken.findings}
        protection = source.protection(broken.upgraded)
        return Briefing(
            source=source,
            workspace=Workspace(self.repository, broken.upgraded, protection),
            upgrade=broken.upgrade,
            advisories=[known.get(name, name) for name in broken.upgrade.advisories],
            gate=broken.gate,
            evidence=[*evidence, *self.more_evidence],
        )

    def _over_cap(self) -> Obstacle | None:
        if self.limits.max_tokens - self._spent >= MIN_TOKENS:
            return None
        message = f"{self._spent:,} of {self.limits.max_tokens:,} tokens are used."
        return Obstacle("token_cap", f"{message} Allow more with --max-tokens.")

    def _attempt(
        self, broken: Broken, workspace: Workspace, number: int, reply: Reply[Proposal]
    ) -> tuple[Attempt, Snapshot | None]:
        attempt = Attempt(
            number=number,
            outcome=reply.failure or "gave_up",
            message=reply.problem or _GAVE_UP.message,
            summary=one_line(reply.value.summary, 500) if reply.value else "",
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
        )
        if reply.value is None or not reply.value.edits:
            return attempt, None
        try:
            files = apply_edits(workspace, reply.value.edits)
        except BadEdit as error:
            return replace(attempt, outcome=error.outcome, message=str(error)), None
        # None of the model's words: in a commit message they could close an issue or name a person.
        message = (
            f"Adapt the source to {one_line(broken.upgrade.moves[0].package)}\n\n"
            f"For the upgrade of {one_line(str(broken.upgrade), 1000)}.\n"
            f"The edits are a model's: {one_line(self.model.name)}."
        )
        head = broken.edit(broken.upgraded, dict(files), message)
        attempt = replace(attempt, files=tuple(sorted(files)))
        self.gate.progress(f"Gating the model's edits (try {number})")
        try:
            gate = broken.judge(head)
        except CodegenieError as error:  # such as code that is nested too deeply to be read
            return replace(attempt, outcome="not_judged", message=one_line(error.problem)), head
        outcome = {"pass": "passed", "fail": "gate_failed"}.get(gate.verdict, "inconclusive")
        why = "It passed the gate." if gate.passed else why_not_passed(gate)
        return replace(attempt, outcome=outcome, message=why, gate=gate), head

    def _hand_over(self, broken: Broken, tried: _Tried) -> HandOver | None:
        applied = [(attempt, head) for attempt, head in tried if head]
        if not applied:
            return None
        best, head = max(applied, key=lambda pair: _merit(pair[0]))
        flags = ("-p", "--binary", "--no-ext-diff", "--no-textconv")
        git = self.repository.store.git
        diff = git.output("diff-tree", *flags, broken.before.commit, head.commit)
        name = re.sub(r"[^\w.-]+", "-", "-".join(broken.upgrade.subject)).strip("-.")[:200]
        path = state_folder(self.repository.project, "repairs") / f"{name}.patch"
        write_atomically(path, diff)
        return HandOver(attempt=best, patch=path, applies_to=broken.before.commit)


def _advisory(finding: ScanFinding) -> str:
    names = ", ".join((finding.advisory, *finding.aliases))
    fixed = f", fixed in {finding.fixed_version}" if finding.fixed_version else ""
    title = f"{names} ({finding.severity}, in {finding.package}{fixed}): {finding.summary}"
    return f"{title}\n{finding.details}".strip()


def _merit(attempt: Attempt) -> tuple[int, int, int]:
    """The one that got furthest, then the one with the fewest faults, then the latest."""
    signals = [result.signal for result in attempt.gate.signals] if attempt.gate else []
    passed = sum(signal.passed is True for signal in signals)
    return passed, -len(faults(attempt.gate)), attempt.number
