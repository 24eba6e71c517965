"""tsconfig files for the indexer, which between them list every source once.

The project's own would leave out tests and JavaScript, and one option that the indexer's compiler
does not know would lose a whole project. So only what decides where imports lead is carried over.
"""

import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from codegenie_node.project.manifest import Manifest
from codegenie_node.project.paths import is_declaration
from codegenie_node.project.tsconfig import TsConfig, load_tsconfig
from codegenie_node.source.syntax import resolve_file

_MAIN_CONFIGS = ("tsconfig.json", "jsconfig.json")
_CARRIED_LISTS = ("types", "customConditions", "moduleSuffixes")
_OPTIONS = {
    "allowJs": True,
    "maxNodeModuleJsDepth": 2,
    "esModuleInterop": True,
    "experimentalDecorators": True,
    "jsx": "preserve",
    "noEmit": True,
    "target": "esnext",
}


def indexer_configs(
    sources: Sequence[str],
    paths: Sequence[str],
    manifests: Sequence[Manifest],
    read: Callable[[str], str | None],
    project: Path,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each file's folder, from which `types` are looked up, and its content."""
    configs = [load_tsconfig(p, read) for p in paths if posixpath.basename(p) in _MAIN_CONFIGS]
    configs += [load_tsconfig(path, read) for config in configs for path in config.references]
    configs = [config for config in configs if config.path in paths]
    configs.sort(key=lambda config: -config.path.count("/"))
    left, groups = set(sources), dict[str, set[str]]()
    for config in configs:
        groups.setdefault(config.path, set()).update(config.root_files(left))
        left -= groups[config.path]
    for config in configs:
        folder = posixpath.join(posixpath.dirname(config.path), "")
        groups[config.path] |= {path for path in left if path.startswith(folder)}
        left -= groups[config.path]
    groups[""] = left
    by_path = {config.path: config for config in configs} | {"": TsConfig(path="", options={})}
    workspaces = _workspace_sources(manifests, set(sources))
    declarations = [path for path in sources if is_declaration(path)]
    for path, files in groups.items():
        if files:
            files |= by_path[path].root_files(declarations)
            content = {
                "compilerOptions": _options(by_path[path].options, workspaces, project),
                "files": [str(project / file) for file in sorted(files)],
            }
            yield posixpath.dirname(path), content


def _workspace_sources(manifests: Sequence[Manifest], sources: set[str]) -> dict[str, list[str]]:
    """A workspace's manifest points at its build, which has not been run."""
    entries = {m.name: resolve_file(f"{m.folder}/src/index", sources) for m in manifests[1:]}
    return {name: [entry] for name, entry in entries.items() if name and entry}


def _options(
    own: Mapping[str, Any], workspaces: dict[str, list[str]], project: Path
) -> dict[str, Any]:
    def placed(paths: Sequence[str]) -> list[str]:
        return [posixpath.normpath(project / path) for path in paths]

    options: dict[str, Any] = _OPTIONS | _resolution(own)
    for name in _CARRIED_LISTS:
        if isinstance(own.get(name), list):
            options[name] = [item for item in own[name] if isinstance(item, str)]
    options |= {name: placed(own[name]) for name in ("rootDirs", "typeRoots") if name in own}
    if "baseUrl" in own:
        options["baseUrl"] = placed([own["baseUrl"]])[0]
    if isinstance(own.get("jsxImportSource"), str):
        options["jsxImportSource"] = own["jsxImportSource"]
    aliases = workspaces | (own["paths"] if isinstance(own.get("paths"), dict) else {})
    options["paths"] = {alias: placed(targets) for alias, targets in aliases.items()}
    return options


def _resolution(own: Mapping[str, Any]) -> dict[str, str]:
    chosen = str(own.get("moduleResolution") or own.get("module")).lower()
    if chosen in ("node", "node10", "commonjs"):
        return {"module": "commonjs", "moduleResolution": "node10"}
    if chosen.startswith("node"):
        return {"module": "nodenext", "moduleResolution": "nodenext"}
    return {"module": "preserve", "moduleResolution": "bundler"}
