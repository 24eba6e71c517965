"""Where a project uses a package."""

from codegenie_node.impact.uses.find import find_uses, uses_from_imports
from codegenie_node.source.found_uses import Use, Uses

__all__ = ["Use", "Uses", "find_uses", "uses_from_imports"]
