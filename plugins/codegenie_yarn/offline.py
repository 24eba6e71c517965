"""A Yarn project, made ready for its scripts."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_yarn import settings
from codegenie_yarn.layout import LOADERS, builds_by_default, is_pnp
from codegenie_yarn.version import is_classic, uses_berry


def trusted_settings(base: Snapshot, snapshot: Snapshot) -> Iterator[tuple[str, bytes | None]]:
    for name in (settings.CLASSIC, settings.BERRY):
        for path in ext.settings_paths(snapshot, name):
            trusted = settings.for_scripts(base, snapshot, path)
            yield path, _content(base, snapshot, path, trusted)
            # A plugin or a file of variables can change what a script does, so they are the base's.
            for named in _named_files(trusted) if name == settings.BERRY else ():
                file = posixpath.normpath(posixpath.join(posixpath.dirname(path), named))
                if not snapshot.repository_path(file).startswith(("../", "/")) and file[0] != "/":
                    yield file, base.read(file) if file in base else None
    yield ".yarn/install-state.gz", None  # it says which file each command starts
    if not (uses_berry(snapshot) and is_pnp(snapshot)):  # or else the download's own are there
        yield from ((name, None) for name in LOADERS)  # Yarn would load them into scripts


def private_lockfile(downloaded: ext.Downloaded, _project: Path) -> Iterable[tuple[str, bytes]]:
    """Yarn 2 and later run no script without a lockfile."""
    return () if is_classic(downloaded.toolchain.manager_version) else downloaded.private.items()


def dependency_scripts(downloaded: ext.Downloaded) -> list[list[str]]:
    version = downloaded.toolchain.manager_version
    if is_classic(version):
        own = settings.committed(downloaded.snapshot, settings.CLASSIC)
        off = any(key.endswith("ignore-scripts") and own[key] == "true" for key in own)
        return [] if off else ext.install_commands(downloaded, lambda *_: True)
    by_default = builds_by_default(downloaded.snapshot, version)
    meta = ext.table(ext.read_manifest(downloaded.snapshot).data, "dependenciesMeta")

    def allowed(name: str, version: str) -> bool:
        chosen = ext.table(meta, name) | ext.table(meta, f"{name}@{version}")
        return chosen.get("built", by_default) is True

    if not isinstance(toolchain := downloaded.toolchain, ext.MappedToolchain):
        return ext.install_commands(downloaded, allowed)
    # Each package with such scripts is unpacked, into a `node_modules` of its own.
    unplugged = toolchain.folders[-1]
    slots = sorted(
        f"{unplugged}/{slot.name}" for slot in (downloaded.project / unplugged).glob("*")
    )
    wrapper = Path(__file__).with_name("pnp_script.cjs").read_text(encoding="utf-8")
    start = ["node", "--eval", wrapper, downloaded.loaders[0]]
    return [
        [*start, next(word for word in argv if word.startswith(f"{unplugged}/")), *argv]
        for argv in ext.install_commands(replace(downloaded, folders=tuple(slots)), allowed)
    ]


def _content(
    base: Snapshot, snapshot: Snapshot, path: str, trusted: settings.Settings
) -> bytes | None:
    # Yarn 1 reads more forms than we do, so a file that the patch changed is always written anew.
    understood = path.endswith(settings.BERRY) or base.blob(path) == snapshot.blob(path)
    if path in snapshot and understood and trusted == settings.committed(snapshot, path):
        return snapshot.read(path)
    return settings.render(trusted, path) if trusted else None


def _named_files(trusted: settings.Settings) -> Iterator[str]:
    plugins, variables = trusted.get("plugins"), trusted.get("injectEnvironmentFiles")
    for plugin in plugins if isinstance(plugins, list) else ():
        yield str(plugin.get("path") if isinstance(plugin, dict) else plugin)
    for name in variables if isinstance(variables, list) else [".env.yarn"]:
        yield str(name).removesuffix("?")
