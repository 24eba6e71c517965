"""How a person accepts findings."""

from collections.abc import Iterable

from codegenie import Finding


def waiver_flags(findings: Iterable[Finding]) -> str:
    """One `--waive` for each rule, in the order of the findings."""
    return " ".join(f"--waive {rule}" for rule in dict.fromkeys(f.rule for f in findings))
