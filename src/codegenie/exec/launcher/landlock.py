"""Landlock: a process gives up access to all but some files, for itself and its descendants."""

import os
import struct
from collections.abc import Iterable

from .kernel import PR_SET_NO_NEW_PRIVS, call, prctl

FIRST_USABLE_ABI = 2
"""ABI 1 forbids moving a file to another folder, which every package manager does."""
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_TRUNCATE, _IOCTL_DEV, _RESOLVE_UNIX = 1 << 14, 1 << 15, 1 << 16
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV | _RESOLVE_UNIX
_RIGHTS_BY_ABI = ((2, (1 << 14) - 1), (3, _TRUNCATE), (5, _IOCTL_DEV), (9, _RESOLVE_UNIX))
_SCOPES_ABI = 6
_ABSTRACT_SOCKETS_AND_SIGNALS = 1 | 2
_ASK_VERSION = 1
_PATH_BENEATH = 1


def abi() -> int:
    """0 where there is no Landlock."""
    try:
        return call("landlock_create_ruleset", None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(readable: Iterable[str], writable: Iterable[str]) -> None:
    version = abi()
    if version < FIRST_USABLE_ABI:
        raise OSError(0, "Landlock is missing, turned off or too old")
    handled = sum(rights for since, rights in _RIGHTS_BY_ABI if version >= since)
    ruleset = _ruleset(handled, version)
    for paths, rights in (((*readable, "/proc"), _READ), ((*writable, *DEVICES), handled)):
        for path in filter(os.path.exists, paths):
            descriptor = os.open(path, os.O_PATH)
            allowed = rights if os.path.isdir(path) else rights & _FILE_RIGHTS
            rule = struct.pack("=Qi", allowed, descriptor)
            call("landlock_add_rule", ruleset, _PATH_BENEATH, rule, 0)
            os.close(descriptor)
    _enforce(ruleset)


def scope() -> None:
    """Cut off only outside processes and their abstract sockets, where the kernel can."""
    if (version := abi()) >= _SCOPES_ABI:
        _enforce(_ruleset(0, version))


def _ruleset(handled: int, version: int) -> int:
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if version >= _SCOPES_ABI else 0
    attributes = struct.pack("=QQQ", handled, 0, scopes)
    return call("landlock_create_ruleset", attributes, len(attributes), 0)


def _enforce(ruleset: int) -> None:
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    call("landlock_restrict_self", ruleset, 0)
    os.close(ruleset)
