"""What a project needs, worked out from its base: a Node, services, variables and scripts."""
