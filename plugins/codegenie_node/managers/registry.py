"""What has been published, asked through the user's own npm and its settings."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from codegenie.ext import cache_key, one_line, plural
from codegenie_node.managers import watchdog
from codegenie_node.managers.lookups import Client, client_folder, write_request
from codegenie_node.managers.toolchain import StepFailed, Tools
from codegenie_node.project.semver import Version, is_version, version_key

T = TypeVar("T")
R = TypeVar("R")
_BRIEF_SILENCE_S = 10
_BRIEF_TOTAL_S = 60
_ONE_QUICK_RETRY = {
    "npm_config_fetch_retries": "1",
    "npm_config_fetch_retry_mintimeout": "50",
    "npm_config_fetch_retry_maxtimeout": "50",
}


class Release(msgspec.Struct, eq=False, gc=False):
    """One published version. A registry makes one object for each."""

    name: str
    version: str
    published: float | None = None
    deprecated: bool = False
    dependencies: dict[str, str] = {}
    optional: dict[str, str] = {}
    peers: dict[str, str] = {}
    node: str | None = None
    """Its `engines.node`."""
    esm_only: bool = False
    tarball: str | None = None
    sha1: str | None = None
    integrity: str | None = None
    install_scripts: dict[str, str] | None = None
    """By stage. None if the registry lists no scripts for it at all."""
    attested: bool = False
    """Whether the registry has a statement of its provenance."""
    repository: str | None = None
    """Its source's owner and name."""
    typed: bool = False
    """Whether it names declarations of its own."""
    typescript: str | None = None
    """The version or range of TypeScript that its declarations were written for."""
    manifest: msgspec.Raw = msgspec.Raw(b"{}")

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def fields(self) -> dict[str, Any]:
        """Those of its package.json that lockfiles record."""
        return {key: value for key, value in json.loads(bytes(self.manifest)).items() if value}

    @property
    def bundled(self) -> list[str]:
        if b'"bundle' not in bytes(self.manifest):  # far quicker than parsing, and mostly so
            return []
        names = self.fields.get("bundleDependencies") or self.fields.get("bundledDependencies")
        return list(self.dependencies) if names is True else list(names or ())

    @property
    def seals(self) -> bool:
        """Whether its archive decides versions, by a bundle or a shrinkwrap."""
        return bool(self.bundled or self.fields.get("hasShrinkwrap"))

    @property
    def required(self) -> dict[str, str]:
        """`dependencies`, without the optional ones that the registry repeats there."""
        return {name: spec for name, spec in self.dependencies.items() if name not in self.optional}

    @property
    def needs(self) -> dict[str, str]:
        """What is installed for it, by name."""
        return self.dependencies | self.optional


Contents = frozenset[tuple[str, str]]
"""The name and the version of each package that an archive brings along."""


class _Postponed(Exception):
    """Its arguments are the names to look up first."""


