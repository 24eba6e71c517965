"""What `codegenie doctor` reports. A plugin adds to it by providing a `Doctor`."""

import re
from collections.abc import Iterator
from contextlib import suppress

from codegenie.cache import cache_dir, scratch_folder, work_folder
from codegenie.errors import CodegenieError
from codegenie.exec import run, select_jail
from codegenie.exec.overlays import overlays_work
from codegenie.plugins.hooks import Diagnosis, Doctor
from codegenie.plugins.loading import providers

_OLDEST_GIT = (2, 32)


def diagnose(jail: str | None) -> Iterator[Diagnosis]:
    for name, check in (("git", _git), ("cache", _cache), ("jail", lambda: _jail(jail))):
        try:
            yield Diagnosis(name, True, check())
        except CodegenieError as error:
            yield Diagnosis.of(name, error)
    for doctor in providers(Doctor):
        yield from doctor.diagnose()


def _git() -> str:
    version = run(["git", "--version"]).output.strip().removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        oldest = ".".join(map(str, _OLDEST_GIT))
        raise CodegenieError(f"{version} is too old.", f"Install git {oldest} or later.")
    return version


def _cache() -> str:
    with scratch_folder():
        return str(cache_dir())


def _jail(name: str | None) -> str:
    jail = select_jail(name)
    if jail.weakness:
        return f"{jail.name}. {jail.weakness}"
    with suppress(CodegenieError), work_folder() as folder:  # the cache has a line of its own
        if jail.has_overlays and not overlays_work(folder):
            return f"{jail.name}. No overlay can be mounted in {folder.parent}, so runs are slower."
    return jail.name
