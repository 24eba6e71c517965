"""One rule per module: `check(patch)` yields its faults. The id is the module's name."""

import importlib
import pkgutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

from codegenie import Finding

if TYPE_CHECKING:
    from codegenie_node.integrity.patch import Patch

RULES = tuple(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


def findings(patch: "Patch") -> Iterator[Finding]:
    for rule in RULES:
        module = importlib.import_module(f"{__name__}.{rule.replace('-', '_')}")
        for fault in dict.fromkeys(module.check(patch)):
            yield Finding(rule, fault.message, fault.path, fault.line)
