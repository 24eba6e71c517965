"""Tests that were bent to fit an upgrade: the base's versions of them, run against the head."""
