"""Which of the releases that the upgrades remove may live on in committed files."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from codegenie import Snapshot
from codegenie_node.impact.bundles.outputs import Output
from codegenie_node.impact.moved import production_keys
from codegenie_node.project.bundled import is_bundled
from codegenie_node.project.formats import parse_jsonc
from codegenie_node.project.lockfile import LockedPackage, Lockfile
from codegenie_node.project.paths import JAVASCRIPT, is_sample, is_test_path, is_tool_config
from codegenie_node.project.walk import reach
from codegenie_node.source.graph import ImportGraph

_INSTALLED = re.compile(r"((?:.*?/)??node_modules)/(?:.*/node_modules/)?((?:@[^/]+/)?[^/]+)/[^/]+")
_BANNER_BYTES = 1000


class Leaving:
    """The releases that the base locks and the head does not."""

    def __init__(self, base: Snapshot, old: Lockfile, new: Lockfile, outputs: Sequence[Output]):
        self._base, self._old = base, old
        self._built = {path for output in outputs for path in output.scripts}
        kept = set(map(str, new.packages.values()))
        self._gone = {key: p for key, p in old.packages.items() if str(p) not in kept}

    def within(self, output: Output) -> list[str]:
        """The names of those that `output` may have taken in."""
        contents = [self._base.read(path) for path in output.scripts]
        if not any(map(is_bundled, contents)) and self._loads_packages(contents):
            return []
        maps = [self._base.read(m) for p in output.scripts if (m := f"{p}.map") in self._base]

        def is_named(package: LockedPackage) -> bool:
            folder = f"node_modules/{package.name}/".encode()
            return any(folder in content for content in (*contents, *maps))

        return sorted({p.name for key, p in self._gone.items() if key in self._used or is_named(p)})

    def copies(self) -> Iterator[tuple[str, str]]:
        """Each committed `node_modules` or file that is a copy of one, with that one's name."""
        versions: dict[str, set[str]] = {}
        for package in self._gone.values():
            versions.setdefault(package.name, set()).add(package.version)
        for path in (p for p in self._base.paths if p in self._base and not is_sample(p)):
            name = posixpath.basename(path)
            if installed := _INSTALLED.fullmatch(path):
                if name == "package.json" and installed[2] in versions:
                    version = (parse_jsonc(self._base.text(path)) or {}).get("version")
                    if str(version) in versions[installed[2]]:
                        yield installed[1], installed[2]
            elif path.endswith(JAVASCRIPT) and path not in self._built:
                stem = re.split(r"\.|-\d", name)[0]
                for version in versions.get(stem, ()):
                    banner = self._base.read(path)[:_BANNER_BYTES].decode(errors="replace")
                    if re.search(rf"(?<![\d.]){re.escape(version)}(?!\.?\d)", f"{name} {banner}"):
                        yield path, stem

    def _loads_packages(self, contents: Sequence[bytes]) -> bool:
        """As a compiler's output does, which leaves their code where it is installed."""
        names = "|".join(map(re.escape, self._imported))
        loads = re.compile(
            rf"""\b(?:from|import|require)\s*+\(?\s*+["'](?:{names})["'/]""".encode()
        )
        return not names or any(map(loads.search, contents))

    @cached_property
    def _imported(self) -> set[str]:
        """The direct dependencies that the project's own source imports."""
        declared = {edge.name for edges in self._old.importers.values() for edge in edges}
        return declared & {
            name
            for path, names in ImportGraph(self._base).packages.items()
            if not (path in self._built or is_test_path(path) or is_tool_config(path))
            for name in names
        }

    @cached_property
    def _used(self) -> set[str]:
        """Projects that ship only a bundle often keep all they use in `devDependencies`."""
        packages = self._old.packages
        edges = (edge for edges in self._old.importers.values() for edge in edges)
        starts = {edge.target for edge in edges if edge.target and edge.name in self._imported}
        beneath = reach(starts, lambda key: (edge.target for edge in packages[key].dependencies))
        return beneath | production_keys(self._old)
