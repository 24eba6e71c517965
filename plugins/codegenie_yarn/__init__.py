"""Node projects that use Yarn 1 or Berry."""

from codegenie_node.ext import manager_plugin

plugin = manager_plugin("yarn", "codegenie_yarn.manager:YARN")
