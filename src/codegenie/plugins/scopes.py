"""Which plugins serve a project."""

from collections.abc import Callable
from typing import TypeVar

from codegenie.errors import CodegenieError
from codegenie.git import Snapshot
from codegenie.plugins.loading import LoadedPlugin, installed_plugins, providers
from codegenie.trust import REGISTRY, Registration

REMEDIATION = "vulnerability-remediation"

T = TypeVar("T")


def scopes_match(first: str, second: str) -> bool:
    pairs = zip(first.split("--"), second.split("--"), strict=True)
    return all(one == other or "*" in (one, other) for one, other in pairs)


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
