"""Removing known vulnerabilities: plan, draft, gate, split, commit."""
