"""Node projects that use npm."""

from codegenie_node.ext import manager_plugin

plugin = manager_plugin("npm", "codegenie_npm.manager:NPM")
