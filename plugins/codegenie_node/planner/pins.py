"""The moves that make up an upgrade: which dependent is to get which release."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from codegenie.ext import Upgrade
from codegenie_node.planner.graph import Use
from codegenie_node.planner.registry import Release
from codegenie_node.planner.text_edits import widen, with_range
from codegenie_node.project.semver import version_key
from codegenie_node.settings import RECIPES, Recipe


@dataclass(frozen=True)
class Pin:
    """A use is to get a release. The project's own ranges widen where they must."""

    use: Use
    release: Release
    override: bool = False

    def spec(self, old: str) -> str:
        """The range that takes the place of `old`."""
        version = self.release.version
        return with_range(old, f"^{version}") if self.override else widen(old, version)


@dataclass(frozen=True)
class Remedy:
    """Pins that together remove a vulnerable release. `|` keeps the more invasive recipe."""

    recipe: Recipe
    pins: tuple[Pin, ...] = ()
    limits: Mapping[str, tuple[Release, ...]] = field(default_factory=dict)
    """The releases that will do, for packages between the pins and the vulnerable one."""
    replaces: frozenset[tuple[str, str]] = frozenset()
    """The releases that those packages have now."""
    apart: bool = False
    """What the new releases need gets copies of its own, so other dependents keep theirs."""

    def __or__(self, other: "Remedy") -> "Remedy":
        pins = sorted((*self.pins, *other.pins), key=lambda pin: version_key(pin.release.version))
        return Remedy(
            max(self.recipe, other.recipe, key=RECIPES.index),
            tuple({pin.use: pin for pin in pins}.values()),
            {**self.limits, **other.limits},
            self.replaces | other.replaces,
            self.apart or other.apart,
        )


def remedy_of(upgrade: Upgrade) -> Remedy:
    remedy = upgrade.steps[0]
    assert isinstance(remedy, Remedy)
    return remedy
