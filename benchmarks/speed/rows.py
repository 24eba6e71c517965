"""The rows of the table. Each gives one run's cost for codegenie and for its peer."""

import compileall
import json
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from audit import audit_registry
from generate import GIT, pad_advisories
from measure import Cost, measure, measure_codegenie

from codegenie.files import remove

INSTALL = ["npm", "ci", "--no-audit", "--prefer-offline"]
TSC = ["./node_modules/.bin/tsc", "--noEmit"]
REST = (["npm", "run", "build"], ["npm", "test"])
SETTINGS = ("typecheck.timeout_s=900", "jail.memory_mb=16384", "node.version=*")
"""The other side runs on this machine's Node, so ours does too."""
MENDED_PEER = (2, 2, 3)


@dataclass
class Bench:
    origin: Path
    leaf: str
    scratch: Path
    env: Mapping[str, str]
    """For all but the install, on both sides."""
    advisories: Path | None
    records: int

    def warm_up(self) -> None:
        """Fill npm's download cache, and give codegenie its bytecode, as an install does."""
        for folder in ("src", "plugins"):
            compileall.compile_dir(Path(__file__).parents[2] / folder, quiet=1)
        with self._clone() as folder:
            measure([*INSTALL, "--ignore-scripts"], folder, {})

    def run(self, rows: Sequence[str]) -> Iterator[tuple[str, Cost, Cost]]:
        """One run of each row. The first starts with no cache of ours; npm's own is warm."""
        with self._clone() as ours, self._clone() as theirs:
            cache = ours.parent / "cache"
            self._edit(theirs, "export const edited = 1;")
            install = measure(INSTALL, theirs, {})
            # A base with old type errors makes tsc exit with 2.
            tsc = measure(TSC, theirs, self.env, exits=(0, 2))
            by_hand = sum((measure(step, theirs, self.env) for step in REST), install + tsc)
            committed = "export const committed = 4;"
            plan = {
                "first": ("verify", "export const first = 1;", 0, by_hand),
                "later": ("verify", "export const later = 2;", 0, by_hand),
                "error": ("verify", "export const bad = [1].invented();", 1, install + tsc),
                "leaf": ("typecheck", "export const leaf = 3;", 0, tsc),
                "moved": ("verify", f"{committed}\nexport const moved = 5;", 0, by_hand),
            }
            for row, (command, line, code, peer) in plan.items():
                if row == "first" or row in rows:
                    if row == "moved":
                        self._edit(ours, committed)
                        subprocess.run([*GIT, "commit", "-qam", "Edit"], cwd=ours, check=True)
                    self._edit(ours, line)
                    yield row, self._codegenie(ours, cache, [command, *self._flags], [code]), peer

    def upgrade(self, releases: Sequence[str]) -> tuple[Cost, Cost]:
        """A patch to the first release caches the base. One to the second is measured."""
        without = {"WITHOUT_SIGNALS": "supply_chain upgrade"}
        sides = ((["--set=upgrade.enabled=false"], without), ([], {}))
        with self._clone() as folder:
            for release in releases:
                subprocess.run(["git", "checkout", "--quiet", "."], cwd=folder, check=True)
                measure(
                    ["npm", "install", *INSTALL[2:], "--package-lock-only", release], folder, {}
                )
                measure([*INSTALL, "--ignore-scripts"], folder, {})  # for npm's download cache
                remove(folder / "node_modules")
                peer, ours = (
                    measure_codegenie(
                        ["verify", *self._flags, *flags],
                        folder,
                        {"CODEGENIE_CACHE_DIR": str(folder.parent / f"cache-{n}"), **env},
                    )
                    for n, (flags, env) in enumerate(sides)
                )
        return ours, peer

    def fix(self) -> tuple[Cost, Cost]:
        with self._clone() as ours, self._clone() as theirs, audit_registry(self._data) as url:
            audit = ["npm", "audit", "fix", "--audit", "--package-lock-only", f"--registry={url}"]
            peer = measure(audit, theirs, {}, exits=(0, 1))
            if not subprocess.check_output(["git", "diff", "--name-only"], cwd=theirs):
                raise SystemExit("`npm audit fix` changed nothing, so there is nothing to compare.")
            for step in (INSTALL, TSC, *REST):
                peer += measure(step, theirs, self.env, exits=(0, 2) if step is TSC else (0,))
            cache, data = ours.parent / "cache", f"--advisories={self._data}"
            self._codegenie(ours, cache, ["scan", data], [0, 1])  # builds the index
            return self._codegenie(ours, cache, ["fix", data, *self._flags], [0, 1]), peer

    def scan(self) -> Iterator[tuple[str, Cost, Cost]]:
        """With an empty cache, which builds the index, and then again."""
        args, cache = ["scan", f"--advisories={self._padded}"], self.scratch / uuid4().hex
        argv = ["osv-scanner", "scan", "source", "--offline", "-L", "package-lock.json"]
        database = {"OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": str(self.scratch / "osv")}
        peer = measure(argv, self._peers_project, database, exits=(0, 1))
        for row in ("index", "scan"):
            yield row, self._codegenie(self.origin, cache, args, [0, 1]), peer
        remove(cache)

    @cached_property
    def _peers_project(self) -> Path:
        """Early releases copy every record for each package, a fault that would be all we timed."""
        if not shutil.which("osv-scanner"):
            raise SystemExit("The rows `scan` and `index` need osv-scanner on PATH.")
        said = subprocess.check_output(["osv-scanner", "--version"], text=True)
        version = tuple(map(int, re.findall(r"\d+", said)[:3]))
        print(said.partition("\n")[0])
        if version >= MENDED_PEER:
            return self.origin
        print("It gets a lockfile of one package, so its time is that of reading the archive.")
        lockfile = {"lockfileVersion": 3, "packages": {"node_modules/ms": {"version": "2.1.3"}}}
        folder = self.scratch / "one-package"
        folder.mkdir()
        (folder / "package-lock.json").write_text(json.dumps(lockfile))
        return folder

    @property
    def _data(self) -> Path:
        if self.advisories is None:
            raise SystemExit("The rows `scan`, `index` and `fix` need --advisories.")
        return self.advisories

    @cached_property
    def _padded(self) -> Path:
        path = self.scratch / "osv/osv-scanner/npm/all.zip"
        pad_advisories(self._data, path, self.records)
        return path

    @property
    def _flags(self) -> list[str]:
        variables = [
            f"{step}.env.{k}={v}"
            for step in ("typecheck", "build", "tests")
            for k, v in self.env.items()
        ]
        return [f"--set={setting}" for setting in (*SETTINGS, *variables)]

    def _codegenie(self, folder: Path, cache: Path, args: list[str], exits: list[int]) -> Cost:
        return measure_codegenie(args, folder, {"CODEGENIE_CACHE_DIR": str(cache)}, exits)

    def _edit(self, folder: Path, line: str) -> None:
        (folder / self.leaf).write_text(f"{(self.origin / self.leaf).read_text()}\n{line}\n")

    @contextmanager
    def _clone(self) -> Iterator[Path]:
        folder = self.scratch / uuid4().hex / "project"
        subprocess.run(["git", "clone", "--quiet", self.origin, folder], check=True)
        try:
            yield folder
        finally:
            remove(folder.parent)
