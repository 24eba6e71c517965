"""Node projects that use pnpm."""

from codegenie_node.ext import manager_plugin

plugin = manager_plugin("pnpm", "codegenie_pnpm.manager:PNPM")
