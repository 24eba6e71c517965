"""Which committed files look like the output of a build. Only running it can tell for sure."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from codegenie import Snapshot
from codegenie_node.project.bundled import is_bundled
from codegenie_node.project.files import own_files
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import JAVASCRIPT, is_sample, is_test_path, is_tool_config, join

_ALWAYS_OUTPUT = re.compile(r"(?:.*?/)??(?:dist|out)(?=/)")
_OFTEN_OUTPUT = re.compile(r"(?:.*?/)??(?:build|bundles?)(?=/)")
_FOREIGN = re.compile(r"(^|/)(\.yarn|vendors?|third[_-]party|bower_components|coverage)/|\.pnp\.")
_ACTION = re.compile(r"(^|/)action\.ya?ml$")
_ACTION_ENTRY = re.compile(r"""^[ \t]+(?:main|pre|post):[ \t]*["']?([^\s"'#]+)""", re.MULTILINE)
_WORD = re.compile(r"[\w@./-]+")


@dataclass(frozen=True)
class Output:
    folder: str
    """Empty for files beside the root's package.json."""
    scripts: tuple[str, ...]
    """Its JavaScript files."""
    sure: bool
    """Whether it is evidently built here, and so no copy of someone else's work."""

    @property
    def name(self) -> str:
        return self.folder or self.scripts[0]

    def holds(self, path: str) -> bool:
        """Whether a file is one of its scripts, or lies beside them."""
        if self.folder and _folder_of(self.scripts[0]):
            return path.startswith(f"{self.folder}/")
        return path.startswith(self.scripts) or (
            bool(self.folder) and posixpath.dirname(path) == self.folder
        )


def outputs_of(snapshot: Snapshot) -> list[Output]:
    files = [p for p in own_files(snapshot) if p in snapshot and not _FOREIGN.search(p)]
    files = [path for path in files if not is_sample(path)]
    entries, named = set(_action_entries(snapshot, files)), _named(snapshot, files)
    scripts = [path for path in files if path.endswith(JAVASCRIPT)]
    sure: dict[str, bool] = {}
    for path in scripts:
        folder = posixpath.dirname(path)
        if _ALWAYS_OUTPUT.match(path):
            sure[path] = True
        elif is_test_path(path) or is_tool_config(path):
            continue
        elif path in entries or path in named or _OFTEN_OUTPUT.match(path):
            if is_bundled(snapshot.read(path)):
                sure[path] = True
        elif {folder, posixpath.basename(path)} & named and is_bundled(snapshot.read(path)):
            sure[path] = False
    groups: dict[str, list[str]] = defaultdict(list)
    for path in sure:
        groups[_folder_of(path) or posixpath.dirname(path)].append(path)
    return [
        Output(folder, tuple(paths), any(sure[path] for path in paths))
        for folder, paths in groups.items()
    ]


def _folder_of(path: str) -> str:
    """The folder on its way whose name says that it is output, if there is one."""
    found = _ALWAYS_OUTPUT.match(path) or _OFTEN_OUTPUT.match(path)
    return found[0] if found else ""


def _action_entries(snapshot: Snapshot, files: list[str]) -> Iterator[str]:
    for path in filter(_ACTION.search, files):
        for entry in _ACTION_ENTRY.findall(snapshot.text(path)):
            yield join(posixpath.dirname(path), entry)


def _named(snapshot: Snapshot, files: list[str]) -> set[str]:
    """What may be a path in the scripts and the tools' settings, and the last name of each."""
    texts = [(m.folder, " ".join(m.scripts.values())) for m in manifests(snapshot)]
    texts += [(posixpath.dirname(p), snapshot.text(p)) for p in files if is_tool_config(p)]
    words = {(folder, word) for folder, text in texts for word in _WORD.findall(text)}
    names = {word for _, word in words if "/" not in word and word.endswith(JAVASCRIPT)}
    return names | {join(folder, word.lstrip("/")) for folder, word in words}
