"""What depends on what, in one lockfile."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from codegenie.advisories.purl import Purl, purl_of
from codegenie.plugins.inventory import Component, Release
from codegenie.scan.survey import Listed

Test = Callable[[Component], bool]


@dataclass(frozen=True)
class Graph:
    ecosystem: str
    path: str | None
    """The lockfile, from the repository's root."""
    folder: str
    """Its project's, from there too. It ends in a slash unless it is empty."""
    components: Mapping[str, Component] = field(repr=False)
    development: frozenset[Release] = field(repr=False)
    """The releases that no production install has."""

    @classmethod
    def of(cls, listed: Listed) -> "Graph":
        """Where a plugin gives no graph, it has the releases and no edges."""
        inventory = listed.inventory
        folder = f"{listed.snapshot.repository_path('')}/".removeprefix("./")
        releases = {
            f"{one.package}@{one.version}": Component(name=one.package, version=one.version)
            for one in (() if inventory.graph else inventory.dependencies)
        }
        every = {(one.package, one.version) for one in inventory.dependencies}
        shipped = {(one.package, one.version) for one in inventory.dependencies if one.production}
        components = inventory.graph or releases
        return cls(
            listed.ecosystem.name, listed.path, folder, components, frozenset(every - shipped)
        )

    @property
    def root(self) -> Component:
        own = (one for one in self.components.values() if one.folder == "")
        return next(own, Component(name="", version="", folder=""))

    def purl(self, component: Component) -> Purl:
        if not component.name:
            return Purl("generic", "project")
        return purl_of(self.ecosystem, component.name, component.version)

    def only_through(self, package: str, version: str, is_holder: Test) -> bool:
        """Whether each copy of a release is a holder, or is there only for the sake of holders."""
        if is_holder(self.root):
            return True
        held = self._reached(key for key, one in self.components.items() if is_holder(one))
        # One that no holder leads to is there for another reason, even if none is recorded.
        starts = [
            key for key, one in self.components.items() if key not in held or one.folder is not None
        ]
        copies = self._copies(package, version)
        return bool(copies) and copies.isdisjoint(self._reached(starts, is_holder))

    def through(self, package: str, version: str, is_holder: Test) -> bool:
        """Whether some copy of a release is a holder, or a holder leads to it."""
        held = self._reached(key for key, one in self.components.items() if is_holder(one))
        return is_holder(self.root) or not held.isdisjoint(self._copies(package, version))

    def _copies(self, package: str, version: str) -> set[str]:
        found = self.components.items()
        return {key for key, one in found if (one.name, one.version) == (package, version)}

    def _reached(self, starts: Iterable[str], stops: Test = lambda _: False) -> set[str]:
        reached, pending = set(), list(starts)
        while pending:
            if (key := pending.pop()) not in reached and not stops(self.components[key]):
                reached.add(key)
                pending += self.components[key].requires
        return reached
