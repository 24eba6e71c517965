"""A Bun project, made ready for its scripts."""

import re
from collections.abc import Iterator

from codegenie import Snapshot
from codegenie_bun import bunfig
from codegenie_bun.download import DEFAULT_TRUSTED
from codegenie_node import ext

_HIDE_RESULTS = ("onlyFailures", "reporter")


def trusted_settings(base: Snapshot, snapshot: Snapshot) -> Iterator[tuple[str, bytes | None]]:
    """The base says how scripts are started. What Bun compiles and tests is part of the code."""
    for path in ext.settings_paths(snapshot, bunfig.BUNFIG):
        own = bunfig.committed(snapshot, path)
        tables = {
            "install": bunfig.INSTALL.for_scripts(base, snapshot, path),
            "run": bunfig.committed(base, path).get("run"),
            "test": {k: v for k, v in ext.table(own, "test").items() if k not in _HIDE_RESULTS},
        }
        trusted = {key: value for key, value in own.items() if key not in tables}
        trusted |= {key: value for key, value in tables.items() if value}
        if trusted != {key: value for key, value in own.items() if value != {}}:
            yield path, bunfig.as_toml(trusted).encode()
        else:
            yield path, snapshot.read(path) if path in snapshot else None


def dependency_scripts(downloaded: ext.Downloaded) -> list[list[str]]:
    if ext.table(bunfig.committed(downloaded.snapshot), "install").get("ignoreScripts") is True:
        return []
    trusted = _trusted_names(downloaded)
    return ext.install_commands(downloaded, lambda name, _: name in trusted)


def _trusted_names(downloaded: ext.Downloaded) -> set[str]:
    """A list in any manifest takes the place of Bun's own, which is only for published packages."""
    snapshot = downloaded.snapshot
    fields = (manifest.data.get("trustedDependencies") for manifest in ext.manifests(snapshot))
    if lists := [field for field in fields if isinstance(field, list)]:
        return {str(name) for names in lists for name in names}
    record = downloaded.project / DEFAULT_TRUSTED
    names = set(re.findall(r"(?m)^ - (\S+)$", record.read_text() if record.is_file() else ""))
    lockfile = ext.manager_of(snapshot).read_lockfile(snapshot)
    packages = lockfile.packages.values() if lockfile else ()
    return names - {package.name for package in packages if package.source != "registry"}
