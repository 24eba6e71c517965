"""Committed build output: finding it, and building it again with the upgrades."""
