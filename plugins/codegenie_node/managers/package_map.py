"""Reading a download whose packages are found by a map, and mostly lie in zip archives."""

import posixpath
import re
import zipfile
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import msgspec

from codegenie.ext import MAX_FILE_BYTES, read_within
from codegenie_node.managers.download import Downloaded, MappedToolchain

_STEP = re.compile(r"(.*?)/?node_modules/((?:@[^/]+/)?[^/]+)/(.*)")
_VIRTUAL = re.compile(r"/(?:__virtual__|\$\$virtual)/[^/]+/(\d{1,3})(?=/)")


def package_map(downloaded: Downloaded) -> Mapping[str, Mapping[str, str]]:
    """For the folder of each package and workspace, its dependencies' folders by name."""
    mapped = isinstance(downloaded.toolchain, MappedToolchain)
    return _load(downloaded.records / MappedToolchain.MAP) if mapped else {}


@lru_cache(maxsize=8)
def _load(file: Path) -> dict[str, dict[str, str]]:
    return msgspec.json.decode(file.read_bytes(), type=dict[str, dict[str, str]])


def locate(downloaded: Downloaded, path: str) -> str:
    """Where the map puts what `path` would name if there were `node_modules`."""
    packages, owner = package_map(downloaded), ""
    while step := _STEP.fullmatch(path):
        found = packages.get(posixpath.join(owner, step[1]).rstrip("/"), {}).get(step[2])
        if found is None:
            break
        owner, path = found, step[3]
    return posixpath.join(owner, path)


def read_downloaded(downloaded: Downloaded, path: str) -> bytes | None:
    """A file of the download, also from within an archive."""
    project = downloaded.project
    archive, zipped, inner = path.partition(".zip/")
    if not zipped or not is_downloaded(downloaded, path):
        return read_within(project, project / path, MAX_FILE_BYTES)
    try:
        with zipfile.ZipFile(project / f"{archive}.zip") as files, files.open(inner) as file:
            return file.read(MAX_FILE_BYTES)
    except (OSError, KeyError, zipfile.BadZipFile):
        return None


def is_downloaded(downloaded: Downloaded, path: str) -> bool:
    """Whether the path lies among the map's packages, and not in the project's own code."""
    toolchain = downloaded.toolchain
    folders = toolchain.folders if isinstance(toolchain, MappedToolchain) else ()
    return posixpath.normpath(path).startswith(tuple(f"{folder}/" for folder in folders))


def without_virtual(path: str) -> str:
    """A package with peers has a made-up path for each set of them. This gives its real one."""
    return posixpath.normpath(_VIRTUAL.sub(lambda match: "/.." * int(match[1]), path))
