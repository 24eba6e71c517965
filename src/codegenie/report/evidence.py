"""How far the tests exercised each package that moved, from a signal's `details.packages`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codegenie.gate.exercise import Exercise, MovedPackage, exercise_of
from codegenie.gate.result import VerifyResult
from codegenie.text import first_few, plural

TITLE = "What the tests show of each upgrade"
_WITHOUT_SITES = {
    "unexercised": "no test was seen to use {}",
    "partial": "the tests ran some of {}",
    "exercised": "the tests ran {} through another package",
    "tooling": "only the build or the test tools use {}",
}
"""The weakest comes first."""


class Row(NamedTuple):
    evidence: str
    subject: str
    detail: str


def evidence_rows(result: VerifyResult) -> list[Row]:
    """The weakest first. Packages that only others use share a row."""
    return [
        row._replace(subject=prefix + row.subject)
        for evidence in _WITHOUT_SITES
        for prefix, details in _details(result)
        for row in _rows([p for p in details.packages or () if p.evidence == evidence])
    ]


def evidence_gaps(result: VerifyResult) -> list[str]:
    return [
        f"Not checked: {prefix}{gap.reason}"
        for prefix, details in _details(result)
        for gap in details.not_checked
    ]


def _details(result: VerifyResult) -> Iterator[tuple[str, Exercise]]:
    for folder, details in exercise_of(result):
        yield "" if folder == "." else f"{folder}: ", details


def _rows(packages: Sequence[MovedPackage]) -> Iterator[Row]:
    beneath = [p for p in packages if not (p.direct or p.sites)]
    for p in packages:
        if p.direct or p.sites or len(beneath) == 1:
            yield Row(p.evidence, f"{p.package} {p.old} → {p.new}", _detail(p))
    if len(beneath) > 1:
        evidence, names = beneath[0].evidence, list(dict.fromkeys(p.package for p in beneath))
        detail = f"{_WITHOUT_SITES[evidence].format('them')}: {first_few(names)}"
        yield Row(evidence, f"{len(beneath)} indirect packages", detail)


def _detail(package: MovedPackage) -> str:
    if not package.sites:
        return _WITHOUT_SITES[package.evidence].format("it")
    ran = f"{package.sites_run} of {plural(package.sites, 'place')} seen to run"
    missed = list(dict.fromkeys(f"{site.path}:{site.line}" for site in package.sites_not_run))
    return f"{ran}; not {first_few(missed)}" if missed else ran
