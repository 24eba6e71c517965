"""Gives a job its two ways to the listed hosts: the proxy variables, and the hosts' own names."""

import ipaddress
import socket
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from codegenie.exec.hosts import Host, listed_hosts
from codegenie.exec.job import Job
from codegenie.exec.loopback import listen_in, open_loopback
from codegenie.exec.proxy import Proxy

_LOCAL = "127.0.0.1"
_FIRST_STAND_IN = ipaddress.IPv4Address("127.77.0.1")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
_EXCEPTION_VARIABLES = ("NO_PROXY", "no_proxy")


def with_gateway(job: Job, stack: ExitStack, *, has_loopback: bool) -> tuple[Job, Proxy]:
    """Many programs ignore the variables. For those, each name leads to a door of its own."""
    listed = listed_hosts(job.hosts)
    direct: dict[tuple[str, int], Host] = {}
    names: dict[str, str] = {}
    if has_loopback:
        loopback = job.loopback or open_loopback(job.overlays, {}, stack)
        names = _stand_ins(listed) | dict(loopback.names)
        for host in listed:
            if host.name in names and host.name not in loopback.names:
                direct[names[host.name], host.port] = host
            elif host.is_loopback:
                direct[host.name if host.address else _LOCAL, host.port] = host
        *doors, main = listen_in(loopback, [*direct, (_LOCAL, 0)], stack)
        job = replace(job, loopback=replace(loopback, names=names))
    else:
        doors, main = [], stack.enter_context(socket.create_server((_LOCAL, 0)))
    leads: dict[socket.socket, Host | None] = dict(zip(doors, direct.values(), strict=True))
    proxy = stack.enter_context(Proxy({**leads, main: None}, listed))
    env = dict.fromkeys(_PROXY_VARIABLES, f"http://{_LOCAL}:{main.getsockname()[1]}")
    # Some clients use a proxy badly, so what has a door of its own goes there.
    env |= dict.fromkeys(_EXCEPTION_VARIABLES, ",".join(["localhost", _LOCAL, "::1", *names]))
    return replace(job, env={**env, **job.env}), proxy


def _stand_ins(listed: Sequence[Host]) -> dict[str, str]:
    """An address on the job's loopback for each name."""
    names = dict.fromkeys(h.name for h in listed if not h.address and not h.is_loopback)
    return {name: str(_FIRST_STAND_IN + number) for number, name in enumerate(names)}
