"""The way from the proxy to a listed host: straight there, or through the user's own proxy."""

import base64
import http.client
import socket
import ssl
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

from codegenie.exec.hosts import Host, may_lead_to

_TIMEOUT_S = 30


class Refused(Exception):
    """The host is not listed, or its name leads to an address that has to be."""

    def __init__(self, host: Host) -> None:
        self.host = host


def tunnel(host: Host, listed: Sequence[Host]) -> socket.socket:
    """A connection to the host itself. Raises Refused, OSError or HTTPException."""
    proxy = users_proxy(host, "http" if host.port == 80 else "https")
    if proxy is None:
        return _straight(host, listed)
    connection = to_proxy(proxy, host, listed)
    try:
        request = f"CONNECT {host.authority} HTTP/1.1\r\nHost: {host.authority}\r\n"
        connection.sendall(f"{request}{credentials(proxy)}\r\n".encode())
        # Unbuffered, since what follows the answer is the host's.
        with connection.makefile("rb", buffering=0) as answer:
            status = answer.readline(1024).split()[1:2]
            http.client.parse_headers(answer)
        if status != [b"200"]:
            raise OSError("your own proxy did not allow it")
    except BaseException:
        connection.close()
        raise
    return connection


def for_request(
    host: Host, listed: Sequence[Host], scheme: str
) -> tuple[socket.socket, SplitResult | None]:
    """For a request that came without a tunnel. Gives the user's proxy, if it leads there."""
    if scheme == "https":  # as axios asks for it
        return _secured(tunnel(host, listed), host.name), None
    proxy = users_proxy(host, "http")
    return (to_proxy(proxy, host, listed) if proxy else _straight(host, listed)), proxy


def users_proxy(host: Host, scheme: str) -> SplitResult | None:
    url = urllib.request.getproxies().get(scheme)
    if not url or host.is_loopback or urllib.request.proxy_bypass(host.authority):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


def credentials(proxy: SplitResult) -> str:
    """A line for the head of a request, or nothing."""
    if proxy.username is None:
        return ""
    pair = unquote(f"{proxy.username}:{proxy.password or ''}")
    return f"Proxy-Authorization: Basic {base64.b64encode(pair.encode()).decode()}\r\n"


def to_proxy(proxy: SplitResult, host: Host, listed: Sequence[Host]) -> socket.socket:
    with suppress(socket.gaierror):  # behind a proxy, often only the proxy can look names up
        _addresses(host, listed)
    secure = proxy.scheme == "https"
    port = proxy.port or (443 if secure else 80)
    connection = socket.create_connection((proxy.hostname, port), _TIMEOUT_S)
    return _secured(connection, proxy.hostname) if secure else connection


def _secured(connection: socket.socket, name: str | None) -> socket.socket:
    return ssl.create_default_context().wrap_socket(connection, server_hostname=name)


def _straight(host: Host, listed: Sequence[Host]) -> socket.socket:
    # To the addresses that were checked: a second look-up could give others.
    *others, last = _addresses(host, listed)
    for address in others:
        try:
            return socket.create_connection((address, host.port), _TIMEOUT_S)
        except OSError:
            continue
    return socket.create_connection((last, host.port), _TIMEOUT_S)


def _addresses(host: Host, listed: Sequence[Host]) -> list[str]:
    if host not in listed:
        raise Refused(host)
    found = [str(entry[4][0]) for entry in socket.getaddrinfo(*host, type=socket.SOCK_STREAM)]
    if allowed := [address for address in found if may_lead_to(host, address, listed)]:
        return allowed
    raise Refused(Host(found[0], host.port))
