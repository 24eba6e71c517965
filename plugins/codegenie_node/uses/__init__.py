"""Where a project uses a package."""

from codegenie_node.uses.find import find_uses, uses_from_imports
from codegenie_node.uses.result import Use, Uses

__all__ = ["Use", "Uses", "find_uses", "uses_from_imports"]
