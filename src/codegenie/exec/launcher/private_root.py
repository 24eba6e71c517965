"""New namespaces, and a root that holds only what the plan lists."""

import _socket
import fcntl
import os
import struct

from .kernel import call
from .landlock import DEVICES
from .plan import LaunchPlan

NEWNS, _NEWUTS, _NEWIPC = 0x20000, 0x4000000, 0x8000000
_NEWUSER, _NEWPID, NEWNET = 0x10000000, 0x20000000, 0x40000000
# mount and mount_setattr give these four the same values.
_READ_ONLY, _NOSUID, _NODEV, _NOEXEC = 1, 2, 4, 8
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_DETACH = 2
_AT_FDCWD, _AT_RECURSIVE = -100, 0x8000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_OLD, _NEW = "/old", "/new"
_DEVICE_LINKS = (
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
)


def unshare(plan: LaunchPlan) -> None:
    """Leave the host's namespaces, as the same user. The next child is process 1."""
    network = 0 if plan.network or plan.shares_loopback else NEWNET
    unshare_as_same_user(NEWNS | _NEWPID | _NEWIPC | _NEWUTS | network, plan.seen_as)
    if network:
        bring_up_loopback()


def bring_up_loopback() -> None:
    handle = _socket.socket()
    fcntl.ioctl(handle.fileno(), _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    handle.close()


def unshare_as_same_user(namespaces: int, seen_as: int | None = None) -> None:
    uid, gid = os.geteuid(), os.getegid()
    call("unshare", _NEWUSER | namespaces)
    _write("/proc/self/setgroups", "deny")
    _write("/proc/self/uid_map", f"{seen_as or uid} {uid} 1")
    _write("/proc/self/gid_map", f"{gid} {gid} 1")


def enter(plan: LaunchPlan) -> None:
    call("mount", None, "/", None, _RECURSIVE | _PRIVATE, None)
    # A first pivot moves the staging area off /tmp, where the tree itself may lie.
    _mount("tmpfs", "/tmp", _NODEV, "mode=755")
    os.mkdir("/tmp" + _OLD)
    call("pivot_root", "/tmp", "/tmp" + _OLD)
    os.chdir("/")
    _furnish(plan)
    os.chdir(_NEW)
    call("pivot_root", ".", ".")
    call("umount2", ".", _DETACH)
    os.chdir("/")
    _set_attributes("/", _READ_ONLY, 0)


def _furnish(plan: LaunchPlan) -> None:
    _mount("tmpfs", _NEW, _NODEV, "mode=755")
    # Root may write to much of /proc/sys with no capability at all.
    _mount("proc", _NEW + "/proc", _NODEV | _NOEXEC | _READ_ONLY, None)
    _mount("devpts", _NEW + "/dev/pts", _NOEXEC, "newinstance,ptmxmode=0666,mode=620")
    for path in DEVICES:
        if os.path.exists(_OLD + path):
            _bind(path, _READ_ONLY)
    for path in plan.temporary:
        _mount("tmpfs", _NEW + path, _NODEV, f"mode=755,size={plan.memory}")
    for path in plan.readable:
        _bind(path, _READ_ONLY | _NODEV)
    for path in plan.writable:
        _bind(path, _NODEV)
    for path, text in plan.files:
        _write(_NEW + path, text)
    for path, target in (*plan.links, *_DEVICE_LINKS):
        os.makedirs(os.path.dirname(_NEW + path), exist_ok=True)
        os.symlink(target, _NEW + path)


def _mount(kind: str, path: str, flags: int, options: str | None) -> None:
    os.makedirs(path, exist_ok=True)
    call("mount", kind, path, kind, flags | _NOSUID, options)


def _bind(path: str, attributes: int) -> None:
    source, target = _OLD + path, _NEW + path
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        _write(target, "")
    call("mount", source, target, None, _BIND | _RECURSIVE, None)
    _set_attributes(target, attributes | _NOSUID, _AT_RECURSIVE)


def _set_attributes(path: str, attributes: int, flags: int) -> None:
    request = struct.pack("=QQQQ", attributes, 0, 0, 0)
    call("mount_setattr", _AT_FDCWD, path, flags, request, len(request))


def _write(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(os.fsencode(text))
