"""Running Yarn online, where no code or setting of the patch can act."""

import json
import posixpath
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock

from codegenie import Completed, Job, Snapshot
from codegenie.ext import cache_key, download_store, one_line
from codegenie_node import ext
from codegenie_yarn import connection, policies, settings
from codegenie_yarn.berry import patch_files
from codegenie_yarn.layout import LOADERS, builds_by_default, layout_of
from codegenie_yarn.lockfile import LOCKFILE
from codegenie_yarn.release import release
from codegenie_yarn.version import CLASSIC, is_classic
from codegenie_yarn.zero_install import record_files

# Berry reads a file of this name in every folder above the project. In the home folder, some
# releases keep to the usual name.
_BERRY_FILE = ".codegenie-yarnrc.yml"
_NEVER_READ = (settings.CLASSIC, settings.BERRY, _BERRY_FILE, ".env.yarn", ".yarnclean", ".pnp.*")
_CLASSIC_FLAGS = ("--ignore-scripts", "--non-interactive", "--no-progress")
_FILE_KEYS = ("caFilePath", "httpsCaFilePath", "httpsCertFilePath", "httpsKeyFilePath")
_REFUSED = re.compile(r"(?m)^Yarn would run .*")
_INSTEAD = "Depend on a published release, or on a packed archive (`yarn pack`, then `file:`)."


def inputs(snapshot: Snapshot) -> set[str]:
    """Yarn's settings, and the files that `patch:` specs name."""
    paths = {settings.CLASSIC, *ext.places(snapshot, settings.BERRY)}
    for manifest in ext.manifests(snapshot):
        for spec in (*manifest.dependencies.values(), *manifest.strings("resolutions").values()):
            paths.update(patch_files(spec, manifest.folder))
    for _, listed in ext.leaves(settings.layout(settings.inherited(snapshot))):
        paths.update(patch_files(str(listed), ""))
    return paths


def install(download: ext.Download, *, mirror: Path | None = None) -> Completed:
    """With `mirror`, Yarn 1 also leaves each package's archive in that folder."""
    version, locked = download.toolchain.manager_version, LOCKFILE in download.snapshot
    if is_classic(version):
        frozen = "--frozen-lockfile" if locked else "--no-lockfile"
        env = {"YARN_YARN_OFFLINE_MIRROR": str(mirror)} if mirror else {}
        return run(download, "install", frozen, env=env)
    (download.project / LOCKFILE).touch()  # marks the project's root
    no_builds = "--skip-builds" if version.startswith("2.") else "--mode=skip-build"
    done = run(download, "install", no_builds, *(["--immutable"] if locked else []))
    if not done.ok:
        return done
    record_files(download)
    return _record_map(download) if isinstance(download.toolchain, ext.MappedToolchain) else done


def resolve(download: ext.Download) -> Completed:
    """Before Yarn 3, only a whole install writes a lockfile."""
    version = download.toolchain.manager_version
    (download.project / LOCKFILE).touch()  # marks the project's root
    if is_classic(version):
        return run(download, "install", "--ignore-engines")
    mode = "--skip-builds" if version.startswith("2.") else "--mode=update-lockfile"
    return run(download, "install", mode)


def run(download: ext.Download, *args: str, env: Mapping[str, str] | None = None) -> Completed:
    """Run a command that installs or resolves. It rewrites the skeleton's settings first."""
    ext.remove_settings_files(download.root, *_NEVER_READ)
    toolchain = download.toolchain
    guard = Path(shutil.copy(Path(__file__).with_name("online.cjs"), download.records))
    guarded = replace(
        toolchain,
        manager=("node", "--require", str(guard), *toolchain.manager[1:]),
        readable=(*toolchain.readable, guard),
        env={**toolchain.env, **(env or {})},
    )
    start = _run_classic if is_classic(toolchain.manager_version) else _run_berry
    with download_store("yarn") as store:
        done = start(replace(download, toolchain=guarded), args, store)
    if not done.ok and (refused := _REFUSED.search(done.stderr.decode(errors="replace"))):
        summary = one_line(refused[0], 200)
        raise ext.StepFailed("unsafe_download", summary, _INSTEAD, patch_may_be_at_fault=False)
    return done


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
    toolchain, tools = download.toolchain, download.tools
    project, version = _project_settings(download), toolchain.manager_version
    (download.project / _BERRY_FILE).write_text(json.dumps(project))
    own = connection.berry(tools)
    if not ext.satisfies(version, "<4.10"):
        own |= policies.age_settings(tools.base)
    readable = [Path(own[k]) for k in _FILE_KEYS if k in own and Path(own[k]).is_absolute()]
    if cafile := tools.connection.get("cafile"):
        old = ext.satisfies(version, "<4")
        own.setdefault("caFilePath" if old else "httpsCaFilePath", cafile[0])
    env = {
        "YARN_RC_FILENAME": _BERRY_FILE,
        "YARN_ENABLE_NETWORK": "true",
        "YARN_ENABLE_IMMUTABLE_INSTALLS": "false",
        # Berry names an archive by package and version, which two registries may both have.
        "YARN_GLOBAL_FOLDER": str(store / f"berry-{cache_key(tools.registries)}"),
    }
    if any(_from_git(download.snapshot)):  # Berry has Yarn 1 pack a clone that uses Yarn 1
        packer = release(tools, CLASSIC)
        env["CODEGENIE_YARN_1"] = packer.manager[1]
        readable += packer.readable
    toolchain = replace(toolchain, readable=(*toolchain.readable, *readable))
    return replace(download, toolchain=toolchain).run(
        *args,
        home_files=dict.fromkeys((_BERRY_FILE, settings.BERRY), json.dumps(own).encode()),
        writable=[store],
        env=env,
        secrets=connection.secrets(own),
    )


def _project_settings(download: ext.Download) -> settings.Settings:
    snapshot, version = download.snapshot, download.toolchain.manager_version
    layout, own = layout_of(snapshot, version), settings.inherited(snapshot)
    mapped = isinstance(download.toolchain, ext.MappedToolchain)
    return settings.layout(own) | {
        "cacheFolder": layout.cache,
        "pnpUnpluggedFolder": layout.unplugged,
        "enableGlobalCache": not (mapped or layout.own_cache),
        # These two decide the archives' names, and which packages are unpacked. Nothing is built.
        "enableMirror": not (layout.own_cache and own.get("enableMirror") is False),
        "enableScripts": builds_by_default(snapshot, version),
    }


def _from_git(snapshot: Snapshot) -> Iterator[bool]:
    text = snapshot.text_or_none(LOCKFILE) or ""
    yield bool(re.search(r"[#&]commit[=:]", unquote(text)))
    for manifest in ext.manifests(snapshot):
        yield any(ext.parse_spec(spec).kind == "git" for spec in manifest.dependencies.values())


def _record_map(download: ext.Download) -> Completed:
    loader = next(name for name in LOADERS if (download.project / name).is_file())
    script = Path(shutil.copy(Path(__file__).with_name("pnp_map.cjs"), download.records))
    job = Job(
        argv=["node", str(script), posixpath.join(".", loader)],
        root=download.root,
        cwd=download.project,
        env=download.toolchain.environment,
        readable=[*download.toolchain.readable, script],
    )
    done = download.tools.jail.run(job)
    (download.records / ext.MappedToolchain.MAP).write_bytes(done.stdout)
    return done
