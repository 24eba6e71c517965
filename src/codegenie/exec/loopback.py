"""A network with nothing but a loopback, which several jobs can share."""

import os
import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from codegenie.errors import CodegenieError
from codegenie.exec.job import Loopback, Overlays
from codegenie.exec.process import execute_launcher
from codegenie.exec.transcript import Transcript
from codegenie.text import one_line

Address = tuple[str, int]


def open_loopback(
    overlays: Overlays | None, names: Mapping[str, str], stack: ExitStack
) -> Loopback:
    """For a jail that `has_loopback`, and for jobs that have these `overlays` or none."""
    # A job can join only what one user namespace owns.
    user, network = _launch(overlays.namespaces[:1] if overlays else (), [])
    for descriptor in (user, network):
        stack.callback(os.close, descriptor)
    return Loopback(user, network, names)


def listen_in(
    loopback: Loopback, addresses: Sequence[Address], stack: ExitStack
) -> list[socket.socket]:
    """Sockets of ours that jobs on `loopback` can connect to. Nothing else can."""
    user, network, *listeners = _launch((loopback.user, loopback.network), list(addresses))
    os.close(user)
    os.close(network)
    return [stack.enter_context(socket.socket(fileno=listener)) for listener in listeners]


def _launch(joined: tuple[int, ...], addresses: list[Address]) -> list[int]:
    ours, theirs = socket.socketpair()
    with ours, theirs, Transcript(["python"], 1 << 16) as transcript:
        passed = [theirs.fileno(), *joined]
        done = execute_launcher("loopback", (joined, addresses), passed, transcript, timeout_s=60)
        if not done.ok:
            raise CodegenieError(
                f"The jail's loopback could not be set up: {one_line(done.output)}.",
                "Check the ports of the listed hosts and services, and run `codegenie doctor`.",
            )
        descriptors = socket.recv_fds(ours, 1, 2 + len(addresses))[1]
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return descriptors
