"""The settings that the user has given pnpm, outside any project."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from codegenie.ext import decode
from codegenie_node import ext

GLOBAL_CONFIG = "config.yaml"
_PREFIX = "pnpm_config_"


def global_config() -> dict[str, Any]:
    """pnpm 11 and later read this file."""
    return ext.parse_settings(_text(GLOBAL_CONFIG), str(_folder() / GLOBAL_CONFIG))


def global_rc(name: str) -> ext.npmrc.Entries:
    return ext.npmrc.parse_npmrc(_text(name))


def variables() -> dict[str, str]:
    """`pnpm_config_*`, under the names that the settings have in YAML."""
    found = {
        name[len(_PREFIX) :]: value
        for name, value in os.environ.items()
        if name.lower().startswith(_PREFIX) and value
    }
    return {k if k.startswith("//") else camel_case(k.lower()): v for k, v in found.items()}


def camel_case(name: str) -> str:
    return re.sub(r"(?<=\w)[-_](\w)", lambda match: match[1].upper(), name)


def _folder() -> Path:
    default = "~/Library/Preferences" if sys.platform == "darwin" else "~/.config"
    return Path(os.environ.get("XDG_CONFIG_HOME") or default, "pnpm").expanduser()


def _text(name: str) -> str:
    path = _folder() / name
    return decode(path.read_bytes()) if path.is_file() else ""
