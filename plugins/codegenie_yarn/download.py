"""Running Yarn online, where no code or setting of the patch can act."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock

from codegenie import CodegenieError, Completed, Snapshot
from codegenie.ext import download_store, one_line
from codegenie_node import ext
from codegenie_yarn import connection, settings
from codegenie_yarn.lockfile import LOCKFILE
from codegenie_yarn.reading import read_lockfile
from codegenie_yarn.release import is_classic

# Berry reads a file of this name in every folder above the project. In the home folder, some
# releases keep to the usual name.
_BERRY_FILE = ".codegenie-yarnrc.yml"
_NEVER_READ = (settings.CLASSIC, settings.BERRY, _BERRY_FILE, ".env.yarn", ".yarnclean", ".pnp.*")
_CLASSIC_FLAGS = ("--ignore-scripts", "--non-interactive", "--no-progress")
_FILE_KEYS = ("caFilePath", "httpsCaFilePath", "httpsCertFilePath", "httpsKeyFilePath")


def inputs(snapshot: Snapshot) -> set[str]:
    """Yarn's settings, and the files that `patch:` specs name."""
    paths = {settings.CLASSIC, settings.BERRY}
    for manifest in ext.manifests(snapshot):
        for spec in (*manifest.dependencies.values(), *manifest.strings("resolutions").values()):
            listed = spec.partition("#")[2].partition("::")[0] if spec.startswith("patch:") else ""
            for patch in filter(None, unquote(listed).split("&")):
                patch = patch.rpartition("!")[2]
                path = patch[2:] if patch[:2] == "~/" else posixpath.join(manifest.folder, patch)
                paths.add(posixpath.normpath(path))
    return paths


def install(download: ext.Download) -> Completed:
    version, locked = download.toolchain.manager_version, LOCKFILE in download.snapshot
    if is_classic(version):
        return run(download, "install", "--frozen-lockfile" if locked else "--no-lockfile")
    (download.project / LOCKFILE).touch()  # marks the project's root
    no_builds = "--skip-builds" if version.startswith("2.") else "--mode=skip-build"
    return run(download, "install", no_builds, *(["--immutable"] if locked else []))


def run(download: ext.Download, *args: str) -> Completed:
    """Run a command that installs or resolves. It rewrites the skeleton's settings first."""
    refuse_new_code(download.tools.base, download.snapshot)
    ext.remove_settings_files(download.root, *_NEVER_READ)
    classic = is_classic(download.toolchain.manager_version)
    with download_store("yarn") as store:
        return (_run_classic if classic else _run_berry)(download, args, store)


def _run_classic(download: ext.Download, args: tuple[str, ...], store: Path) -> Completed:
    rc = settings.CLASSIC
    layout = settings.layout(settings.committed(download.snapshot, rc))
    entries = connection.classic(download.tools)
    # Yarn's own default can win over the registry in `.npmrc`.
    own = {key: values[0] for key, values in entries.items() if key == "registry"}
    (download.project / rc).write_bytes(settings.render(layout, rc))
    with FileLock(store / "classic.lock"):  # two runs of Yarn 1 at once corrupt its cache
        return download.run(
            *args,
            *_CLASSIC_FLAGS,
            home_files=ext.npmrc.as_file(entries) | {rc: settings.render(own, rc)},
            writable=[store],
            env={"YARN_CACHE_FOLDER": str(store / "classic")},
            secrets=ext.npmrc.secrets(entries),
        )


def _run_berry(download: ext.Download, args: tuple[str, ...], store: Path) -> Completed:
    layout = settings.layout(settings.committed(download.snapshot))
    (download.project / _BERRY_FILE).write_text(json.dumps(layout))
    own = connection.berry(download.tools)
    files = [Path(own[key]) for key in _FILE_KEYS if key in own and Path(own[key]).is_absolute()]
    if cafile := download.tools.connection.get("cafile"):
        old = ext.satisfies(download.toolchain.manager_version, "<4")
        own.setdefault("caFilePath" if old else "httpsCaFilePath", cafile[0])
    toolchain = replace(download.toolchain, readable=(*download.toolchain.readable, *files))
    return replace(download, toolchain=toolchain).run(
        *args,
        home_files=dict.fromkeys((_BERRY_FILE, settings.BERRY), json.dumps(own).encode()),
        writable=[store],
        env={
            "YARN_RC_FILENAME": _BERRY_FILE,
            "YARN_ENABLE_NETWORK": "true",
            "YARN_ENABLE_SCRIPTS": "false",
            "YARN_ENABLE_IMMUTABLE_INSTALLS": "false",
            "YARN_ENABLE_GLOBAL_CACHE": "true",
            "YARN_GLOBAL_FOLDER": str(store / "berry"),
        },
        secrets=connection.secrets(own),
    )


def refuse_new_code(base: Snapshot, snapshot: Snapshot) -> None:
    """Yarn runs a git dependency's scripts while it fetches, and has no switch against that."""
    new = _built_while_fetched(snapshot)
    if new and ext.MANIFEST in base:
        with suppress(CodegenieError):
            new -= {s for s in _built_while_fetched(base) if s[:5] != "exec:"}
    if new:
        summary = f"Yarn would run the code of {one_line(min(new), 120)} with the network"
        raise ext.StepFailed("unsafe_download", summary, patch_may_be_at_fault=False)


def _built_while_fetched(snapshot: Snapshot) -> set[str]:
    specs = {spec for manifest in ext.manifests(snapshot) for spec in _specs(manifest.data)}
    specs.update(_specs(settings.layout(settings.committed(snapshot))))
    sources = set()
    if LOCKFILE in snapshot:
        with snapshot.at_fault():
            lockfile = read_lockfile(snapshot, LOCKFILE)
        for package in lockfile.packages.values():
            specs.update(edge.spec for edge in package.dependencies)
            if package.source == "git" or (package.resolved or "").startswith("exec:"):
                sources.add(package.resolved or package.name)
    return sources | {s for s in specs if ext.parse_spec(s).kind == "git" or "exec:" in unquote(s)}


def _specs(data: Mapping[str, object]) -> Iterator[str]:
    """The specs in a manifest, or in Yarn's catalogs and package extensions."""
    for key, section in data.items():
        if re.search("ependencies$|^resolutions$|^catalog|Extensions$", key):
            yield from (spec for _, spec in ext.leaves(section) if isinstance(spec, str))
