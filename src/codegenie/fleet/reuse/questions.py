"""What a scan asked of the advisory data. Most nights, new data gives it the same answers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import msgspec

from codegenie.advisories.advisory import Advisory
from codegenie.advisories.exploits import threat_of
from codegenie.advisories.feeds import EPSS, KEV
from codegenie.advisories.ranges import Ecosystem
from codegenie.advisories.store import AdvisoryData, AdvisoryStore, AdvisoryStores
from codegenie.cache import cache_key
from codegenie.report.as_json import advisories_document
from codegenie.report.documents.fleet import ScanOrFix
from codegenie.report.documents.scan import AdvisoriesDocument, ScanDocument


class Questions(msgspec.Struct, array_like=True):
    """To the store of one ecosystem."""

    releases: list[tuple[str, str]] = []
    names: list[str] = []


class NotingStores(AdvisoryStores):
    """Stands in for `stores`, and fills `asked`, by ecosystem."""

    def __init__(self, stores: AdvisoryStores) -> None:
        vars(self).update(vars(stores))
        self._stores = stores
        self._noting: dict[Ecosystem, _NotingStore] = {}
        self.asked: dict[str, Questions] = {}

    def __getitem__(self, ecosystem: Ecosystem) -> AdvisoryStore:
        if ecosystem not in self._noting:
            asked = self.asked[ecosystem.name] = Questions()
            self._noting[ecosystem] = _NotingStore(self._stores[ecosystem], asked)
        return self._noting[ecosystem]


class _NotingStore(AdvisoryStore):
    def __init__(self, store: AdvisoryStore, asked: Questions) -> None:
        vars(self).update(vars(store))
        self._asked = asked

    def has_name(self, name: str) -> bool:
        self._asked.names.append(name)
        return super().has_name(name)

    def affecting(self, package: str, version: str) -> tuple[Advisory, ...]:
        self._asked.releases.append((package, version))
        return super().affecting(package, version)


class Answers:
    """Of the data that is open now."""

    def __init__(self, stores: AdvisoryStores, ecosystems: Iterable[Ecosystem]) -> None:
        self._stores = {ecosystem.name: stores[ecosystem] for ecosystem in ecosystems}
        self._kev, self._epss = stores.feed(KEV), stores.feed(EPSS)
        self._for_all = cache_key(
            [[name, store.data.notes] for name, store in self._stores.items()],
            [[feed.table is None, feed.problem] for feed in (self._kev, self._epss)],
            ascii(stores.statements),
        )
        self._on_release, self._editions = cache(self._ask), cache(self._describe)

    def to(self, asked: dict[str, Questions]) -> str | None:
        """A digest, or None if an ecosystem has no data now."""
        if not asked.keys() <= self._stores.keys():
            return None
        return cache_key(
            self._for_all,
            [[self._on_release(name, *one) for one in asked[name].releases] for name in asked],
            [list(map(self._stores[name].has_name, asked[name].names)) for name in asked],
        )

    def bring_up_to_date(self, result: ScanOrFix, ecosystems: Sequence[str]) -> None:
        """Name today's data in a result that it bears out, and give it today's scores."""
        if not isinstance(result, ScanDocument):
            result.advisories.checked = self._editions(tuple(self._stores)).checked
            return
        result.advisories = self._editions(tuple(ecosystems))
        for finding in (*result.findings, *result.ignored):
            threat = threat_of(
                (finding.advisory, *finding.aliases), self._kev.table, self._epss.table
            )
            finding.known_exploited, finding.epss = threat

    def _ask(self, ecosystem: str, package: str, version: str) -> list[object]:
        return [
            [found.id, found.aliases, found.summary, found.severity, found.fixed_after(version)]
            for found in self._stores[ecosystem].affecting(package, version)
        ]

    def _describe(self, ecosystems: Sequence[str]) -> AdvisoriesDocument:
        data = AdvisoryData.combined([self._stores[name].data for name in ecosystems])
        return advisories_document(replace(data, kev=self._kev.data, epss=self._epss.data))
