"""The known vulnerabilities that a head has and its base has not."""

from collections import defaultdict
from collections.abc import Iterator

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.settings import ScanSettings
from codegenie.advisories.store import open_advisories
from codegenie.errors import CodegenieError
from codegenie.plugins.context import GateContext
from codegenie.plugins.hooks import InventoryReader
from codegenie.plugins.inventory import Inventory
from codegenie.scan.findings import scan_inventories
from codegenie.scan.result import ScanResult
from codegenie.text import one_line, plural
from codegenie.trust import Finding, TrustSignal


def vulnerability_delta(context: GateContext, reader: InventoryReader, rule: str) -> TrustSignal:
    """The signal for the project that `reader` reads. Its findings have the id `rule`."""
    settings = context.settings[ScanSettings]
    if context.advisories is None and not settings.cve_delta:
        return TrustSignal.skipped("no advisory data; pass --advisories or set scan.cve_delta")
    try:
        new = reader.read(context.head)
    except CodegenieError as error:
        return TrustSignal.degraded("versions_unknown", one_line(error.problem), error.remedy)
    try:
        old = reader.read(context.base)
    except CodegenieError:
        old = Inventory()  # nothing shows that the base had any of the head's findings
    if context.advisories is None and old.dependencies == new.dependencies:
        return TrustSignal(True, summary="the dependencies are unchanged")
    with open_advisories(
        reader.ecosystem,
        context.advisories,
        refresh_hours=settings.refresh_hours,
        progress=context.progress,
    ) as store:
        before = scan_inventories(context.base, {store: old}, settings)
        after = scan_inventories(context.head, {store: new}, settings)
    path = new.dependencies[0].path if new.dependencies else None
    findings = [
        Finding(rule, one_line(message, 1000), path, finding.line)
        for finding, message in _added(before, after, old, new)
    ]
    newest = store.data.newest and store.data.newest.date().isoformat()
    details = {
        "base_findings": len(before.findings),
        "head_findings": len(after.findings),
        "ignored": len(after.ignored),
        "advisories_newest": newest,
        "notes": list(store.data.notes),
    }
    summary = (
        f"{plural(len(findings), 'new vulnerability', 'new vulnerabilities')} "
        f"({len(before.findings)} at the base, {len(after.findings)} at the head; "
        f"advisories up to {newest or 'an unknown date'})"
    )
    remedy = "Move to a fixed version, or ignore the advisory under [scan] at the base."
    return TrustSignal(
        not findings,
        details,
        "medium" if store.data.notes else "high",
        findings=findings,
        summary=" ".join([summary, *store.data.notes]),
        remedy=remedy if findings else "",
    )


def _added(
    before: ScanResult, after: ScanResult, old: Inventory, new: Inventory
) -> Iterator[tuple[ScanFinding, str]]:
    """A move between two versions with the same advisory adds nothing, unless it spreads."""
    earlier = defaultdict(list)
    for finding in before.findings:
        earlier[finding.package, finding.advisory].append(finding)
    old_users, new_users = _dependents(old), _dependents(new)
    for finding in after.findings:
        known = earlier[finding.package, finding.advisory]
        exposed = {user for had in known for user in old_users[had.package, had.version]}
        another = all(had.version != finding.version for had in known)
        spreads = another and not new_users[finding.package, finding.version] & exposed
        if finding.production and known and not any(had.production for had in known):
            yield finding, _message(finding, "is now a production dependency, and has")
        elif spreads:
            yield finding, _message(finding, "has")


def _dependents(inventory: Inventory) -> defaultdict[tuple[str, str], set[str]]:
    found: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for dependency in inventory.dependencies:
        found[dependency.package, dependency.version] |= dependency.dependents or {""}
    return found


def _message(finding: ScanFinding, verb: str) -> str:
    via = f" (via {' > '.join(finding.via)})" if finding.via else ""
    fix = f", fixed in {finding.fixed_version}" if finding.fixed_version else ""
    return (
        f"{finding.package}@{finding.version}{via} {verb} {finding.advisory} "
        f"({finding.severity}{fix}): {finding.summary}"
    ).removesuffix(": ")
