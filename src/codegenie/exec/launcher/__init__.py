"""The process between codegenie and a jailed program.

It runs under `python -I -S` as the top-level package `launcher`, so it imports only the standard
library and its own modules, and those by relative name.
"""
