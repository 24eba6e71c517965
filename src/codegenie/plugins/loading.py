"""Plugins, loaded by entry point and matched by scope."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple, TypeVar, cast

from codegenie.errors import CodegenieError
from codegenie.plugins.hooks import Lazy, Plugin
from codegenie.trust import REGISTRY, Registration

ENTRY_POINT_GROUP = "codegenie.plugins"
T = TypeVar("T")


class LoadedPlugin(NamedTuple):
    name: str
    module: str
    plugin: Plugin
    point: EntryPoint

    @property
    def version(self) -> str:
        return self.point.dist.version if self.point.dist else ""

    @property
    def signals(self) -> list[Registration]:
        own = [r for r in REGISTRY.values() if self in _owners(r.module)]
        return sorted(own, key=lambda registration: registration.order)


@cache
def installed_plugins() -> tuple[LoadedPlugin, ...]:
    """A plugin that can't load is an error: going on without its signals could pass a patch."""
    loaded = []
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        try:
            plugin = point.load()
            if not isinstance(plugin, Plugin):
                raise TypeError("it is not a codegenie.Plugin")
        except CodegenieError:
            raise
        except (Exception, SystemExit) as error:
            raise CodegenieError(
                f"The plugin {point.name} ({point.value}) can't be loaded: {error}",
                "Mend it or uninstall it.",
            ) from error
        loaded.append(LoadedPlugin(point.name, point.module, plugin, point))
    return tuple(loaded)


def providers(seam: Callable[..., T], among: Sequence[LoadedPlugin] | None = None) -> list[T]:
    """Each instance of the class `seam` that a plugin provides; by default any installed one."""
    assert isinstance(seam, type)
    plugins = installed_plugins() if among is None else among
    provided = (
        offer.instance if isinstance(offer, Lazy) and issubclass(offer.seam, seam) else offer
        for loaded in plugins
        for offer in loaded.plugin.provides
    )
    return [cast(T, instance) for instance in provided if isinstance(instance, seam)]


def unowned_signals() -> list[Registration]:
    """Those that are defined outside every plugin's package."""
    installed_plugins()  # loading them registers signals
    return [signal for signal in REGISTRY.values() if not _owners(signal.module)]


def _owners(module: str) -> list[LoadedPlugin]:
    """The plugins whose entry points lie nearest to `module`, within one top-level package."""

    def nearness(loaded: LoadedPlugin) -> tuple[int, bool]:
        parts = loaded.module.split(".")
        same = [part == other for part, other in zip(parts, module.split("."), strict=False)]
        shared = [*same, False].index(False)
        return shared, shared == len(parts)

    nearest = max(map(nearness, installed_plugins()), default=(0, False))
    return [loaded for loaded in installed_plugins() if nearest[0] and nearness(loaded) == nearest]
