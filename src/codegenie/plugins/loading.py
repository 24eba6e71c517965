"""Plugins, loaded by entry point and matched by scope."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import entry_points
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

    @property
    def signals(self) -> list[Registration]:
        own = [r for r in REGISTRY.values() if _owner(r.module) is self]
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
        except Exception as error:
            raise CodegenieError(
                f"The plugin {point.name} ({point.value}) can't be loaded: {error}",
                "Mend it or uninstall it.",
            ) from error
        loaded.append(LoadedPlugin(point.name, point.module, plugin))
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


def _owner(module: str) -> LoadedPlugin | None:
    """The plugin whose entry point lies nearest to `module`, within one top-level package."""

    def shared_parts(loaded: LoadedPlugin) -> tuple[int, int]:
        parts = loaded.module.split(".")
        same = [part == other for part, other in zip(parts, module.split("."), strict=False)]
        return [*same, False].index(False), -len(parts)

    nearest = max(installed_plugins(), key=shared_parts, default=None)
    return nearest if nearest and shared_parts(nearest)[0] else None
