"""The signals that every Node project gets, whatever its package manager."""

from codegenie import Plugin
from codegenie_node import adapters as adapters
from codegenie_node.doctor import NodeDoctor
from codegenie_node.evidence import NodeEvidence
from codegenie_node.inventory import NodeInventory
from codegenie_node.settings import TABLES

plugin = Plugin(
    scope="vulnerability-remediation--node--*",
    settings=TABLES,
    commands={
        "typecheck": "codegenie_node.commands.typecheck:command",
        "baseline": "codegenie_node.commands.baseline:command",
        "uses": "codegenie_node.commands.uses:command",
    },
    provides=[NodeInventory(), NodeDoctor(), NodeEvidence()],
)
