"""Scoring a model's repairs on prepared cases."""
