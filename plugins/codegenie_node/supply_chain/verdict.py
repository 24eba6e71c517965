"""From what the rules said of each release to the signal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from codegenie import Finding, TrustSignal
from codegenie.ext import first_few, one_line, plural
from codegenie_node.project.waivers import waiver_flags
from codegenie_node.supply_chain.arrival import Remark
from codegenie_node.supply_chain.locked import NewlyLocked


@dataclass(frozen=True)
class Review:
    new: NewlyLocked
    remarks: Sequence[tuple[str, Remark]] = ()
    """Each with its rule."""
    unchecked: str = ""
    """Why no rule could look at it."""

    def said(self, *weights: str) -> Iterator[tuple[str, str]]:
        """Each rule with its sentence."""
        for rule, remark in self.remarks:
            if remark.weight in weights:
                yield rule, one_line(f"{self.new.package} {remark.text}", 600)


def not_checked(why: str, **details: object) -> TrustSignal:
    """Neither a pass nor in the way of one."""
    return TrustSignal(None, {"skipped_reason": why, **details}, summary=why, caveat=why)


def verdict(reviews: Sequence[Review], doubt: str = "") -> TrustSignal:
    """`doubt` is one that holds for them all."""
    findings = [
        Finding(rule, f"{text}.", r.new.path, r.new.package.line if r.new.path else None)
        for r in reviews
        for rule, text in r.said("fault")
    ]
    unchecked = {
        one_line(str(r.new.package)): one_line(r.unchecked) for r in reviews if r.unchecked
    }
    lacking = Counter(m.text for r in reviews for _, m in r.remarks if m.weight == "unknown")
    details = {
        "releases": len(reviews),
        "unchecked": unchecked,
        "not_given": dict(lacking),
        "notes": [text for r in reviews for _, text in r.said("doubt", "note")],
        "suspects": sorted({r.new.package.name for r in reviews if any(r.said("fault"))}),
    }
    doubts = [doubt] * bool(doubt) + [text for r in reviews for _, text in r.said("doubt")]
    if unchecked:
        why = next(iter(unchecked.values()))
        doubts.insert(0, f"{first_few(list(unchecked), 1)} went unchecked for a hijack: {why}")
    if len(unchecked) == len(reviews):
        return not_checked(doubts[0], **details)
    checked = plural(len(reviews) - len(unchecked), "new release")
    outcome = f"{plural(len(findings), 'sign') if findings else 'no sign'} of a hijack in {checked}"
    gaps = ", ".join(f"no {fact} for {count}" for fact, count in lacking.items())
    parts = [
        outcome,
        *doubts[:1],
        gaps and f"the registry gives {gaps}",
    ]
    return TrustSignal(
        not findings,
        details,
        "medium" if doubts else "high",
        findings=findings,
        summary="; ".join(filter(None, parts)),
        remedy=_remedy(findings) if findings else "",
        caveat=doubts[0] if doubts else "",
    )


def _remedy(findings: Sequence[Finding]) -> str:
    waivers = waiver_flags(findings)
    return (
        "Don't install this patch yet. Lock another version, or wait, or read the release and "
        f"accept it with {waivers}"
    )
