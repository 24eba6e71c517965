"""The patch changes what the gate goes by."""

import posixpath
import tomllib

from codegenie.ext import SETTINGS_FILE, STATE_FOLDER
from codegenie_node.integrity.patch import Fault, Faults, Patch

_HARMLESS = {"timeout_s": None, "memory_mb": None, "enabled": True, "compare": "identity"}
"""Keys, each with its strictest value. None means that any value is as strict as another."""
_JUDGES = "This changes how later patches are judged. Have a person review it."


def check(patch: Patch) -> Faults:
    for change in patch.all_changes:
        path = change.new or ""
        if STATE_FOLDER in path.split("/") and not path.endswith(".gitignore"):
            message = f"{STATE_FOLDER} is for the gate's own records. Take it out of the commit."
            yield Fault(message, path)
    if patch.touches(SETTINGS_FILE):
        before, after = (_meaning(side.text(SETTINGS_FILE)) for side in (patch.base, patch.head))
        if before != after:
            yield Fault(_JUDGES, SETTINGS_FILE)
    for path in _vex_files(patch.base.text(SETTINGS_FILE)):
        if patch.base.snapshot.blob(path) != patch.head.snapshot.blob(path):
            yield Fault(_JUDGES, path)


def _vex_files(settings: str) -> list[str]:
    """Their statements excuse findings, as `[[scan.ignore]]` does."""
    meaning = _meaning(settings)
    paths = meaning.get(("scan", "vex")) if isinstance(meaning, dict) else None
    return [posixpath.normpath(str(path)) for path in paths] if isinstance(paths, list) else []


def _meaning(text: str) -> object:
    try:
        tables = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return text
    tables.pop("schema_version", None)
    return {
        (name, key): value
        for name, table in tables.items()
        for key, value in (table.items() if isinstance(table, dict) else [("", table)])
        if key not in _HARMLESS or _HARMLESS[key] not in (None, value)
    }
