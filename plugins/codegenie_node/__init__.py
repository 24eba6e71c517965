"""The signals that every Node project gets, whatever its package manager."""

from codegenie import Plugin
from codegenie.ext import (
    Bundler,
    ChangelogSource,
    Doctor,
    EvidenceSource,
    Lazy,
    SettingFlag,
    SettingsSource,
    Upgrader,
)
from codegenie_node import adapters as adapters
from codegenie_node.managers.projects import NestedProjects
from codegenie_node.runtime.unlocked import ResolvingInventory
from codegenie_node.settings import TABLES

plugin = Plugin(
    scope="vulnerability-remediation--node--*",
    settings=TABLES,
    flags=[
        SettingFlag(
            "--compare",
            "typecheck.compare",
            ["identity", "count"],
            "Compare type errors one by one (the default), or only their totals.",
        )
    ],
    commands={
        "typecheck": "codegenie_node.commands.typecheck:command",
        "baseline": "codegenie_node.commands.baseline:command",
        "init": "codegenie_node.commands.init:command",
        "uses": "codegenie_node.commands.uses:command",
    },
    provides=[
        NestedProjects(),
        ResolvingInventory(),
        Lazy(SettingsSource, "codegenie_node.needs.infer:NodeNeeds"),
        Lazy(Doctor, "codegenie_node.runtime.node:NodeDoctor"),
        Lazy(Upgrader, "codegenie_node.planner.planner:NodeUpgrader"),
        Lazy(EvidenceSource, "codegenie_node.impact.evidence.gather:NodeEvidence"),
        Lazy(ChangelogSource, "codegenie_node.impact.evidence.shipped_logs:ShippedLogs"),
        Lazy(Bundler, "codegenie_node.impact.bundles.rebuild:NodeBundler"),
    ],
)
