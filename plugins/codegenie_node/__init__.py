"""The signals that every Node project gets, whatever its package manager."""

from codegenie import Plugin
from codegenie_node import adapters as adapters
from codegenie_node.settings import TABLES

plugin = Plugin(scope="vulnerability-remediation--node--*", settings=TABLES)
