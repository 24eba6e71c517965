"""A package manager's settings files, and which of their entries can be trusted for what."""

import itertools
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from codegenie import CodegenieError, Snapshot
from codegenie_node.project.formats import parse_yaml_mapping
from codegenie_node.project.manifest import manifests

_MAX_SETTINGS = 100_000


@dataclass(frozen=True, kw_only=True)
class SettingsFilter:
    read: Callable[[Snapshot, str], dict[str, Any]]
    layout_keys: re.Pattern[str]
    """These shape the dependency tree and can run nothing, so a patch may change them."""
    withheld_keys: re.Pattern[str]
    """Project code never sees these, even where the base sets them."""

    def layout(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The entries that a patch may set. One that reads a variable could leak a secret."""
        keys = self.layout_keys
        return {k: v for k, v in settings.items() if keys.fullmatch(k) and "${" not in str(v)}

    def for_scripts(self, base: Snapshot, snapshot: Snapshot, path: str) -> dict[str, Any]:
        """What project code runs under: the base's settings, with the layout of `snapshot`."""
        kept = {
            key: value
            for key, value in self.read(base, path).items()
            if not (self.layout_keys.fullmatch(key) or self.withheld_keys.fullmatch(key))
        }
        return kept | self.layout(self.read(snapshot, path))


def table(settings: Any, *keys: str) -> dict[str, Any]:
    """The object under these nested keys. Empty if there is none."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, Mapping) else None
    return settings if isinstance(settings, dict) else {}


def remove_settings_files(skeleton: Path, *patterns: str) -> None:
    """A local dependency or a patch file can bring any file of the repository into a skeleton."""
    for stray in {path for pattern in patterns for path in skeleton.rglob(pattern)}:
        stray.unlink()


def parse_settings(text: str, path: str) -> dict[str, Any]:
    """A manager's YAML settings, with booleans, in a form that can be written back as JSON."""
    count = itertools.count()

    def plain(value: Any) -> Any:
        if next(count) > _MAX_SETTINGS:  # aliases can make a small file stand for a huge value
            raise CodegenieError(f"{path} holds more than {_MAX_SETTINGS:,} values.")
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items() if item != ""}
        if isinstance(value, list):
            return [plain(item) for item in value]
        return {"true": True, "false": False}.get(value, value)

    return dict(plain(parse_yaml_mapping(text, path)))


def settings_paths(snapshot: Snapshot, name: str) -> list[str]:
    """Where a manager looks for the file `name`: in the project, its workspaces, and above it."""
    depth = len(Path(snapshot.repository_path("")).parts)
    above = ("../" * level for level in range(1, depth + 1))
    return [posixpath.join(f, name) for f in (*(m.folder for m in manifests(snapshot)), *above)]
