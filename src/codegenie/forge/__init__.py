"""Pushing a branch, and opening its pull request."""
