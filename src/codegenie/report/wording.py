"""Sentences about a gate run that every format shares."""

import json
import re

from codegenie.gate.result import VerifyResult
from codegenie.trust import Finding


def headline(result: VerifyResult) -> str:
    """Why the verdict is what it is."""
    for status, template in (("failed", "{} failed"), ("degraded", "{} could not be checked")):
        if kinds := [r.kind for r in result.signals if r.signal.status == status]:
            return template.format(", ".join(kinds))
    if result.passed:
        return "every signal that ran has passed"
    return "nothing ran that could show that the code works"


def all_findings(result: VerifyResult) -> list[Finding]:
    return [finding for check in result.signals for finding in check.signal.findings]


def short(label: str) -> str:
    """A commit id's first digits. Any other label stays whole."""
    return label[:10] if re.fullmatch(r"[0-9a-f]{40,64}", label) else label


def place(finding: Finding) -> str:
    """As much of `path:line:column` as it has."""
    parts = (finding.path, finding.line, finding.column) if finding.path else ()
    return ":".join(str(part) for part in parts if part)


def conditions(result: VerifyResult) -> list[str]:
    """All that a person chose or must know, one to a line."""
    settings = result.settings.items()
    return [
        *(f"Setting: {key} = {json.dumps(value, ensure_ascii=False)}" for key, value in settings),
        *([f"Waived: {', '.join(result.waived)}"] if result.waived else []),
        *(f"Note: {note}" for note in result.notes),
    ]
