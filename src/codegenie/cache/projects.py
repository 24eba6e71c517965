"""The logs and baselines of projects whose own folder can't take them."""

import json
import os
import threading
from contextlib import ExitStack
from pathlib import Path

from codegenie.cache.folders import PROJECTS, cache_dir, held, make, remove_if_unused

_MOST_HELD = 128
_held: dict[Path, ExitStack] = {}
_lock = threading.Lock()


def project_folder(key: str, name: str) -> Path:
    """No eviction takes it while this process lives, or until it has moved on to many others."""
    project, stack = cache_dir() / PROJECTS / key, ExitStack()
    with held(lambda: make(project)):
        folder = stack.enter_context(held(lambda: make(project / name)))
    os.utime(folder)
    with _lock:
        _held.pop(folder, ExitStack()).close()
        _held[folder] = stack
        if len(_held) > _MOST_HELD:
            _held.pop(next(iter(_held))).close()
    return folder


def holds_a_decision(folder: Path) -> bool:
    """Whether a person has accepted something there, which no run could make again."""
    for path in folder.glob("*.json"):
        try:
            if json.loads(path.read_bytes())["accepted"]:
                return True
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
        except OSError:
            return True
    return False


def remove_if_spare(folder: Path) -> bool:
    removed = remove_if_unused(folder, unless=holds_a_decision)
    remove_if_unused(folder.parent, unless=lambda project: any(project.iterdir()))
    return removed
