"""Databases and other servers that run beside the tests, on the loopback of their jail."""
