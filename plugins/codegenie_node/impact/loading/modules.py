"""How each of the project's source files gets to run: as it is, once built, or in a bundle."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

from codegenie import Snapshot
from codegenie_node.impact.loading.tasks import Load, Loader
from codegenie_node.managers.protocol import manager_of
from codegenie_node.project.manifest import MANIFEST, Manifest, manifests
from codegenie_node.project.paths import COMPONENTS, EXTENSION, is_test_path, is_within, join
from codegenie_node.project.tsconfig.load import load_tsconfig

_ASIDE = re.compile(
    r"(^|/)(\.[^/]+|examples?|demos?|docs?|samples?|bench(marks?)?|templates?|cypress|coverage)/"
    r"|(^|/)(\.[^/]+|[^/]+\.(conf|config|setup|stories|bench)(\.\w+)?\.[cm]?[jt]sx?)$"
)
_ESM = re.compile(r"""^\s*(import(\s*[{*"']|\s+[\w$])|export(\s*[{*]|\s+\w))""", re.MULTILINE)
_BUNDLER = re.compile(
    r"(?<![\w./-])(vite|webpack[\w-]*|rollup|parcel|esbuild|browserify|next|nuxt|astro|tsup|ng"
    r"|react-scripts|react-native|expo|vue-cli-service|wrangler)(\s|$)"
)
_OUTPUT_FOLDERS = ("dist", "build", "lib", "out", "dist/cjs", "dist/esm")
_EXTENSIONS = {".mts": (".mjs",), ".cts": (".cjs",)}


def is_product(path: str) -> bool:
    """Not a test, an example or a tool's settings, each of which has its own way of being run."""
    return not is_test_path(path) and not _ASIDE.search(path)


class Modules:
    def __init__(self, snapshot: Snapshot, read: Callable[[str], str | None]) -> None:
        """`read` gives a file of the built tree."""
        self._snapshot, self._read = snapshot, read
        self._runs: dict[str, Load | None] = {}
        self._types: dict[str, bool] = {}
        self._outputs: dict[str, list[str]] = {}
        self._bundled: dict[str, bool] = {}
        self.sources: dict[str, str] = {}
        """The source of each built file that has been found."""

    def runnable(self, path: str) -> Load | None:
        """The file that Node runs for this source, if there is one."""
        if path not in self._runs:
            candidates = (self._as_it_is(file) for file in (path, *self._built(path)))
            self._runs[path] = found = next(filter(None, candidates), None)
            if found and found.file != path:
                self.sources.setdefault(found.file, path)
        return self._runs[path]

    def is_bundled(self, path: str) -> bool:
        """Whether something else than Node may be what loads its imports."""
        runs = self.runnable(path)
        if runs is None or runs.file != path:
            return runs is None
        manifest = self.manifest_of(path)
        if manifest.folder not in self._bundled:
            self._bundled[manifest.folder] = self._uses_bundler(manifest)
        return self._bundled[manifest.folder] and not path.endswith(".cjs")

    def loaders(self, path: str, written_as: str) -> tuple[Loader, ...]:
        runs = self.runnable(path)
        if runs is None or self.is_bundled(path):
            return ("require" if written_as == "require" else "interop", "import")
        if written_as == "require":
            return ("require",)
        if runs.esm or (written_as == "dynamic" and runs.file == path):
            return ("import",)
        return ("interop", "import") if written_as == "dynamic" else ("interop",)

    def manifest_of(self, path: str) -> Manifest:
        above = (m for m in manifests(self._snapshot) if is_within(path, m.folder))
        return max(above, key=lambda manifest: len(manifest.folder))

    def in_source(self, file: str, line: int) -> tuple[str, int]:
        """For a line of a built file, the one that is most like it in its source."""
        if (source := self.sources.get(file)) is None:
            return file, line
        built = "".join((self._read(file) or "").split("\n")[line - 1 : line]).strip()[:200]
        lines = [text.strip()[:200] for text in self._snapshot.text(source).split("\n")]
        likeness = [SequenceMatcher(None, text, built).ratio() for text in lines]
        return source, likeness.index(max(likeness)) + 1

    def _as_it_is(self, file: str) -> Load | None:
        extension = posixpath.splitext(file)[1]
        if extension not in (".js", ".mjs", ".cjs", "") or (text := self._read(file)) is None:
            return None
        esm = extension == ".mjs" or (extension != ".cjs" and self._is_module(file))
        return Load(file, esm, self._is_started(file)) if esm or not _ESM.search(text) else None

    def _is_started(self, file: str) -> bool:
        manifest = self.manifest_of(file)
        words = manifest.scripts.get("start", "").split()
        named = (join(manifest.folder, word) for word in words)
        return any(file in (path, f"{path}.js") for path in named)

    def _is_module(self, file: str) -> bool:
        folder = posixpath.dirname(file)
        if folder not in self._types:
            text = self._read(posixpath.join(folder, MANIFEST))
            inherited = text is None and bool(folder) and self._is_module(folder)
            self._types[folder] = inherited or _type_of(text) == "module"
        return self._types[folder]

    def _built(self, path: str) -> Iterator[str]:
        home = self.manifest_of(path).folder
        inner = EXTENSION.sub("", posixpath.relpath(path, home or "."))
        first, _, rest = inner.partition("/")
        stems = [inner, rest] if first in ("src", "source", "lib", "app", "server") else [inner]
        for folder in self._output_folders(home):
            for stem in stems:
                for extension in _EXTENSIONS.get(path[-4:], (".js", ".cjs", ".mjs")):
                    if (file := join(folder, stem + extension)) not in self._snapshot:
                        yield file
        if not path.endswith(".js"):
            yield join(home, inner + _EXTENSIONS.get(path[-4:], (".js",))[0])

    def _output_folders(self, home: str) -> list[str]:
        if home not in self._outputs:
            paths = (join(home, f"tsconfig{kind}.json") for kind in (".build", ""))
            configs = (load_tsconfig(p, self._read) for p in paths if p in self._snapshot)
            named = [d for config in configs if isinstance(d := config.options.get("outDir"), str)]
            self._outputs[home] = [*named, *(join(home, name) for name in _OUTPUT_FOLDERS)]
        return self._outputs[home]

    def _uses_bundler(self, manifest: Manifest) -> bool:
        own = (path for path in self._snapshot.paths if is_within(path, manifest.folder))
        return (
            any(_BUNDLER.search(command) for command in manifest.scripts.values())
            or any(
                path.endswith((".jsx", ".tsx", *COMPONENTS)) and is_product(path) for path in own
            )
            or (
                manager_of(self._snapshot).name == "bun"
                and "node" not in manifest.strings("engines")
            )
        )


def _type_of(manifest: str | None) -> object:
    try:
        return json.loads(manifest or "{}").get("type")
    except (ValueError, AttributeError, RecursionError):
        return None
