"""Following `extends`, and folding the files into one configuration."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from codegenie_node.project.formats import parse_jsonc
from codegenie_node.project.paths import join
from codegenie_node.project.tsconfig.config import VUE_OPTION, TsConfig

Read = Callable[[str], str | None]

MAX_CHAIN = 200
_CONFIG_DIR = "${configDir}"
_LISTS = ("files", "include", "exclude")
_PATH_OPTIONS = ("baseUrl", "declarationDir", "outDir", "outFile", "rootDir", "tsBuildInfoFile")
_PATH_LIST_OPTIONS = ("rootDirs", "typeRoots")
_JSCONFIG = {"allowJs": True, "maxNodeModuleJsDepth": 2, "skipLibCheck": True, "noEmit": True}


def load_tsconfig(path: str, read: Read) -> TsConfig:
    """`read` gives a file's text, or None. A fault in a file shows as `broken`."""
    path = posixpath.normpath(path)
    loader = _ChainLoader(read, posixpath.dirname(path))
    if posixpath.basename(path) == "jsconfig.json":
        loader.options |= _JSCONFIG
    own = loader.fold(path, ())
    options = {key: value for key, value in loader.options.items() if value is not None}
    if isinstance(options.get("paths"), dict):
        origin = options.get("baseUrl", loader.paths_folder)
        options["paths"] = {
            alias: [loader.resolve(origin, target) for target in _strings(targets)]
            for alias, targets in options["paths"].items()
        }
    references = own.get("references")
    targets = [
        loader.resolve(loader.folder, reference["path"])
        for reference in (references if isinstance(references, list) else ())
        if isinstance(reference, dict) and isinstance(reference.get("path"), str)
    ]
    return TsConfig(
        path=path,
        options=options,
        files=loader.lists.get("files"),
        include=loader.lists.get("include"),
        exclude=loader.lists.get("exclude"),
        references=tuple(t if t.endswith(".json") else join(t, "tsconfig.json") for t in targets),
        chain=tuple(dict.fromkeys(loader.chain)),
        unresolved=tuple(dict.fromkeys(loader.unresolved)),
        broken=loader.broken,
    )


@dataclass
class _ChainLoader:
    read: Read
    folder: str
    options: dict[str, Any] = field(default_factory=dict)
    lists: dict[str, tuple[str, ...]] = field(default_factory=dict)
    paths_folder: str = ""
    chain: list[str] = field(default_factory=list)
    unresolved: list[str] = field(default_factory=list)
    broken: bool = False

    def fold(self, path: str, extenders: tuple[str, ...]) -> dict[str, Any]:
        """Lay the file's bases, then the file, over what is there. Returns the file's own data."""
        text = None if path in extenders or len(self.chain) >= MAX_CHAIN else self.read(path)
        if text is not None:
            self.chain.append(path)
        data = None if text is None else parse_jsonc(text)
        if data is None:
            self.broken = True
            return {}
        folder, bases = posixpath.dirname(path), data.get("extends")
        for name in [bases] if isinstance(bases, str) else _strings(bases):
            candidates = self._candidates(name.replace("\\", "/"), folder)
            if base := next((c for c in candidates if self.read(c) is not None), None):
                self.fold(base, (*extenders, path))
            else:
                self.unresolved.append(name)
        for key in _LISTS:
            if isinstance(data.get(key), list):
                self.lists[key] = tuple(self.resolve(folder, s) for s in _strings(data[key]))
        if isinstance(options := data.get("compilerOptions"), dict):
            self.options |= {key: self._option(folder, key, v) for key, v in options.items()}
            if "paths" in options:
                self.paths_folder = folder
        if isinstance(options := data.get(VUE_OPTION.rstrip(".")), dict):
            self.options |= {VUE_OPTION + key: value for key, value in options.items()}
        return data

    def resolve(self, folder: str, path: str) -> str:
        path = path.replace("\\", "/")
        if path.startswith(_CONFIG_DIR):
            return join(self.folder, path.removeprefix(_CONFIG_DIR).lstrip("/"))
        return join(folder, path)

    def _option(self, folder: str, key: str, value: object) -> object:
        if key in _PATH_OPTIONS:
            return self.resolve(folder, value) if isinstance(value, str) else None
        if key in _PATH_LIST_OPTIONS and value is not None:
            return [self.resolve(folder, item) for item in _strings(value)]
        return value

    def _candidates(self, name: str, folder: str) -> Iterator[str]:
        if "\0" in name or name.startswith("/"):
            return
        if name in (".", "..") or name.startswith(("./", "../")):
            target = join(folder, name)
            yield from (target, f"{target}.json")
            if name in (".", ".."):
                yield join(target, "tsconfig.json")
            return
        parts = name.split("/")
        length = 2 if name.startswith("@") else 1
        package, inner = "/".join(parts[:length]), "/".join(parts[length:])
        while True:
            yield from self._in_package(join(folder, f"node_modules/{package}"), inner)
            if not folder or folder.endswith(".."):
                return
            folder = posixpath.dirname(folder)

    def _in_package(self, root: str, inner: str) -> Iterator[str]:
        manifest = parse_jsonc(self.read(f"{root}/package.json") or "") or {}
        for target in _exported(manifest.get("exports"), f"./{inner}" if inner else "."):
            yield join(root, target)
        if not inner and isinstance(manifest.get("tsconfig"), str):
            yield join(root, manifest["tsconfig"])
        target = join(root, inner)
        if inner:
            yield target if target.endswith(".json") else f"{target}.json"
        yield f"{target}/tsconfig.json"


def _exported(exports: object, subpath: str) -> Iterator[str]:
    """The JSON files that a package's `exports` gives for `subpath`."""
    if not isinstance(exports, dict) or not any(key.startswith(".") for key in exports):
        exports = {".": exports}
    for key, value in sorted(exports.items(), key=lambda item: ("*" in item[0], -len(item[0]))):
        before, star, after = key.partition("*")
        if key == subpath or (star and subpath.startswith(before) and subpath.endswith(after)):
            middle = subpath.removeprefix(before).removesuffix(after)
            targets = (target.replace("*", middle) for target in leaves(value))
            yield from (target for target in targets if target.endswith(".json"))


def leaves(value: object) -> Iterator[str]:
    """Every string in a JSON or YAML value, apart from keys."""
    pending, seen = [value], set()
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        # YAML's aliases can share one list any number of times.
        elif isinstance(item, dict | list) and id(item) not in seen:
            seen.add(id(item))
            pending += reversed(item.values() if isinstance(item, dict) else item)


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
