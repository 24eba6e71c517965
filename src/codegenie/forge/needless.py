"""Showing that a pull request is no longer needed."""

import math
from pathlib import Path

from codegenie.advisories.settings import ScanSettings
from codegenie.advisories.store import AdvisoryStores
from codegenie.errors import CodegenieError
from codegenie.gate.settings import load_settings
from codegenie.git import Snapshot
from codegenie.scan.findings import scan_survey
from codegenie.scan.survey import survey_tree


def is_rid_of(base: Snapshot, advisories: frozenset[str], source: Path | None) -> bool:
    """By a scan of its own, which no flag of the run narrows. Any doubt is a no."""
    try:
        settings = load_settings(base, ())[ScanSettings]
        survey = survey_tree(base, settings.exclude)
        with AdvisoryStores(source, math.inf) as stores:  # the fix has just brought them up to date
            result = scan_survey(survey, stores, settings)
            used = [stores[listed.ecosystem] for listed in survey.listed]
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
    findings = [*result.findings, *(ignored.finding for ignored in result.ignored)]
    possible |= {name for finding in findings for name in (finding.advisory, *finding.aliases)}
    return known and not result.unchecked and not advisories & possible
