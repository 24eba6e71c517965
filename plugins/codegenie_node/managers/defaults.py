"""The registries that the tools ask when no setting names one. What is there is public."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from codegenie import Job, Snapshot
from codegenie.ext import cache_key, load_bytes, store_bytes
from codegenie_node.managers.protocol import PackageManager
from codegenie_node.managers.toolchain import StepFailed, Tools
from codegenie_node.managers.unheeded import public_registry

_GROUP = "default-registries"


def npms_default(tools: Tools) -> str:
    key = cache_key(str(tools.node.npm_folder), tools.node.npm_version)
    return _remembered(key, lambda: public_registry(tools.scratch))


def managers_default(manager: PackageManager, snapshot: Snapshot, tools: Tools) -> str | None:
    """Yarn 1 writes its own default host into lockfiles."""
    try:
        toolchain = manager.toolchain(snapshot, tools)
    except StepFailed:
        return None

    def ask() -> str:
        job = Job(
            argv=[*toolchain.manager, "config", "get", "registry"],
            root=Path(tempfile.mkdtemp(dir=tools.scratch)),
            env=toolchain.environment,
            readable=toolchain.readable,
        )
        return tools.jail.run(job).stdout.decode(errors="replace").strip()

    return _remembered(cache_key(manager.name, toolchain.manager_version), ask)


def _remembered(key: str, ask: Callable[[], str]) -> str:
    if known := load_bytes(_GROUP, key):
        return known.decode()
    if (url := ask()).startswith("https://"):
        store_bytes(_GROUP, key, url.encode())
    return url
