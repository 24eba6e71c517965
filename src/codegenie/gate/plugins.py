"""Plugins, loaded by entry point and matched by scope."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import TypeVar, cast

from codegenie.errors import CodegenieError
from codegenie.git import Snapshot
from codegenie.trust import REGISTRY, Registration

ENTRY_POINT_GROUP = "codegenie.plugins"
REMEDIATION = "vulnerability-remediation"
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """What an entry point in the group `codegenie.plugins` refers to."""

    scope: str
    """`task--language--build tool`. Any part may be `*`."""
    detect: Callable[[Snapshot], bool] | None = None
    """Whether a project has this scope. Without it, the plugin only joins others' projects."""
    settings: Mapping[str, type] = field(default_factory=dict)
    """Its tables of codegenie.toml, each a dataclass whose fields all have defaults."""
    commands: Mapping[str, str] = field(default_factory=dict)
    """Its commands, each as `module:attribute` of a click command."""
    provides: Sequence[object] = ()
    """Objects that other code looks up by their class, such as a way to propose patches."""

    def __post_init__(self) -> None:
        if len(parts := self.scope.split("--")) != 3 or not all(parts):
            raise ValueError(f"the scope {self.scope!r} is not task--language--build tool")


@dataclass(frozen=True)
class LoadedPlugin:
    name: str
    module: str
    plugin: Plugin

    @property
    def signals(self) -> list[Registration]:
        own = [r for r in REGISTRY.values() if _owner(r.module) is self]
        return sorted(own, key=lambda registration: registration.order)


def scopes_match(first: str, second: str) -> bool:
    pairs = zip(first.split("--"), second.split("--"), strict=True)
    return all(one == other or "*" in (one, other) for one, other in pairs)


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


def detect_scope(task: str, *snapshots: Snapshot) -> str:
    """The scope of the first snapshot that a plugin for `task` recognises."""
    for snapshot in snapshots:
        for loaded in plugins_for(f"{task}--*--*"):
            if loaded.plugin.detect and loaded.plugin.detect(snapshot):
                return "--".join([task, *loaded.plugin.scope.split("--")[1:]])
    folder = snapshots[0].repository_path("")
    raise CodegenieError(
        "No plugin recognises a project in "
        + ("the repository's root." if folder == "." else f"{folder}."),
        "Pass the folder that holds the project's manifest, and check that git tracks it. "
        "`codegenie plugins` lists what is installed.",
    )


def plugins_for(scope: str) -> list[LoadedPlugin]:
    return [loaded for loaded in installed_plugins() if scopes_match(loaded.plugin.scope, scope)]


def signals_for(scope: str) -> list[Registration]:
    signals = [signal for loaded in plugins_for(scope) for signal in loaded.signals]
    for signal in signals:
        if unknown := sorted(set(signal.needs) - REGISTRY.keys()):
            raise CodegenieError(f"{signal.kind} needs {unknown[0]!r}, which no plugin registers.")
    return sorted(signals, key=lambda registration: (registration.order, registration.kind))


def provider(kind: Callable[..., T], snapshot: Snapshot, task: str = REMEDIATION) -> T:
    """The instance of the class `kind` that the plugins for this project provide."""
    scope = detect_scope(task, snapshot)
    if found := providers(kind, plugins_for(scope)):
        return found[0]
    raise CodegenieError(f"No plugin for {scope} provides a {kind.__name__}.")


def providers(kind: Callable[..., T], among: Sequence[LoadedPlugin] | None = None) -> list[T]:
    """Each instance of the class `kind` that a plugin provides; by default any installed one."""
    assert isinstance(kind, type)
    plugins = installed_plugins() if among is None else among
    provided = (one for loaded in plugins for one in loaded.plugin.provides)
    return [cast(T, one) for one in provided if isinstance(one, kind)]


def _owner(module: str) -> LoadedPlugin | None:
    """The plugin whose entry point lies nearest to `module`, within one top-level package."""

    def shared_parts(loaded: LoadedPlugin) -> tuple[int, int]:
        parts = loaded.module.split(".")
        same = [one == other for one, other in zip(parts, module.split("."), strict=False)]
        return [*same, False].index(False), -len(parts)

    nearest = max(installed_plugins(), key=shared_parts, default=None)
    return nearest if nearest and shared_parts(nearest)[0] else None
