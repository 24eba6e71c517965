"""Editing a lockfile of Yarn 2 or later. Only Yarn can work out an entry's checksum."""

import json
import re
from collections.abc import Mapping
from typing import Any

from codegenie_node import ext
from codegenie_yarn.download import run
from codegenie_yarn.lockfile import LOCKFILE, YarnLockfile


def relock(job: ext.Relock, lockfile: YarnLockfile, assigned: Mapping[str, ext.Release]) -> str:
    """Yarn locks each release under a throw-away name, and is then handed those entries."""
    aliases = (
        ext.Setting(ext.MANIFEST, ("devDependencies", f"codegenie-{number}"), f"npm:{release}")
        for number, release in enumerate(sorted(set(map(str, assigned.values()))))
    )
    fetched = _install(job, ext.with_settings(job.edited, aliases))
    records = {
        record["resolution"].partition("::")[0]: record
        for record in ext.parse_yaml_mapping(fetched, LOCKFILE).values()
        if "resolution" in record
    }
    moved = {pin.release.name for pin in job.pins}
    draft: dict[str, Any] = {}
    for key, record in ext.parse_yaml_mapping(job.edited.text(LOCKFILE), LOCKFILE).items():
        name, reference = ext.split_name(record.get("resolution", ""))
        # Yarn's own patch of a package names its old version, and is made again.
        if not (name in moved and "builtin<" in reference):
            draft |= dict.fromkeys(re.split(" *, *", key), record)
    for descriptor, release in assigned.items():
        draft[descriptor] = records[f"{release.name}@npm:{release.version}"]
    return _install(job, {}, draft)


def _install(
    job: ext.Relock, files: Mapping[str, bytes], draft: dict[str, Any] | None = None
) -> str:
    download = job.skeleton(files)
    if draft:
        (download.project / LOCKFILE).write_text(json.dumps(draft, indent=2))
    old = download.toolchain.manager_version.startswith("2.")
    mode = "--skip-builds" if old else "--mode=update-lockfile"
    # In this mode, Yarn looks in a project's own cache for a folder that it never put there.
    job.check(run(download, "install", mode, env={"YARN_ENABLE_GLOBAL_CACHE": "true"}))
    return (download.project / LOCKFILE).read_text(encoding="utf-8")
