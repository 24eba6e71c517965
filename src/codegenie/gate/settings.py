"""Settings: codegenie.toml as it is at the base, overruled by `--set`."""

import dataclasses
import difflib
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec

from codegenie.advisories.settings import ScanSettings
from codegenie.errors import CodegenieError
from codegenie.files import refuse_conflict
from codegenie.git import Snapshot
from codegenie.plugins.context import Inferred, Settings
from codegenie.plugins.hooks import SettingsSource
from codegenie.plugins.loading import installed_plugins, providers
from codegenie.text import several

SETTINGS_FILE = "codegenie.toml"
SCHEMA_VERSION = 1
MAX_SETTINGS_BYTES = 1024 * 1024
_URL_PASSWORD = re.compile(r"(?<=://)([^/:@\s]*:)[^/@\s]+(?=@)")
_SECRET_NAME = re.compile(r"(?i)token|secret|passw|credential|auth|(^|_)key$")


@dataclass(frozen=True)
class JailSettings:
    """Limits on what runs in the jail."""

    memory_mb: Annotated[int, msgspec.Meta(ge=256)] = 8192
    """The most memory that one process may use."""


@dataclass(frozen=True)
class ProjectSettings:
    """What codegenie may assume about the project."""

    infer: bool = True
    """`false` takes nothing from the project's CI files and the like: only these settings count."""


CORE_TABLES: dict[str, type] = {
    "jail": JailSettings,
    "project": ProjectSettings,
    "scan": ScanSettings,
}


def load_settings(
    base: Snapshot, overrides: Iterable[str] = (), *, infer: bool = False
) -> Settings:
    """`overrides` are `table.key=value`. A value is TOML, or else plain text.

    With `infer`, what nobody has set is filled in by each SettingsSource.
    """
    known = dict(CORE_TABLES)
    for loaded in installed_plugins():
        if taken := sorted(known.keys() & loaded.plugin.settings.keys()):
            raise CodegenieError(f"The plugin {loaded.name} takes [{taken[0]}], which is in use.")
        known |= loaded.plugin.settings
    raw = _read(base)
    _convert(raw, known, _origin(base))
    for override in several(overrides):
        _override(raw, override, known)
    tables, chosen = _convert(raw, known, "--set"), dict(_flatten(raw))
    sources = providers(SettingsSource) if infer and tables[ProjectSettings].infer else []
    inferred = [found for source in sources for found in source.infer(base) if _fill(raw, found)]
    if inferred:
        tables = _convert(raw, known, "what was inferred")
    shown = (dataclasses.replace(f, value=_masked(f.setting, f.value)) for f in inferred)
    return Settings(tables, chosen, tuple(shown))


def _fill(raw: dict[str, Any], found: Inferred) -> bool:
    """Set it, unless it has a value. Says whether it did."""
    *parents, key = found.setting.split(".")
    for parent in parents:
        raw = raw.setdefault(parent, {})
    if key in raw:
        return False
    raw[key] = deepcopy(found.value)
    return True


def _origin(base: Snapshot) -> str:
    return f"{SETTINGS_FILE} (in {base.label[:12]})"


def _read(base: Snapshot) -> dict[str, Any]:
    if SETTINGS_FILE not in base:
        return {}
    if base.size(SETTINGS_FILE) > MAX_SETTINGS_BYTES:
        raise CodegenieError(f"{SETTINGS_FILE} is larger than the limit of 1 MiB.")
    try:
        raw = tomllib.loads(base.text(SETTINGS_FILE))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        refuse_conflict(base.text(SETTINGS_FILE), _origin(base))
        raise CodegenieError(
            f"{_origin(base)} is not valid TOML: {error}.", "Mend it, and commit that."
        ) from None
    if raw.pop("schema_version", SCHEMA_VERSION) != SCHEMA_VERSION:
        raise CodegenieError(
            f"{SETTINGS_FILE} has a schema_version other than {SCHEMA_VERSION}.",
            "Upgrade codegenie.",
        )
    return raw


def _override(raw: dict[str, Any], override: str, known: Mapping[str, type]) -> None:
    name, equals, text = override.partition("=")
    *parents, key = name.strip().split(".")
    if not equals or not parents:
        raise CodegenieError(
            f"--set {override} is not TABLE.KEY=VALUE.", "For example: --set tests.timeout_s=1200"
        )
    table = raw
    for parent in parents:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise CodegenieError(f"--set {override}: {parent} is not a table.")
    # `CI=1`, `command=true` and `version=5.7` are text, though they would parse as TOML.
    is_text = _hint_at(known.get(parents[0]), [*parents[1:], key]) in (str, str | None)
    try:
        table[key] = text if is_text else tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        table[key] = text


def _hint_at(hint: Any, keys: Iterable[str]) -> Any:
    for key in keys:
        if get_origin(hint) is dict:
            hint = get_args(hint)[1]
        else:
            hint = get_type_hints(hint).get(key) if dataclasses.is_dataclass(hint) else None
    return hint


def _convert(raw: dict[str, Any], known: Mapping[str, type], origin: str) -> dict[type, Any]:
    _refuse_unknown(raw, known, "", origin)
    tables: dict[type, Any] = {}
    for name, table in known.items():
        _refuse_unknown_fields(raw.get(name), table, f"{name}.", origin)
        try:
            tables[table] = msgspec.convert(raw.get(name, {}), table)
        except msgspec.ValidationError as error:
            problem, _, place = str(error).partition(" - at `$")
            setting = name + re.sub(r"\[\.\.\.\]|`", "", place)
            raise CodegenieError(f"Bad value for {setting} in {origin}: {problem}.") from None
    return tables


def _refuse_unknown_fields(value: object, hint: Any, prefix: str, origin: str) -> None:
    if isinstance(value, list):
        for item in value:
            _refuse_unknown_fields(item, next(iter(get_args(hint)), None), prefix, origin)
    elif isinstance(value, dict) and get_origin(hint) is dict:
        for key, inner in value.items():
            _refuse_unknown_fields(inner, get_args(hint)[1], f"{prefix}{key}.", origin)
    elif isinstance(value, dict) and dataclasses.is_dataclass(hint):
        hints = get_type_hints(hint)
        _refuse_unknown(value, hints, prefix, origin)
        for key, inner in value.items():
            _refuse_unknown_fields(inner, hints[key], f"{prefix}{key}.", origin)


def _refuse_unknown(keys: Iterable[str], known: Iterable[str], prefix: str, origin: str) -> None:
    names = sorted(known)
    for key in keys:
        if key not in names:
            close = difflib.get_close_matches(key, names, 1)
            raise CodegenieError(
                f"Unknown setting {prefix}{key} in {origin}.",
                f"Did you mean {prefix}{close[0]}?" if close else f"Known: {', '.join(names)}.",
            )


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _masked(prefix + key, value)


def _masked(setting: str, value: Any) -> Any:
    table, _, key = setting.rpartition(".")
    if isinstance(value, dict):
        return {name: _masked(f"{setting}.{name}", inner) for name, inner in value.items()}
    secret = key == "password" or (table.endswith(".env") and _SECRET_NAME.search(key))
    if isinstance(value, str) and not secret:
        return _URL_PASSWORD.sub(r"\1***", value)
    return "***" if secret else msgspec.to_builtins(value)
