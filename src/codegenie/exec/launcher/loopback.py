"""Makes or joins a network that has only a loopback, listens in it, and hands both to codegenie."""

import _socket
import marshal
import os
import struct
import sys

from .kernel import call
from .private_root import NEWNET, bring_up_loopback, unshare_as_same_user


def main() -> None:
    joined: tuple[int, ...]
    addresses: list[tuple[str, int]]
    joined, addresses = marshal.load(sys.stdin.buffer)
    try:
        _enter(joined)
        listeners = [_listen(address) for address in addresses]
    except OSError as error:
        sys.exit(error.strerror)
    handles = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")]
    handles += [listener.fileno() for listener in listeners]
    rights = struct.pack(f"{len(handles)}i", *handles)
    channel = _socket.socket(fileno=int(sys.argv[2]))
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])


def _enter(joined: tuple[int, ...]) -> None:
    """`joined` is a user namespace and a network, only the first, or neither."""
    for namespace in joined:
        call("setns", namespace, 0)
    if not joined:
        unshare_as_same_user(0)
    if len(joined) < 2:
        call("unshare", NEWNET)
        bring_up_loopback()


def _listen(address: tuple[str, int]) -> _socket.socket:
    listener = _socket.socket(_socket.AF_INET6 if ":" in address[0] else _socket.AF_INET)
    listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
    try:
        listener.bind(address)
    except OSError as error:
        raise OSError(0, f"port {address[1]} of a listed host: {error.strerror}") from None
    listener.listen(_socket.SOMAXCONN)
    return listener
