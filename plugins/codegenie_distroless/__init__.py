"""Moves a Node service's Dockerfile to a distroless image."""

import re

from codegenie import Plugin, Snapshot
from codegenie_distroless import signals as signals
from codegenie_distroless.settings import DistrolessSettings

TASK = "distroless-migration"


def is_dockerfile(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return bool(re.fullmatch(r"(.*\.)?(docker|container)file([.-](?!.*dockerignore).*)?", name))


def _detect(snapshot: Snapshot) -> bool:
    return any(is_dockerfile(path) or path.endswith("package.json") for path in snapshot.paths)


plugin = Plugin(
    scope=f"{TASK}--node--*",
    detect=_detect,
    settings={"distroless": DistrolessSettings},
    commands={"distroless": "codegenie_distroless.command:command"},
    needs_jail=False,  # the engine isolates what it builds and starts
)
