"""Which packages a failure talks about."""

import re
from collections.abc import Iterable

from codegenie import Finding, Snapshot

_NAME = r"((?:@[\w.-]+/)?[\w.-]+)"
_MENTION = re.compile(rf"node_modules/{_NAME}|['\"]{_NAME}[^'\"\s]*['\"]|{_NAME}@[\^~]?\d")
_IMPORT = re.compile(rf"(?:from|import|require)\s*\(?\s*['\"]{_NAME}")


def mentions(snapshot: Snapshot, findings: Iterable[Finding]) -> tuple[set[str], set[str]]:
    """Those that the findings name, and those that their files import."""
    named, imported = set(), set()
    for finding in findings:
        text = f"{finding.path or ''}\n{finding.message}"
        named |= {"".join(groups) for groups in _MENTION.findall(text)}
        path = (finding.path or "").removeprefix(f"{snapshot.repository_path('')}/")
        if path in snapshot:
            imported |= set(_IMPORT.findall(snapshot.text(path)))
    return named, imported
