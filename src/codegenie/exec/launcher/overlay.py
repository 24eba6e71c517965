"""Mounts overlays in new namespaces, and hands those to codegenie, which keeps them alive."""

import _socket
import marshal
import os
import struct
import sys

from .kernel import call
from .private_root import NEWNS, unshare_as_same_user

_NOSUID_NODEV = 6
# Without `volatile`, unmounting waits for the whole disk to be written out.
_OPTIONS = "lowerdir={},upperdir={},workdir={},userxattr,volatile"


def main() -> None:
    mounts: list[tuple[str, str, str, str]] = marshal.load(sys.stdin.buffer)
    unshare_as_same_user(NEWNS)
    for target, lower, upper, work in mounts:
        # Without such attributes the mount succeeds, but a folder can't be replaced.
        os.setxattr(work, "user.codegenie", b"")
        # By descriptor, since a comma or a colon in a path would be read as an option's end.
        layers = [os.open(folder, os.O_PATH) for folder in (lower, upper, work)]
        options = _OPTIONS.format(*(f"/proc/self/fd/{layer}" for layer in layers))
        call("mount", "overlay", target, "overlay", _NOSUID_NODEV, options)
        for layer in layers:
            os.close(layer)
    handles = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in ("user", "mnt")]
    rights = struct.pack("3i", *handles, os.open("/", os.O_PATH))
    channel = _socket.socket(fileno=int(sys.argv[2]))
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
