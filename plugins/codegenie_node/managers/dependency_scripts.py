"""Dependencies' install scripts, for managers whose own rebuild needs their download store."""

from collections.abc import Callable, Iterator
from pathlib import Path

from codegenie import CodegenieError
from codegenie.ext import decode, parse_json_object
from codegenie_node.managers.download import Downloaded
from codegenie_node.managers.protocol import manager_of
from codegenie_node.project.lockfile import Edge
from codegenie_node.project.manifest import MANIFEST, Manifest
from codegenie_node.project.walk import dependencies_first, reach

_STAGES = ("preinstall", "install", "postinstall")
# npm's script runner sets PATH and the variables, and knows that binding.gyp means node-gyp.
_RUNNER = """
const [npm, path, need, ...events] = process.argv.slice(1);
const run = require('module').createRequire(npm + '/')('@npmcli/run-script');
(async () => {
  const options = { path: require('path').resolve(path), stdio: 'inherit' };
  for (const event of events) await run({ event, ...options });
})().catch((error) => {
  console.error(`${path}: ${error.message}`);
  process.exitCode = need === 'optional' ? 0 : 1;
});
"""


def install_commands(
    downloaded: Downloaded, allowed: Callable[[str, str], bool]
) -> list[list[str]]:
    """One for each package with such scripts that is `allowed`, by its name and version."""
    project = downloaded.project
    found = {
        manifest.folder: manifest
        for folder in downloaded.folders
        for package in _packages(project / folder / "node_modules")
        if (manifest := _with_scripts(package, project))
        and allowed(manifest.name or package.name, str(manifest.data.get("version")))
    }
    graph = {
        folder: [other for other, m in found.items() if m.name in manifest.strings("dependencies")]
        for folder, manifest in found.items()
    }
    optional = _only_optional(downloaded) if found else set()
    start = ["node", "--eval", _RUNNER, str(downloaded.node.npm_folder)]
    return [
        [*start, folder, "optional" if found[folder].name in optional else "required", *_STAGES]
        for folder in dependencies_first(graph)
    ]


def _packages(modules: Path) -> Iterator[Path]:
    for child in sorted(modules.iterdir()) if modules.is_dir() else ():
        if child.is_symlink() or not child.is_dir():
            continue
        if child.name in (".pnpm", ".bun"):
            for slot in sorted(child.iterdir()):
                yield from _packages(slot / "node_modules")
        elif child.name.startswith("@"):
            yield from _packages(child)
        elif not child.name.startswith("."):
            yield child
            if not (child / "node_modules").is_symlink():
                yield from _packages(child / "node_modules")


def _with_scripts(package: Path, project: Path) -> Manifest | None:
    try:
        data = parse_json_object(decode((package / MANIFEST).read_bytes()), MANIFEST)
    except (OSError, CodegenieError):
        return None
    manifest = Manifest((package / MANIFEST).relative_to(project).as_posix(), data)
    builds = manifest.scripts.keys() & _STAGES or (package / "binding.gyp").is_file()
    return manifest if builds else None


def _only_optional(downloaded: Downloaded) -> set[str]:
    """Names of the packages that may fail to build."""
    lockfile = manager_of(downloaded.snapshot).read_lockfile(downloaded.snapshot)
    if lockfile is None:
        return set()
    packages = lockfile.packages
    direct = (key for edges in lockfile.importers.values() for key in _required(edges))
    needed = reach(direct, lambda key: _required(packages[key].dependencies))
    return {package.name for package in packages.values()} - {packages[key].name for key in needed}


def _required(edges: tuple[Edge, ...]) -> list[str]:
    return [edge.target for edge in edges if edge.target and edge.kind not in ("optional", "peer")]
