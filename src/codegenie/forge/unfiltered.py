"""What a pull request is good for, by scans that no flag of the run narrows."""

import math
from pathlib import Path

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.settings import ScanSettings
from codegenie.advisories.store import AdvisoryStore, AdvisoryStores
from codegenie.errors import CodegenieError
from codegenie.gate.settings import load_settings
from codegenie.git import Snapshot
from codegenie.scan.findings import scan_survey
from codegenie.scan.result import ScanResult
from codegenie.scan.survey import survey_tree

_NO_REFRESH = math.inf  # the fix has just brought the data up to date


def removed_advisories(base: Snapshot, head: Snapshot, source: Path | None) -> set[str]:
    """Those of which `head` has lost a finding. Empty if that can't be read from lockfiles."""
    try:
        with AdvisoryStores(source, _NO_REFRESH) as stores:
            before, after = (
                {(f.advisory, f.package, f.version, f.path) for f in _all(_scan(side, stores)[0])}
                for side in (base, head)
            )
    except CodegenieError:
        return set()
    return {advisory for advisory, *_ in before - after}


def is_rid_of(base: Snapshot, advisories: frozenset[str], source: Path | None) -> bool:
    """Any doubt is a no."""
    try:
        with AdvisoryStores(source, _NO_REFRESH) as stores:
            result, used = _scan(base, stores)
            known = all(any(store.has_name(name) for store in used) for name in advisories)
            possible = {
                name
                for store in used
                for gap in result.unscanned
                for advisory in store.advisories(gap.package)
                for name in (advisory.id, *advisory.aliases)
            }
    except CodegenieError:
        return False
    possible |= {name for finding in _all(result) for name in (finding.advisory, *finding.aliases)}
    return known and not result.unchecked and not advisories & possible


def _scan(snapshot: Snapshot, stores: AdvisoryStores) -> tuple[ScanResult, list[AdvisoryStore]]:
    settings = load_settings(snapshot, ())[ScanSettings]
    survey = survey_tree(snapshot, settings.exclude)
    result = scan_survey(survey, stores, settings)
    return result, [stores[listed.ecosystem] for listed in survey.listed]


def _all(result: ScanResult) -> list[ScanFinding]:
    return [*result.findings, *(ignored.finding for ignored in result.ignored)]
