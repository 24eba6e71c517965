"""One tsconfig, with all that it extends folded in."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from codegenie_node.project.paths import EXTENSION, JAVASCRIPT, TYPESCRIPT
from codegenie_node.project.tsconfig.globs import exclude_pattern, include_pattern

# Of two files that differ only in their extension, wildcards take one.
_HIDDEN_BY = {
    ".tsx": (".ts",),
    ".d.ts": (".ts", ".tsx"),
    ".js": (".ts", ".tsx"),
    ".jsx": (".ts", ".tsx", ".js"),
    ".d.cts": (".cts",),
    ".cjs": (".cts", ".d.cts"),
    ".d.mts": (".mts",),
    ".mjs": (".mts", ".d.mts"),
}
VUE_OPTION = "vueCompilerOptions."
"""Starts the names of vue-tsc's own options, among the compiler's."""


@dataclass(frozen=True, kw_only=True)
class TsConfig:
    """Every path, those in `options` too, starts at the project's folder, which is `.`."""

    path: str
    options: Mapping[str, Any]
    files: tuple[str, ...] | None = None
    include: tuple[str, ...] | None = None
    exclude: tuple[str, ...] | None = None
    references: tuple[str, ...] = ()
    chain: tuple[str, ...] = ()
    """The files that were read, this one first."""
    unresolved: tuple[str, ...] = ()
    """What `extends` names but was not found, as it was written."""
    broken: bool = False
    """A file of the chain is missing its content, is not JSON, or extends itself."""

    @property
    def allows_js(self) -> bool:
        return self.options.get("allowJs", self.options.get("checkJs")) is True

    def root_files(self, paths: Iterable[str]) -> frozenset[str]:
        """Those of `paths` that the compiler starts from. It adds whatever they import."""
        found = self._matching(paths, TYPESCRIPT + JAVASCRIPT if self.allows_js else TYPESCRIPT)
        listed = self.files or ()
        return frozenset(path for path in found if path in listed or not _is_hidden(path, found))

    def root_components(self, paths: Iterable[str], *extensions: str) -> frozenset[str]:
        """Those that a framework's checker starts from as well."""
        return frozenset(self._matching(paths, extensions))

    def _matching(self, paths: Iterable[str], extensions: tuple[str, ...]) -> set[str]:
        include, exclude = self.include, self.exclude
        if include is None:
            everything = posixpath.join(posixpath.dirname(self.path), "**/*")
            include = (everything,) if self.files is None else ()
        if exclude is None:
            folders = (self.options.get(key) for key in ("outDir", "declarationDir"))
            exclude = tuple(folder for folder in folders if isinstance(folder, str))
        included, excluded = include_pattern(include).match, exclude_pattern(exclude).match
        sources = {path for path in paths if path.endswith(extensions)}
        listed = sources.intersection(self.files or ())
        return listed | {p for p in sources if included(f"/{p}") and not excluded(f"/{p}")}


def _is_hidden(path: str, found: set[str]) -> bool:
    extension = EXTENSION.search(path)
    rivals = _HIDDEN_BY.get(extension[0], ()) if extension else ()
    return extension is not None and any(path[: extension.start()] + e in found for e in rivals)
