"""Which scripts are the tests."""

from codegenie import Snapshot
from codegenie.ext import RunContext
from codegenie_node.project.scripts import Script, scripts_for
from codegenie_node.settings import TestsSettings


def test_scripts(context: RunContext, snapshot: Snapshot) -> list[Script]:
    settings = context.settings[TestsSettings]
    if settings.command is not None or settings.scripts is None:
        return scripts_for(snapshot, "test", settings.command)
    return [script for name in settings.scripts for script in scripts_for(snapshot, name)]
