"""Linux calls that Python 3.11 has no function for."""

import ctypes
import os

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38

# Calls added since Linux 5.1 have one number on all the usual architectures.
_NUMBERS = {
    "mount_setattr": 442,
    "landlock_create_ruleset": 444,
    "landlock_add_rule": 445,
    "landlock_restrict_self": 446,
}
_CAPABILITY_VERSION = 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | str | bytes | None) -> int:
    values = [
        ctypes.c_long(value) if isinstance(value, int) else value and os.fsencode(value)
        for value in arguments
    ]
    if name in _NUMBERS:
        result: int = _libc.syscall(ctypes.c_long(_NUMBERS[name]), *values)
    else:
        result = getattr(_libc, name)(*values)
    if result < 0:
        number = ctypes.get_errno()
        paths = [value for value in arguments if isinstance(value, str)]
        raise OSError(number, f"{' '.join([name, *paths])}: {os.strerror(number)}")
    return result


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def drop_privileges() -> None:
    """Give up every capability for good: even root gets none back from an exec."""
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    call("capset", bytes((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)), bytes(24))