class Registry:
    _postponing = False
    _connection: ExitStack | None = None
    _client: Client | None = None

    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._known: dict[str, dict[str, Release]] = {}
        self._contents: dict[Release, Contents | None] = {}

    def together(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`work` for each item, with one lookup for what they all lack at a time.

        It starts again for an item after each lookup, so it must have no side effects.
        """
        done: dict[int, R] = {}
        while len(done) < len(items):
            lacking: set[str] = set()
            for number in sorted(set(range(len(items))) - done.keys()):
                self._postponing = True
                try:
                    done[number] = work(items[number])
                except _Postponed as postponed:
                    lacking.update(postponed.args)
                finally:
                    self._postponing = False
            self.fetch(lacking)
        return [done[number] for number in range(len(items))]

    def releases(self, name: str) -> list[Release]:
        """The oldest version first. Empty if the registry has no such package."""
        self.fetch([name])
        return list(self._known[name].values())

    def release(self, name: str, version: str) -> Release | None:
        self.fetch([name])
        return self._known[name].get(version)

    def has_own(self, scope: str) -> bool:
        """Whether the user's settings name a registry for this scope."""
        return f"{scope}:registry" in self._tools.registries

    def fetch(self, names: Iterable[str]) -> None:
        """Ask for many at once: their requests are sent side by side."""
        if not (wanted := self._unknown(names)):
            return
        if self._postponing:
            raise _Postponed(*wanted)
        with self._answers(wanted, _described(wanted)) as folder:
            for number, name in enumerate(wanted):
                self._keep(name, folder / f"{number}.json")

    def _unknown(self, names: Iterable[str]) -> list[str]:
        """Those that no run of this command has looked up."""
        for name in (new := set(names) - self._known.keys()):
            if (kept := self._kept / cache_key(name)).exists():
                self._known[name] = _releases_in(kept)
        return sorted(new - self._known.keys())

    def _keep(self, name: str, answer: Path) -> None:
        self._known[name] = _releases_in(answer.rename(self._kept / cache_key(name)))

    @cached_property
    def _kept(self) -> Path:
        tools = self._tools
        folder = (tools.command_scratch or tools.scratch) / f"known-{cache_key(tools.connection)}"
        folder.mkdir(exist_ok=True)
        return folder

    def contents(self, release: Release) -> Contents | None:
        """What it bundles or shrinkwraps, which only its archive shows. None if that is gone."""
        if not release.seals:
            return frozenset()
        if release not in self._contents:
            fields = ("name", "version", "tarball", "integrity")
            archive = {field: getattr(release, field) for field in fields}
            with self._answers([archive], f"what {one_line(str(release))} brings along") as folder:
                found = json.loads((folder / "0.json").read_bytes())
            self._contents[release] = None if found is None else frozenset(map(tuple, found))
        return self._contents[release]

    @contextmanager
    def connected(self) -> Iterator[ExitStack]:
        """All lookups of the block share one client, which starts with the first."""
        if self._connection is not None:
            yield self._connection
            return
        with ExitStack() as self._connection:
            try:
                yield self._connection
            finally:
                self._connection = self._client = None

    @contextmanager
    def _answers(self, items: Sequence[object], what: str) -> Iterator[Path]:
        self._tools.progress(f"Looking up {what}")
        with self.connected() as stack:
            if self._client is None or self._client.is_spent:
                self._client = Client(self._tools, stack)
            yield self._client.ask(items, what)

    def fetch_briefly(self, names: Iterable[str]) -> dict[str, str]:
        """Like `fetch`, but it soon gives up. Returns why, for each name that got no answer."""
        if not (wanted := self._unknown(names)):
            return {}
        env = watchdog.environment(self._tools.connection, _BRIEF_SILENCE_S) | _ONE_QUICK_RETRY
        missing = {}
        self._tools.progress(f"Looking up {_described(wanted)}")
        with client_folder(self._tools) as (argv, folder):
            write_request(folder, wanted)
            with suppress(StepFailed):  # the answers that came before count
                self._tools.online([*argv, "go-on"], folder, env=env, timeout_s=_BRIEF_TOTAL_S)
            for number, name in enumerate(wanted):
                answer, error = folder / f"{number}.json", folder / f"{number}.error"
                if answer.exists():
                    self._keep(name, answer)
                else:
                    code = f" ({one_line(error.read_text(), 40)})" if error.exists() else ""
                    missing[name] = f"the registry gave no answer{code}"
        return missing


def _described(names: Sequence[str]) -> str:
    return one_line(names[0]) if len(names) == 1 else plural(len(names), "package")


def _releases_in(answer: Path) -> dict[str, Release]:
    listed = msgspec.json.decode(answer.read_bytes(), type=list[Release])
    releases = sorted((r for r in listed if is_version(r.version)), key=_order)
    return {release.version: release for release in releases}


def _order(release: Release) -> Version:
    return version_key(release.version)
