"""The project's own code that the service runs, as far as its text shows."""

import posixpath
import re
from collections.abc import Iterator

from codegenie import Snapshot
from codegenie_distroless.launch import Launch
from codegenie_distroless.package import package_at
from codegenie_distroless.stages import Dockerfile, resolve

_EXTENSIONS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx", ".jsx")
IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']""")
_NOT_SERVED = re.compile(
    r"(^|/)(\.[^/]*|node_modules|tests?|__tests__|e2e|cypress|bin|scripts|tools|examples|docs)/"
    r"|\.(test|spec|e2e-spec|d)\.\w+$|(?<!next)\.config\.\w+$|(^|/)(gulpfile|Gruntfile|build)\.\w+$"
)
_MAX_SOURCE_BYTES = 2 * 1024 * 1024


def service_sources(dockerfile: Dockerfile, launch: Launch) -> dict[str, str]:
    """Each file's text, by path: all but tests and tools, and whatever the service imports."""
    snapshot = dockerfile.snapshot
    package = package_at(dockerfile, launch.workdir)
    folder = f"{package.manifest.folder}/".lstrip("/") if package else ""
    ahead = [
        path
        for path in snapshot.paths
        if path.startswith(folder)
        and path.endswith(_EXTENSIONS)
        and not _NOT_SERVED.search(path.removeprefix(folder))
        and path in snapshot
    ]
    for argument in launch.arguments:
        ahead += filter(None, map(dockerfile.source_of, _spellings(launch.workdir, argument)))
    found: dict[str, str] = {}
    while ahead := [p for p in ahead if p not in found and snapshot.size(p) <= _MAX_SOURCE_BYTES]:
        snapshot.preload(ahead)
        found |= {path: snapshot.text(path) for path in ahead}
        ahead = [target for path in ahead for target in _imported(snapshot, path, found[path])]
    return found


def _imported(snapshot: Snapshot, path: str, text: str) -> Iterator[str]:
    for name in IMPORT.findall(text):
        if name.startswith(".") and not name.endswith(".json"):
            spellings = _spellings(posixpath.dirname(f"/{path}"), name)
            yield from (spelling[1:] for spelling in spellings if spelling[1:] in snapshot)


def _spellings(folder: str, name: str) -> list[str]:
    path = resolve(folder, name)
    stems = (path.removesuffix(".js"), f"{path}/index")
    return [path, *(stem + extension for stem in stems for extension in _EXTENSIONS)]
