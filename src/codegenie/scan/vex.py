"""Which OpenVEX statement has the last word on a finding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.purl import Purl, purl_of
from codegenie.advisories.settings import ScanSettings
from codegenie.advisories.vex import MAX_VEX_BYTES, Product, Statement, parse_vex
from codegenie.errors import CodegenieError
from codegenie.git import Snapshot
from codegenie.plugins.inventory import Component
from codegenie.scan.graph import Graph
from codegenie.scan.result import NEVER, IgnoredFinding
from codegenie.text import first_few, one_line


@dataclass(frozen=True)
class Vex:
    """What a project's settings name."""

    statements: Sequence[Statement] = ()
    products: Sequence[str] = ()
    """The project's other names."""

    def __add__(self, other: "Vex") -> "Vex":
        return Vex([*self.statements, *other.statements], [*self.products, *other.products])


NO_VEX = Vex()


def own_vex(trusted: Snapshot, settings: ScanSettings) -> Vex:
    """`trusted` is where the settings come from: never a patch, which could excuse itself."""
    statements = []
    for path in settings.vex:
        name = trusted.repository_path(path)
        if path not in trusted:
            raise CodegenieError(
                f"scan.vex names {trusted.describe(path)}, which is not a file of the repository.",
                "Give its path from the project's folder. The gate and `fix` need it committed.",
            )
        if trusted.size(path) > MAX_VEX_BYTES:
            raise CodegenieError(f"{name} is larger than the limit of {MAX_VEX_BYTES >> 20} MiB.")
        statements += parse_vex(trusted.read(path), name)
    return Vex(statements, settings.vex_products)


class VexIgnores:
    """It remembers the statements that named a finding's advisory, but another product."""

    def __init__(self, vex: Vex) -> None:
        self._products = vex.products
        self._parse = cache(Purl.parse)
        self._by_name: defaultdict[str, list[tuple[int, Statement]]] = defaultdict(list)
        # The sort is stable, so of two that were made at once, the one that is written later wins.
        for place, statement in enumerate(sorted(vex.statements, key=lambda one: one.made)):
            for name in statement.names:
                self._by_name[name.lower()].append((place, statement))
        self._named: dict[Statement, None] = {}
        self._fitted: set[Statement] = set()

    def apply(self, finding: ScanFinding, graph: Graph) -> IgnoredFinding | None:
        names = (finding.advisory, *finding.aliases)
        named = {one for name in names for one in self._by_name.get(name.lower(), ())}
        last = None
        for _, statement in sorted(named):
            self._named[statement] = None
            if self._is_about(statement, finding, graph):
                self._fitted.add(statement)
                last = statement
        if last is None or not last.excuses:
            return None
        why = [last.status, last.justification or "", last.impact]
        reason = one_line(f"VEX in {last.source}: {': '.join(filter(None, why))}", 1000)
        return IgnoredFinding(finding, reason, NEVER, last)

    def notes(self) -> Iterator[str]:
        for statement in self._named:
            if statement.excuses and statement not in self._fitted:
                about = first_few(list(map(_described, statement.products)), 3) or "no product"
                yield one_line(
                    f"The statement on {statement.names[0]} in {statement.source} is about {about},"
                    " and covers no finding here. Check its versions. If a product is this project"
                    " by another name, list that in scan.vex_products.",
                    1000,
                )

    def _is_about(self, statement: Statement, finding: ScanFinding, graph: Graph) -> bool:
        release = purl_of(finding.ecosystem, finding.package, finding.version)
        products = [
            product
            for product in statement.products
            if not product.subcomponents
            or any(self._covers(part, release) for part in product.subcomponents)
        ]
        if any(self._is_own(name) for product in products for name in product.names):
            return True

        def is_product(component: Component) -> bool:
            return any(self._covers(product, graph.purl(component)) for product in products)

        # To excuse a finding takes every way to it. To take that back, one is enough.
        test = graph.only_through if statement.excuses else graph.through
        return bool(products) and test(finding.package, finding.version, is_product)

    def _covers(self, product: Product, purl: Purl) -> bool:
        named = next(filter(None, map(self._parse, product.names)), None)
        return named is not None and named.covers(purl)

    def _is_own(self, name: str) -> bool:
        purl, own = self._parse(name), map(self._parse, self._products)
        return name in self._products or any(purl and one and one.covers(purl) for one in own)


def _described(product: Product) -> str:
    name = next(iter(product.names), "a product with no id")
    parts = first_few([name for part in product.subcomponents for name in part.names[:1]], 3)
    return f"{parts} in {name}" if parts else name
