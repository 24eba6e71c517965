"""The base or the head, with all that is worked out about it. Nothing is read until asked for."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from tree_sitter import Node

from codegenie import Snapshot
from codegenie_node.project.components import FRAMEWORKS
from codegenie_node.project.formats import key_line, parse_jsonc
from codegenie_node.project.manager_settings import table
from codegenie_node.project.manifest import Manifest, manifests
from codegenie_node.project.paths import COMPONENTS, is_declaration, is_within, join
from codegenie_node.project.tsconfig import TsConfig, load_tsconfig
from codegenie_node.project.tsconfig.choose import config_path
from codegenie_node.project.tsconfig.load import leaves
from codegenie_node.source import components, syntax

K = TypeVar("K")
T = TypeVar("T")

_CONFIG = re.compile(r"(^|/)([^/]*tsconfig[^/]*|jsconfig)\.json$")
_JSX = re.compile(r"""lang=["'][jt]sx""")
_USUAL_OUTPUT = re.compile(
    r"(^|/)(dist|lib|build|out|esm|cjs)(/(esm?\d*|es\d+|[cm]js|commonjs|types|src))*(?=/|$)"
)


def is_installed(path: str) -> bool:
    """Whether the path lies among the dependencies."""
    return "/node_modules/" in f"/{path}" or "/.yarn/" in f"/{path}"


def _remembered(method: Callable[["SourceSide", K], T]) -> Callable[["SourceSide", K], T]:
    return lambda side, path: side.once(method, path)


