"""One `Checker` per module."""
