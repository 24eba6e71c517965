"""Which of a patch's files are tests or their data, which set them up, and which are source."""

import posixpath
import re
from functools import cached_property

from codegenie import Change, GateContext
from codegenie_node.impact.change import Impact, impact_of
from codegenie_node.integrity.patch import Patch, is_test_code
from codegenie_node.integrity.selection import runs
from codegenie_node.integrity.side import SourceSide, is_installed
from codegenie_node.managers.protocol import SETTINGS_FILES
from codegenie_node.project.lockfile import LOCKFILE_NAMES
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.project.paths import COMPONENTS, is_declaration, join
from codegenie_node.source import syntax
from codegenie_node.testrun.machinery import RUNNER_CONFIG

CODE = syntax.SOURCE + COMPONENTS
_TEST_DATA = re.compile(
    r"\.(snap|snapshot|golden)$|\.(fixtures?|mocks?|expected)\.\w+$"
    r"|(^|/)_*(test-?data|fixture|(tap-)?snapshots|goldens?)_*/"
)
_SETUP = re.compile(
    r"(?i)(^|/)((jest|vitest|mocha|tests?)[._-]?setup|setup[._-]?(tests?|jest))[^/]*$"
)
_TOOLING = re.compile(r"(^|/)(\.[^/]*|[^/]*\.(config|conf)\.\w+|[jt]sconfig[^/]*\.json)$|^\.")
_LOADS_FIRST = (
    *("require", "r", "import", "loader", "experimentalloader", "file", "preload"),
    *("setupfiles", "setupfilesafterenv", "globalsetup", "envfile"),
)
_DECLARES_TESTS = re.compile(r"(?m)^[ \t]*(describe|it|test|suite)\b[.\w]*\(")
_INSTALL_FILES = {MANIFEST, *LOCKFILE_NAMES, *SETTINGS_FILES}


class Edits:
    """Ask for it as `context.shared(Edits)`, once a package is known to move."""

    def __init__(self, context: GateContext) -> None:
        impact = context.shared(impact_of)
        assert impact is not None
        self.impact: Impact = impact
        self.patch = Patch(context.base, context.head, context.changes)
        self._changes = [
            change
            for change in self.patch.changes
            if not is_installed(path := path_of(change)) and not path.startswith(context.nested)
            if not path.startswith("../") and not is_declaration(path)
            if posixpath.basename(path) not in _INSTALL_FILES
        ]

    @cached_property
    def setup(self) -> list[Change]:
        """To files that the runner loads before any test."""
        return [c for c in self._changes if self._is_setup(path_of(c)) and not self._is_shipped(c)]

    @cached_property
    def runner_settings(self) -> list[Change]:
        return [change for change in self._changes if RUNNER_CONFIG.search(path_of(change))]

    @cached_property
    def tests(self) -> list[Change]:
        """To tests, and to their helpers, mocks, snapshots and fixtures."""
        rest = (c for c in self._changes if c not in (*self.setup, *self.runner_settings))
        return [change for change in rest if self._is_for_tests(change)]

    @cached_property
    def source(self) -> list[Change]:
        others = {*self.tests, *self.setup, *self.runner_settings}
        code = (c for c in self._changes if c not in others and path_of(c).endswith(CODE))
        written = {path for change in self.patch.code for path in (change.old, change.new)}
        return [
            change
            for change in code
            if path_of(change) in written or path_of(change).endswith(COMPONENTS)
            if not _TOOLING.search(path_of(change)) or "/src/" in f"/{path_of(change)}"
        ]

    def _is_for_tests(self, change: Change) -> bool:
        path = path_of(change)
        if _is_named_for_tests(path):
            is_tsconfig = posixpath.basename(path).startswith("tsconfig")
            return not is_tsconfig and not self._is_shipped(change)
        return bool(change.old) and not _TOOLING.search(path) and self._only_tests_read(path)

    def _is_setup(self, path: str) -> bool:
        return path in self._loaded_first or bool(_SETUP.search(path))

    def _is_shipped(self, change: Change) -> bool:
        """Source may have a test's name, as `src/spec.js` has."""
        if not change.new or change.new not in self.impact.graph.files:
            return False
        users = self.impact.graph.leading_to([change.new])
        return bool(users & self._entry_points) or any(map(self._is_source, users - {change.new}))

    def _is_source(self, path: str) -> bool:
        """Scripts and stories may use the tests' helpers too."""
        aside = re.search(r"(^|/)(scripts?|tools|bench\w*|examples?)/|\.stories\.", path)
        return not (aside or _is_named_for_tests(path) or _TOOLING.search(path)) and (
            not self._is_setup(path)
        )

    def _only_tests_read(self, path: str) -> bool:
        """A fixture in a folder such as `samples/`. Data that the source reads is the source's."""
        if path.endswith(CODE):
            return False
        base, (folder, name) = self.patch.base, posixpath.split(path)
        readers = base.mentioning(name, base.sources)
        if not readers and folder and not any(p.startswith(f"{folder}/") for p in base.sources):
            word = posixpath.basename(folder)
            quoted = re.compile(rf"""["'`/]{re.escape(word)}/?["'`$]""")
            readers = [
                p for p in base.mentioning(word, base.sources) if quoted.search(base.text(p))
            ]
        return bool(readers) and all(map(_is_named_for_tests, readers))

    @cached_property
    def _loaded_first(self) -> set[str]:
        return _loaded_first(self.patch.base) | _loaded_first(self.patch.head)

    @cached_property
    def _entry_points(self) -> set[str | None]:
        """The base's, so that a patch can't call a test its entry point, and what it starts."""
        base, head = self.patch.base, self.patch.head
        named = [
            join(manifest.folder, target)
            for manifest in base.manifests.values()
            if not is_test_code(manifest.path)
            for target in (manifest.data.get("main"), *manifest.strings("bin").values())
            if isinstance(target, str)
        ]
        named += [
            join(manifest.folder, word.rpartition("=")[2])
            for manifest in head.manifests.values()
            for word in manifest.scripts.get("start", "").split()
        ]
        return set(map(head.source_of, named))


def path_of(change: Change) -> str:
    return change.new or change.old or ""


def _is_named_for_tests(path: str) -> bool:
    return is_test_code(path) or bool(_TEST_DATA.search(path))


def _loaded_first(side: SourceSide) -> set[str]:
    named = (
        join(run.manifest.folder, value.replace("<rootDir>", "."))
        for run in side.once(runs, "test")
        for value in run.values(*_LOADS_FIRST)
    )
    return {side.source_of(path) or path for path in named}


def declares_tests(side: SourceSide, path: str) -> bool:
    return path.endswith(syntax.SOURCE) and bool(_DECLARES_TESTS.search(side.text(path)))
