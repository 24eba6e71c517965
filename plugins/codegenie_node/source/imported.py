"""Which packages a project's own code names. It is a hint for a scan, so it must be quick."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from codegenie import CodegenieError, Snapshot
from codegenie.ext import decode
from codegenie_node.project.files import own_files
from codegenie_node.project.paths import (
    COMPONENTS,
    JAVASCRIPT,
    TYPESCRIPT,
    is_declaration,
    is_sample,
    is_test_path,
)
from codegenie_node.source.components import only_scripts

MAX_FILES = 5000
MAX_BYTES = 32 * 1024 * 1024
MAX_FILE_BYTES = 512 * 1024
MAX_PARSES = 20
"""For one package: a file is parsed only to tell an import from a comment that looks like one."""
_NOT_WRITTEN = re.compile(r"(^|/)(\.yarn|vendor|third[_-]party)/|\.min\.js$|(^|/)\.pnp\.")
_COMMAND = re.compile(r"(^|/)bin/[^/.]+$")
_OTHER_CODE = (".coffee", ".mdx", ".gjs", ".gts", ".marko", ".riot", ".res", ".civet")
_NAME = r"((?:@[\w.~-]{1,100}+/)?+[\w~-][\w.~-]{0,213}+)"
# Each starts with a fixed character, which lets the search skip ahead.
_QUOTED = [re.compile(rf"{quote}{_NAME}[/{quote}]", re.ASCII) for quote in "'\"`"]
_BEFORE = re.compile(r"(?:\bfrom|\bimport|\brequire|\*/)\s*+\(?\s*+\Z")
_COMPUTED = [
    re.compile(
        rf"""{word}\(\s*+(?!["'`][./]|'[^'\n]*+'\s*[,)]|"[^"\n]*+"\s*[,)]|`[^`$]*+`\s*[,)]"""
        r"|path\.|__dirname|/\*|\))"
    )
    for word in ("require", "import")
]


class NamedPackages:
    def __init__(self, snapshot: Snapshot, skipped: Sequence[str]) -> None:
        """`skipped` are folders, each ending in a slash, that hold nothing of the project's."""
        self._snapshot = snapshot
        self._likely: defaultdict[str, list[str]] = defaultdict(list)
        self._parsed: dict[str, frozenset[str] | None] = {}
        self.mentioned: set[str] = set()
        """Those in any string, as a framework's driver or plugin often is."""
        self.computed = False
        """Whether some import works out a package's name as it runs."""
        paths = [p for p in own_files(snapshot) if not p.startswith(tuple(skipped))]
        paths = [path for path in paths if not _NOT_WRITTEN.search(path)]
        sources = sorted(filter(_is_source, paths), key=_main_code_first)
        chosen = list(self._within_limits(sources))
        self.complete = 0 < len(chosen) == len(sources)
        """Whether all its code was read, so that what was not seen is not there."""
        self.complete &= not any(path.endswith(_OTHER_CODE) for path in paths)
        snapshot.preload(chosen)
        for path in chosen:
            try:
                self._read(path, decode(snapshot.read(path)))
            except CodegenieError:
                self.complete = False

    def likely_importers(self, name: str) -> Sequence[str]:
        return self._likely.get(name, ())

    def is_imported(self, name: str, paths: Sequence[str]) -> bool | None:
        """Whether one of these files loads the package."""
        unsure = len(paths) > MAX_PARSES
        for path in paths[:MAX_PARSES]:
            if path not in self._parsed:
                self._parsed[path] = _loaded(path, self._snapshot.text(path))
            loaded = self._parsed[path]
            if loaded and name in loaded:
                return True
            unsure |= loaded is None or "" in loaded
        return None if unsure else False

    def _within_limits(self, sources: Sequence[str]) -> Iterator[str]:
        room = MAX_BYTES
        for path in sources[:MAX_FILES]:
            with suppress(CodegenieError, FileNotFoundError):  # a link that leads nowhere
                if (size := self._snapshot.size(path)) <= min(room, MAX_FILE_BYTES):
                    room -= size
                    yield path

    def _read(self, path: str, text: str) -> None:
        likely = set()
        for match in (match for pattern in _QUOTED for match in pattern.finditer(text)):
            self.mentioned.add(match[1])
            if _BEFORE.search(text, max(0, match.start() - 40), match.start()):
                likely.add(match[1])
        for name in likely:
            self._likely[name].append(path)
        self.computed = self.computed or any(pattern.search(text) for pattern in _COMPUTED)


def _is_source(path: str) -> bool:
    by_ending = path.endswith(TYPESCRIPT + JAVASCRIPT + COMPONENTS) and not is_declaration(path)
    return by_ending or _COMMAND.search(path) is not None


def _main_code_first(path: str) -> tuple[bool, int]:
    return is_test_path(path) or is_sample(path), path.count("/")


def _loaded(path: str, text: str) -> frozenset[str]:
    """With "" among them if the grammar did not understand the whole file."""
    from codegenie_node.source import syntax

    if path.endswith(COMPONENTS):
        path, text = "component.ts", only_scripts(path, text)
    root = syntax.parse(path, text)
    names = {
        syntax.package_name(found.specifier)
        for found in syntax.imports(root)
        if all(child.type != "type" for child in found.node.children)
    }
    return frozenset(filter(None, names)) | ({""} if root.has_error else frozenset())
