"""The findings that a project has chosen not to count, and the choices that have no effect."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from fnmatch import fnmatchcase

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.settings import Ignore
from codegenie.advisories.store import AdvisoryStore
from codegenie.plugins.inventory import Exemption
from codegenie.scan.result import NEVER, IgnoredFinding


class Ignores:
    """Those of codegenie.toml and of the package manager. It remembers which have matched."""

    def __init__(self, rules: Sequence[Ignore], exemptions: Iterable[Exemption]) -> None:
        self._rules = rules
        self._idle_rules, self._idle_exemptions = dict.fromkeys(rules), dict.fromkeys(exemptions)

    def apply(self, finding: ScanFinding, exemptions: Iterable[Exemption]) -> IgnoredFinding | None:
        """`exemptions` are those of the finding's own project."""
        rules, exempt = self._fitting(finding), [e for e in exemptions if _covers(e, finding)]
        for rule in rules:
            self._idle_rules.pop(rule, None)
        for exemption in exempt:
            self._idle_exemptions.pop(exemption, None)
        if rules and rules[-1].expires >= date.today():
            return IgnoredFinding(finding, rules[-1].reason, rules[-1].expires)
        return IgnoredFinding(finding, f"Listed in {exempt[0].setting}.", NEVER) if exempt else None

    def notes(
        self, counted: Iterable[ScanFinding], stores: Collection[AdvisoryStore]
    ) -> Iterator[str]:
        for finding in counted:
            for rule in self._fitting(finding)[-1:]:
                yield f"The ignore of {rule.advisory} expired on {rule.expires}."
        for rule in self._idle_rules:
            start = f"The ignore of {rule.advisory} matches nothing:"
            if not any(store.has_name(rule.advisory) for store in stores):
                yield f"{start} no advisory has that id or alias. Check its spelling."
            elif rule.package:
                yield f"{start} it doesn't affect {rule.package} here. Mend or remove it."
            else:
                yield f"{start} it affects no package here. Remove it."
        for exemption in self._idle_exemptions:
            entry = exemption.package if exemption.advisory == "*" else exemption.advisory
            remedy = "Mend or remove it."
            if entry.isdecimal():
                remedy = "OSV lacks such numbers, so ignore it by its GHSA id in codegenie.toml."
            yield f"{entry} in {exemption.setting} matches nothing. {remedy}"

    def _fitting(self, finding: ScanFinding) -> list[Ignore]:
        """The one that lasts longest comes last."""
        fitting = (
            rule
            for rule in self._rules
            if finding.is_named(rule.advisory) and rule.package in (None, finding.package)
        )
        return sorted(fitting, key=lambda rule: rule.expires)


def _covers(exemption: Exemption, finding: ScanFinding) -> bool:
    names = (finding.advisory, *finding.aliases)
    named = any(fnmatchcase(name.lower(), exemption.advisory.lower()) for name in names)
    return named and fnmatchcase(finding.package, exemption.package)