class SourceSide:
    def __init__(self, snapshot: Snapshot, chosen: Sequence[str] = ()) -> None:
        self.snapshot = snapshot
        self.chosen = [config_path(named) for named in chosen]
        """The tsconfig files that the settings name."""
        self._results: dict[tuple[object, object], Any] = {}

    def __contains__(self, path: object) -> bool:
        return isinstance(path, str) and path in self.snapshot

    def once(self, analyse: Callable[["SourceSide", K], T], path: K) -> T:
        """`analyse(self, path)`, worked out only the first time."""
        if (analyse, path) not in self._results:
            self._results[analyse, path] = analyse(self, path)
        return self._results[analyse, path]  # type: ignore[no-any-return]

    @_remembered
    def text(self, path: str | None) -> str:
        """Empty if there is no such file."""
        return self.snapshot.text(path) if path and path in self else ""

    def json(self, path: str | None) -> dict[str, Any]:
        """Empty if the file is missing or broken."""
        return parse_jsonc(self.text(path)) or {}

    @_remembered
    def tree(self, path: str) -> Node:
        """Of a component, only the scripts."""
        text = self.text(path)
        if path.endswith(COMPONENTS):
            return self.fragment(path, components.only_scripts(path, text))
        return syntax.parse(path, text)

    def fragment(self, path: str, code: str, *, jsx: bool = False) -> Node:
        """Code from a component."""
        jsx = jsx or _JSX.search(self.text(path)) is not None
        return syntax.parse(f"{path}.tsx" if jsx else f"{path}.ts", code)

    @_remembered
    def imports(self, path: str) -> list[syntax.Import]:
        return list(syntax.imports(self.tree(path)))

    def imported_files(self, path: str) -> Iterator[str]:
        """The project's source files that a file's imports lead to."""
        return filter(None, (self.resolve(path, found.specifier) for found in self.imports(path)))

    def names_from_dependencies(self, path: str) -> dict[str, str]:
        """Each name that a file imports from outside the project, with its specifier."""
        found = self.imports(path)
        foreign = (i for i in found if syntax.package_name(i.specifier) in self.dependencies)
        return {name: i.specifier for i in foreign for name in i.bindings}

    def line_with(self, path: str, *keys: str) -> int | None:
        """The line of the last of these nested keys that can be found."""
        return key_line(self.text(path), *keys)

    @cached_property
    def sources(self) -> tuple[str, ...]:
        paths = self.snapshot.paths
        return tuple(p for p in paths if p.endswith(syntax.SOURCE) and not is_installed(p))

    def mentioning(self, word: str, paths: Iterable[str]) -> list[str]:
        readable = [path for path in paths if path in self.snapshot]
        self.snapshot.preload(readable)
        return [path for path in readable if word in self.text(path)]

    def importers(self, path: str, among: Iterable[str]) -> Iterator[str]:
        stem = posixpath.basename(syntax.without_extension(path))
        mentions = self.mentioning("" if stem == "index" else stem, among)
        return (other for other in mentions if path in self.imported_files(other))

    @cached_property
    def manifests(self) -> dict[str, Manifest]:
        """The root's and each workspace's, by path."""
        return {manifest.path: manifest for manifest in manifests(self.snapshot)}

    @cached_property
    def workspaces(self) -> dict[str, Manifest]:
        return {m.name: m for m in self.manifests.values() if m.name}

    @cached_property
    def dependencies(self) -> dict[str, set[str]]:
        """The ranges that any manifest asks of each package from outside the project."""
        found: dict[str, set[str]] = {}
        for manifest in self.manifests.values():
            for name, spec in manifest.dependencies.items():
                if name not in self.workspaces:
                    found.setdefault(name, set()).add(spec)
        return found

    @cached_property
    def configs(self) -> dict[str, TsConfig]:
        named = (p for p in self.snapshot.paths if p.endswith(".json") and _CONFIG.search(p))
        pending = [path for path in named if not is_installed(path) and path in self]
        self.snapshot.preload(pending)
        pending += self.chosen
        found: dict[str, TsConfig] = {}
        while pending:
            if (path := pending.pop()) not in found and path in self:
                found[path] = load_tsconfig(path, self.read_config)
                pending += found[path].references
        return dict(sorted(found.items()))

    def read_config(self, path: str) -> str | None:
        _, installed, inner = path.rpartition("node_modules/")
        name = syntax.package_name(inner) if installed else None
        if name and name in self.workspaces:
            path = join(self.workspaces[name].folder, "." + inner.removeprefix(name))
        return self.text(path) if path in self else None

    @_remembered
    def roots(self, config: str) -> frozenset[str]:
        """The files that a tsconfig includes, before any import is followed."""
        own = (path for path in self.snapshot.paths if not is_installed(path))
        found = self.configs[config]
        read = (
            found.root_components(own, *self.checked_extensions) if self.checked_extensions else ()
        )
        return found.root_files(self.sources).union(read)

    @cached_property
    def checked_extensions(self) -> tuple[str, ...]:
        """Those of the components that the project has a checker for."""
        return tuple(f.extension for f in FRAMEWORKS if f.package in self.dependencies)

    @cached_property
    def outputs(self) -> list[tuple[str, str]]:
        """Each folder that the compiler writes to, with a folder that it may mirror."""
        pairs = []
        for config in self.configs.values():
            folder, options = posixpath.dirname(config.path), config.options
            guesses = [join(folder, "src"), folder or "."]
            guesses += [re.sub(r"/?\*.*", "", spec) or "." for spec in config.include or ()]
            for key in ("outDir", "declarationDir"):
                if options.get(key, ".") != "." and options[key] != folder:
                    sources = [options["rootDir"]] if "rootDir" in options else guesses
                    pairs += [(options[key], source) for source in sources]
        return list(dict.fromkeys(pairs))

    def source_of(self, path: str) -> str | None:
        """The source file at `path`, or the one from which a build would write `path`."""
        guesses = [
            join(source, "." + path.removeprefix(output))
            for output, source in self.outputs
            if is_within(path, output)
        ]
        built = (syntax.resolve_file(guess, self) for guess in guesses)
        found = next(filter(None, built), None) or syntax.resolve_file(path, self)
        if found and not is_declaration(found):
            return found
        for replacement in (r"\1src", r"\1source", r"\1."):
            found = found or syntax.resolve_file(_USUAL_OUTPUT.sub(replacement, path, 1), self)
        return found

    def resolve(self, importer: str, specifier: str) -> str | None:
        """The project's source file that an import leads to, if any."""
        package = syntax.package_name(specifier)
        if specifier.startswith("."):
            target = join(posixpath.dirname(importer), specifier)
            return self.source_of(target) or self._main(target)
        for target in self._aliased(importer, specifier):
            if found := self.source_of(target):
                return found
        if package and package in self.workspaces:
            target = join(self.workspaces[package].folder, "." + specifier.removeprefix(package))
            return self._main(target) or self.source_of(target)
        return None

    def _main(self, folder: str) -> str | None:
        manifest = self.manifests.get(join(folder, "package.json"))
        main = manifest.data.get("main") if manifest else None
        entry = self.source_of(join(folder, main)) if isinstance(main, str) else None
        return entry or (syntax.resolve_file(join(folder, "src/index"), self) if manifest else None)

    def _aliased(self, importer: str, specifier: str) -> Iterator[str]:
        for config in self.configs.values():
            if is_within(importer, posixpath.dirname(config.path)):
                yield from _targets(table(config.options, "paths"), specifier)
        for manifest in self.manifests.values() if specifier.startswith("#") else ():
            if is_within(importer, manifest.folder):
                aliases = {k: list(leaves(v)) for k, v in table(manifest.data, "imports").items()}
                yield from (join(manifest.folder, t) for t in _targets(aliases, specifier))


def _targets(aliases: dict[str, list[str]], specifier: str) -> Iterator[str]:
    for alias, targets in aliases.items():
        before, star, after = alias.partition("*")
        fits = star and specifier.startswith(before) and specifier.endswith(after)
        if fits or alias == specifier:
            middle = specifier.removeprefix(before).removesuffix(after)
            yield from (target.replace("*", middle) for target in targets)
