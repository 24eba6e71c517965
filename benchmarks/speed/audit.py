"""A loopback registry that answers `npm audit` from OSV data, and redirects everything else."""

import gzip
import json
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from codegenie.advisories.advisory import Advisory
from codegenie.advisories.ranges import BEFORE_ALL, Interval, Position
from codegenie.advisories.store import open_advisories
from codegenie_node.project.semver import NPM, Version


@contextmanager
def audit_registry(advisories: Path) -> Iterator[str]:
    upstream = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(307)
            self.send_header("Location", upstream.rstrip("/") + self.path)
            self.end_headers()

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            asked = json.loads(gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body)
            with open_advisories(NPM, advisories) as store:
                answer = {
                    name: [
                        _entry(one) for one in store.advisories(name) if any(map(one.affects, held))
                    ]
                    for name, held in asked.items()
                }
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({name: found for name, found in answer.items() if found}).encode()
            )

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def _entry(advisory: Advisory) -> dict[str, Any]:
    return {
        "id": advisory.id,
        "title": advisory.summary,
        "severity": advisory.severity,
        "vulnerable_versions": " || ".join(map(_range, advisory.intervals)),
    }


def _range(interval: Interval) -> str:
    start = ">=0.0.0" if interval.start == BEFORE_ALL else f">={_text(interval.start)}"
    if interval.end is None:
        return start
    return f"{start} {'<' if interval.fixed else '<='}{_text(interval.end)}"


def _text(position: Position) -> str:
    version: Version = position[1]
    release = f"{version.major}.{version.minor}.{version.patch}"
    tags = ".".join(word or str(number) for _, number, word in version.identifiers)
    return f"{release}-{tags}" if version.is_prerelease else release
