"""Node and npm, for `codegenie doctor`."""

from collections.abc import Iterator
from pathlib import Path

from codegenie import CodegenieError
from codegenie.ext import Diagnosis, Doctor
from codegenie_node.runtime.node import find_node

_OLDEST_NODE = 18
_OLDEST_NPM = 8


class NodeDoctor(Doctor):
    def diagnose(self) -> Iterator[Diagnosis]:
        try:
            node = find_node(Path.cwd())
        except CodegenieError as error:
            yield Diagnosis.of("node", error)
            return
        npm_major = int(node.npm_version.split(".")[0])
        for name, summary, major, oldest in (
            ("node", f"{node.version} at {node.executable}", node.major, _OLDEST_NODE),
            ("npm", node.npm_version, npm_major, _OLDEST_NPM),
        ):
            remedy = f"Install {name} {oldest} or later." if major < oldest else ""
            yield Diagnosis(name, not remedy, summary, remedy)
