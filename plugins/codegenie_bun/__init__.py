"""Node projects that use Bun."""

from codegenie_node.ext import manager_plugin

plugin = manager_plugin("bun", "codegenie_bun.manager:BUN")
