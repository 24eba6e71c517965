"""OSV records, and a stand-in for OSV's export on loopback."""

import hashlib
import io
import json
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def record(id, package, fixed=None, *, introduced="0", severity="HIGH", **more):
    events = [{"introduced": introduced}, *([{"fixed": fixed}] if fixed else [])]
    affected = {
        "package": {"ecosystem": "npm", "name": package},
        "ranges": [{"type": "SEMVER", "events": events}],
    }
    return {
        "id": id,
        "modified": "2024-01-01T00:00:00Z",
        "summary": f"A fault in {package}",
        "affected": [affected],
        "database_specific": {"severity": severity},
        **more,
    }


def zipped(records, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for one in records:
            archive.writestr(zipfile.ZipInfo(f"{one['id']}.json"), json.dumps(one), compression)
    return buffer.getvalue()


def write_zip(path, *records):
    path.write_bytes(zipped(records))
    return path


class Export(ThreadingHTTPServer):
    """`faults` maps a file's name to what its next requests get: a status, "cut" or a body."""

    def __init__(self, records):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.records, self.faults, self.requests = list(records), {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def content(self, name):
        if name == "all.zip":
            return zipped(self.records)
        if name == "modified_id.csv":
            rows = (f"{one['modified']},{one['id']}\n" for one in self.records)
            return "".join(sorted(rows, reverse=True)).encode()
        return next(
            (json.dumps(r).encode() for r in self.records if f"{r['id']}.json" == name), 404
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/npm/")
        self.server.requests.append(name)
        faults = self.server.faults.get(name)
        fault = faults.pop(0) if faults else None
        body = self.server.content(name) if fault in (None, "cut") else fault
        if isinstance(body, int):
            self.send_error(body)
            return
        etag = f'"{hashlib.sha256(body).hexdigest()}"'
        unchanged = self.headers.get("If-None-Match") == etag
        self.send_response(304 if unchanged else 200)
        self.send_header("ETag", etag)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if not unchanged:
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(*records):
    with Export(records) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
