"""What `doctor`, `cache` and `plugins` say of this machine."""

from collections.abc import Sequence

from msgspec import Struct

from codegenie.report.documents import Versioned


class CheckDocument(Struct):
    name: str
    ok: bool
    summary: str
    remedy: str


class DoctorDocument(Versioned, kw_only=True):
    ok: bool
    checks: Sequence[CheckDocument]


class ClonesDocument(Struct):
    folder: str
    bytes: int
    bytes_that_stay: int


class CacheDocument(Versioned, kw_only=True):
    folder: str
    bytes: dict[str, int]
    limit_bytes: int | None = None
    clones: ClonesDocument | None = None


class PluginDocument(Struct):
    name: str
    scope: str
    signals: Sequence[str]
    commands: Sequence[str]


class PluginsDocument(Versioned, kw_only=True):
    plugins: Sequence[PluginDocument]
