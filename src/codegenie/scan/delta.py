"""The known vulnerabilities that a head has and its base has not."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.settings import ScanSettings
from codegenie.advisories.store import AdvisoryStores
from codegenie.errors import CodegenieError
from codegenie.git import Snapshot
from codegenie.plugins.context import GateContext
from codegenie.plugins.hooks import InventoryReader
from codegenie.plugins.inventory import Component, Inventory, Unchecked
from codegenie.scan.findings import scan_survey
from codegenie.scan.resolving import inventory_of
from codegenie.scan.result import ScanResult
from codegenie.scan.survey import Listed, Survey, lockfiles_among, survey_tree
from codegenie.scan.vex import own_vex
from codegenie.text import first_few, one_line, plural
from codegenie.trust import Finding, TrustSignal


def vulnerability_delta(context: GateContext, reader: InventoryReader, rule: str) -> TrustSignal:
    """The signal for the lockfiles that `reader` reads. Its findings have the id `rule`."""
    settings = context.settings[ScanSettings]
    if context.advisories is None and not settings.cve_delta:
        return TrustSignal.skipped("no advisory data; pass --advisories or set scan.cve_delta")
    try:
        pairs, unknown = _sides(context, reader)
    except CodegenieError as error:
        return TrustSignal.degraded("versions_unknown", one_line(error.problem), error.remedy)
    unchanged = all(old.inventory.dependencies == new.inventory.dependencies for old, new in pairs)
    if context.advisories is None and unchanged and not unknown:
        return TrustSignal(True, summary="the dependencies are unchanged")
    try:
        vex = own_vex(context.base, settings)
    except CodegenieError as error:
        return TrustSignal.degraded("vex_unreadable", one_line(error.problem), error.remedy)
    findings: list[Finding] = []
    excused: list[str] = []
    counts = dict.fromkeys(("base_findings", "head_findings", "ignored"), 0)
    with AdvisoryStores(context.advisories, settings.refresh_hours, context.progress) as stores:
        data = stores[reader.ecosystem].data
        for old, new in pairs:
            before, after = (
                scan_survey(Survey([side]), stores, settings, vex=vex) for side in (old, new)
            )
            for finding, message in _added(before, after, old.inventory, new.inventory):
                path = posixpath.relpath(finding.path, context.head.repository_path(""))
                findings.append(Finding(rule, one_line(message, 1000), path, finding.line))
            excused += _newly_excused(before, after)
            counts["base_findings"] += len(before.findings)
            counts["head_findings"] += len(after.findings)
            counts["ignored"] += len(after.ignored)
    if unknown and not findings:
        summary = one_line(f"{unknown[0].path}: {unknown[0].problem}")
        return TrustSignal.degraded("versions_unknown", summary, unknown[0].remedy)
    newest = data.newest and data.newest.date().isoformat()
    summary = (
        f"{plural(len(findings), 'new vulnerability', 'new vulnerabilities')} "
        f"({counts['base_findings']} at the base, {counts['head_findings']} at the head; "
        f"advisories up to {newest or 'an unknown date'})"
    )
    if excused:
        summary += one_line(f"; not counted: {first_few(excused, 3)}", 1000)
    remedy = "Move to a fixed version, or ignore the advisory under [scan] at the base."
    return TrustSignal(
        not findings,
        {**counts, "advisories_newest": newest, "notes": list(data.notes)},
        "medium" if data.notes else "high",
        findings=findings,
        summary=" ".join([summary, *data.notes]),
        remedy=remedy if findings else "",
        caveat="the advisories may be out of date",
    )


def _sides(
    context: GateContext, reader: InventoryReader
) -> tuple[list[tuple[Listed, Listed]], list[Unchecked]]:
    """The project's own lockfile and each that changed, at both sides; and what can't be known."""
    base, head, exclude = context.base, context.head, context.settings[ScanSettings].exclude

    def listed_at(side: Snapshot) -> Listed:
        inventory = inventory_of(reader, side, lambda _: nullcontext(context))
        return Listed(side, reader.ecosystem, inventory)

    own = listed_at(head)
    changed = [path for path in lockfiles_among(head.paths) if base.blob(path) != head.blob(path)]
    changed = [path for path in changed if path != own.inventory.lockfile]
    changed = [path for path in changed if not path.startswith(context.nested)]
    paths = set(map(head.repository_path, changed))
    new = survey_tree(head, exclude, changed) if changed else Survey()
    old = Survey()  # nothing shows that a base that can't be read had any of the head's findings
    with suppress(CodegenieError):
        old.listed = [listed_at(base)]
        old.listed += survey_tree(base, exclude, changed).listed if changed else ()
    pairs = []
    for now in (own, *(listed for listed in new.listed if listed.path in paths)):
        if now.ecosystem == reader.ecosystem:
            then = _counterpart(now, old) or replace(now, inventory=Inventory())
            graph = _named_as_before(now.inventory, then.inventory)
            trusted = replace(now.inventory, exemptions=then.inventory.exemptions, graph=graph)
            pairs.append((then, replace(now, inventory=trusted)))
    unknown = [gap for gap in new.unchecked if gap.path in paths]
    for then, now in pairs:
        unknown += [gap for gap in now.inventory.unchecked if gap not in then.inventory.unchecked]
    return pairs, unknown


def _named_as_before(new: Inventory, old: Inventory) -> dict[str, Component]:
    """A patch can name a folder as it likes, and so after a product that some VEX excuses."""
    graph = dict(new.graph)
    for key, component in new.graph.items():
        if not component.published:
            was = old.graph.get(key) or Component(name=f"new {key}", version="")
            graph[key] = replace(component, name=was.name, version=was.version)
    return graph


def _counterpart(now: Listed, old: Survey) -> Listed | None:
    """The same lockfile, or else the first of the same project."""
    folder = now.snapshot.repository_path("")
    kin = [then for then in old.listed if then.ecosystem == now.ecosystem]
    same = [then for then in kin if then.path == now.path]
    same += [then for then in kin if then.snapshot.repository_path("") == folder]
    return next(iter(same), None)


def _added(
    before: ScanResult, after: ScanResult, old: Inventory, new: Inventory
) -> Iterator[tuple[ScanFinding, str]]:
    """A move between two versions with the same advisory adds nothing, unless it spreads."""
    earlier = defaultdict(list)
    for finding in before.findings:
        earlier[finding.package, finding.advisory].append(finding)
    harmless = defaultdict(list)
    for rule in before.ignored:
        if rule.statement and rule.statement.status == "not_affected":
            harmless[rule.finding.package, rule.finding.advisory].append(rule.finding)
    old_users, new_users = _dependents(old), _dependents(new)
    for finding in after.findings:
        flaw = finding.package, finding.advisory
        known = [*earlier[flaw], *(had for had in harmless[flaw] if had.version != finding.version)]
        exposed = {user for had in known for user in old_users[had.package, had.version]}
        another = all(had.version != finding.version for had in known)
        spreads = another and not new_users[finding.package, finding.version] & exposed
        if finding.production and known and not any(had.production for had in known):
            yield finding, _message(finding, "is now a production dependency, and has")
        elif spreads:
            yield finding, _message(finding, "has")


def _newly_excused(before: ScanResult, after: ScanResult) -> Iterator[str]:
    """A pass that rests on someone's statement says so."""
    had = {(rule.finding.package, rule.finding.advisory) for rule in before.ignored}
    for rule in after.ignored:
        finding = rule.finding
        if rule.statement and (finding.package, finding.advisory) not in had:
            release = f"{finding.package}@{finding.version}"
            yield f"{finding.advisory} in {release} (VEX in {rule.statement.source})"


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
