"""Running scip-typescript on a sandbox, in the jail."""

import json
import posixpath
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from codegenie.ext import remove
from codegenie_node.impact.uses.scip import Document, read_documents
from codegenie_node.managers.toolchain import StepFailed, how_it_ended
from codegenie_node.project.files import own_files
from codegenie_node.project.manifest import Manifest, manifests
from codegenie_node.project.paths import is_declaration
from codegenie_node.project.tsconfig import TsConfig, load_tsconfig
from codegenie_node.runtime.node import tools_of
from codegenie_node.runtime.sandbox import Access, Sandbox
from codegenie_node.source.syntax import resolve_file

INDEXER = (
    "@sourcegraph/scip-typescript@0.4.0",
    "commander@12.1.0",
    "google-protobuf@3.21.4",
    "progress@2.0.3",
    "typescript@5.9.3",
)
"""The indexer, and all that it depends on."""
MAX_INDEXED_BYTES = 1024 * 1024
TIMEOUT_S = 600
_SCRIPT = Path(__file__).with_name("indexer.cjs")
_HEAP_MB = 4096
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


def index(sandbox: Sandbox, sources: Sequence[str]) -> Iterator[Document]:
    """The documents of those `sources` that could be indexed. Raises StepFailed."""
    tool = sandbox.context.shared(tools_of).package(*INDEXER)
    sandbox.context.progress(f"Indexing the {sandbox.side}")
    folder = Path(tempfile.mkdtemp(dir=sandbox.context.scratch, prefix="index-"))
    try:
        with _run(sandbox, sources, tool, folder).open("rb") as file:
            yield from read_documents(file)
    finally:
        remove(folder)


def _run(sandbox: Sandbox, sources: Sequence[str], tool: Path, folder: Path) -> Path:
    checkout, output = sandbox.checkout, folder / "index.jsonl"
    read = checkout.text_or_none
    paths, packages = own_files(sandbox.snapshot), manifests(sandbox.snapshot)
    configs: list[Path] = []
    try:
        for place, content in indexer_configs(sources, paths, packages, read, checkout.project):
            name = f".codegenie-{folder.name}-{len(configs)}.json"
            configs.append(checkout.clear(posixpath.join(place, name)))
            configs[-1].write_text(json.dumps(content))
        node = ["node", f"--max-old-space-size={_HEAP_MB}", str(shutil.copy(_SCRIPT, folder))]
        # Its shared cache would bind a file once, under the options of the first project.
        flags = ["--no-progress-bar", "--no-global-caches", "--output", str(output)]
        path = sandbox.context.shared(tools_of).path_for_tools(sandbox.downloaded.toolchain)
        done = sandbox.run(
            [*node, str(tool / "node_modules"), "index", *flags, *map(str, configs)],
            "index",
            TIMEOUT_S,
            Access(env={"PATH": path}, readable=[tool], writable=[folder]),
        )
    finally:
        for config in configs:
            remove(config)
    if not done.ok or not output.is_file():
        raise StepFailed("no_index", f"the indexer {how_it_ended(done)}", done.output)
    # It goes on after a crash in one file, whose document is then incomplete.
    if b"unexpected error indexing" in done.stderr:
        raise StepFailed("no_index", "the indexer crashed on a file", done.output)
    return output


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
