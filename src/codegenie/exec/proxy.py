"""The proxy that takes a job's connections to its listed hosts, and to no others."""

import http.client
import io
import selectors
import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Self
from urllib.parse import urlsplit

from codegenie.exec import outbound
from codegenie.exec.hosts import Host, parse_host

_CHUNK = 1 << 16
_MAX_CONNECTIONS = 128
_MAX_NOTED = 50
_NOT_PASSED_ON = ("host", "connection", "keep-alive", "content-length", "upgrade")


class Proxy:
    """Serves for the time of a `with` block."""

    def __init__(self, doors: Mapping[socket.socket, Host | None], listed: Sequence[Host]) -> None:
        """Each door is a listening socket. It leads to its host, or else speaks HTTP."""
        self.refused: dict[str, None] = {}
        self.unreachable: dict[str, str] = {}
        """The cause, by listed host."""
        self._doors, self._listed = doors, listed
        self._open: set[socket.socket] = set()
        self._room = threading.Semaphore(_MAX_CONNECTIONS)
        self._closing = False
        self._thread = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self) -> Self:
        self._stop, self._stopped = socket.socketpair()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._stop.close()
        self._room.release()
        self._thread.join()
        self._stopped.close()
        for connection in self._open.copy():
            _shut(connection, socket.SHUT_RDWR)

    def _accept(self) -> None:
        with selectors.PollSelector() as selector:
            for door in (*self._doors, self._stopped):
                door.setblocking(False)
                selector.register(door, selectors.EVENT_READ, door)
            while self._room.acquire() and not self._closing:
                door = selector.select()[0][0].data
                try:
                    client = door.accept()[0]
                except OSError:
                    self._room.release()
                else:
                    threading.Thread(target=self._serve, args=(client, door), daemon=True).start()

    def _serve(self, client: socket.socket, door: socket.socket) -> None:
        with suppress(OSError, ValueError, http.client.HTTPException), ExitStack() as stack:
            stack.callback(self._room.release)
            self._hold(client, stack)
            reader = stack.enter_context(client.makefile("rb"))
            if host := self._doors[door]:
                with self._reaching(host, None):
                    server = self._hold(outbound.tunnel(host, self._listed), stack)
                _join(reader, client, server)
            else:
                self._answer(reader, client, stack)

    def _answer(self, reader: io.BufferedReader, client: socket.socket, stack: ExitStack) -> None:
        method, target, _ = reader.readline(_CHUNK).decode("latin-1").split()
        headers = http.client.parse_headers(reader)
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        host = parse_host(url.netloc, 443 if url.scheme == "https" else 80)
        if host is None:
            return _reply(client, "400 Bad Request")
        if method == "CONNECT":
            with self._reaching(host, client):
                server = self._hold(outbound.tunnel(host, self._listed), stack)
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            return _join(reader, client, server)
        if "transfer-encoding" in headers:
            return _reply(client, "411 Length Required")
        with self._reaching(host, client):
            server, proxy = outbound.for_request(host, self._listed, url.scheme)
            self._hold(server, stack)
        path = url._replace(scheme="", netloc="").geturl() or "/"
        length = max(int(headers.get("content-length", 0)), 0)
        head = [
            f"{method} {f'http://{url.netloc}' if proxy else ''}{path} HTTP/1.1",
            f"Host: {url.netloc}",
            "Connection: close",
            *([f"Content-Length: {length}"] if "content-length" in headers else []),
            *(
                f"{name}: {' '.join(value.split())}"
                for name, value in headers.items()
                if name.lower() not in _NOT_PASSED_ON and not name.lower().startswith("proxy-")
            ),
            outbound.credentials(proxy) if proxy else "",
        ]
        server.sendall(("\r\n".join(head) + "\r\n").encode("latin-1"))
        # One request and no more: the user's proxy would take a second one to any host.
        while length and (chunk := reader.read1(min(length, _CHUNK))):
            server.sendall(chunk)
            length -= len(chunk)
        with server.makefile("rb") as answer:
            return _copy(answer, client)

    @contextmanager
    def _reaching(self, host: Host, client: socket.socket | None) -> Iterator[None]:
        """Notes why a host was not reached, and tells a client that speaks HTTP."""
        try:
            yield
        except outbound.Refused as refusal:
            if len(self.refused) < _MAX_NOTED:
                self.refused[str(refusal.host)] = None
            if client:
                _reply(client, "403 Host Not Listed")
            raise ConnectionRefusedError from None
        except OSError as error:
            self.unreachable[str(host)] = error.strerror or str(error)
            if client:
                _reply(client, "502 Bad Gateway")
            raise

    def _hold(self, connection: socket.socket, stack: ExitStack) -> socket.socket:
        stack.enter_context(connection).settimeout(None)
        self._open.add(connection)
        stack.callback(self._open.discard, connection)
        if self._closing:
            raise ConnectionAbortedError
        return connection


def _join(reader: io.BufferedReader, client: socket.socket, server: socket.socket) -> None:
    sending = threading.Thread(target=_copy, args=(reader, server), daemon=True)
    sending.start()
    with server.makefile("rb") as answer:
        _copy(answer, client)
    sending.join()


def _copy(source: io.BufferedReader, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.read1(_CHUNK):
            sink.sendall(chunk)
    _shut(sink, socket.SHUT_WR)


def _shut(connection: socket.socket, how: int) -> None:
    with suppress(OSError):
        # Not its own method: one with TLS would drop it, and could no longer read the answer.
        socket.socket.shutdown(connection, how)


def _reply(client: socket.socket, status: str) -> None:
    client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode())
