"""The application itself, for tests that reach it over the network."""

import json
from dataclasses import replace
from pathlib import Path

from codegenie_node.runtime.sandbox import Access, Sandbox
from codegenie_node.settings import TestsSettings

_LAUNCHER = Path(__file__).with_suffix(".cjs")


def with_application(sandbox: Sandbox, access: Access) -> Access:
    """It starts before the script, and is asked to end afterwards."""
    settings = sandbox.context.settings[TestsSettings]
    if settings.start is None:
        return access
    start = json.dumps(sandbox.shell(settings.start))
    launcher = ("node", str(_LAUNCHER), str(settings.port), start)
    return replace(access, launcher=launcher, readable=[*access.readable, _LAUNCHER])
