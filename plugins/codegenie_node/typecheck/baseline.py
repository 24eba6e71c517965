"""The base's errors, kept in `.codegenie/typecheck/baseline-<commit>.json`."""

import hmac
import os
import secrets
from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs

from codegenie.ext import read_within, state_folder, write_atomically
from codegenie_node.typecheck.checker import Diagnostic

SCHEMA_VERSION = 1
MAX_BASELINE_BYTES = 128 * 1024 * 1024
_FILES = "baseline-*.json"
KEPT_BASELINES = 50


class Baseline(msgspec.Struct, frozen=True, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    commit: str
    compilers: dict[str, str]
    """Each compiler's version, by its content hash."""
    inputs: str
    """A hash of all else that shaped the errors: dependencies and settings."""
    projects: tuple[str, ...]
    errors: tuple[Diagnostic, ...]
    hiding: tuple[Diagnostic, ...]
    misconfigured: tuple[str, ...]
    """Projects that tsc refuses, and whose sources were checked another way."""
    needs_build: bool
    accepted: tuple[Diagnostic, ...] = ()
    """Errors that the base lacks, and that a person has accepted."""


def baseline_path(project: Path, commit: str, checker: str = "tsc") -> Path:
    suffix = "" if checker == "tsc" else f"-{checker}"
    return state_folder(project, "typecheck") / f"baseline-{commit}{suffix}.json"


def baseline_paths(project: Path) -> list[Path]:
    return sorted(state_folder(project, "typecheck").glob(_FILES))


def load_baseline(path: Path) -> Baseline | None:
    """None if it is missing, corrupt, or was not written by this user's codegenie."""
    try:
        document = msgspec.json.decode(read_within(path.parent, path, MAX_BASELINE_BYTES) or b"")
        signature = document.pop("signature")
        if not hmac.compare_digest(signature, _sign(document)):
            return None
        baseline = msgspec.convert(document, Baseline)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, msgspec.MsgspecError):
        return None
    current = (baseline.commit, baseline.schema_version) == (
        path.stem.split("-")[1],
        SCHEMA_VERSION,
    )
    return baseline if current else None


def save_baseline(path: Path, baseline: Baseline) -> None:
    document = msgspec.to_builtins(baseline)
    encoded = msgspec.json.encode({**document, "signature": _sign(document)})
    write_atomically(path, msgspec.json.format(encoded) + b"\n")
    with suppress(OSError):  # a concurrent run may be tidying up too
        for old in sorted(path.parent.glob(_FILES), key=os.path.getmtime)[:-KEPT_BASELINES]:
            if (stored := load_baseline(old)) and not stored.accepted:
                old.unlink()


def _sign(document: object) -> str:
    """A patch can put a file in `.codegenie/`, but it can't sign one."""
    return hmac.new(_key(), msgspec.json.encode(document, order="sorted"), "sha256").hexdigest()


_KEY_OF_THIS_PROCESS = secrets.token_bytes(32)


def _key() -> bytes:
    """Not in the cache, since deleting that must not lose accepted errors."""
    path = platformdirs.user_state_path("codegenie") / "baseline.key"
    try:
        if not path.exists():
            draft = path.with_name(secrets.token_hex(8))
            write_atomically(draft, _KEY_OF_THIS_PROCESS)
            with suppress(FileExistsError):  # of concurrent first runs, one wins
                os.link(draft, path)
            draft.unlink()
        return path.read_bytes()
    except OSError:
        return _KEY_OF_THIS_PROCESS
