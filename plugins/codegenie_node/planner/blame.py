"""From what a failure says to the upgrades at fault.

Each finding gives leads, the most telling first: the packages that it names, the frames of its
stack, what its line of the project uses, and what that file imports.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from codegenie import Finding, Snapshot
from codegenie.ext import Move, Upgrade
from codegenie_node.impact.rules import RULES
from codegenie_node.managers.registry import Release
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.remedies import Pin
from codegenie_node.project.semver import line_of
from codegenie_node.project.typings import described_by, types_of
from codegenie_node.source.graph import ImportGraph
from codegenie_node.source.syntax import package_name

MISSING = frozenset({"TS2305", "TS2307", "TS2694", "TS2724", "TS7016"})
"""The compiler's codes for a module or an export that is not there."""
_NAME = r"((?:@[\w.-]{1,100}/)?[\w.-]{1,100})"
_MOVE = re.compile(rf"(?<![\w.@/-]){_NAME} \S{{1,60}} → ")
_SOLE_MOVE = re.compile(rf"{_NAME} \S{{1,60}} → \S{{1,60}}: ")
_TYPE_ERROR = re.compile(r"TS\d+")
_NAMED = re.compile(
    rf"(?<![\w.@/-]){_NAME}@[\^~\">=]{{0,3}}\d"
    rf"|(?i:module|package|resolve|import|require\(|peer) ?['\"`]+{_NAME}"
)
_QUOTED = re.compile(rf"['\"`]{_NAME}[^'\"`\s]{{0,200}}['\"`]")
_PATH = re.compile(r"([^\s'\"`():,]+)(?:[:(](\d{1,7}))?")
_INSTALLED = re.compile(rf"node_modules/{_NAME}")
_ASIDE = re.compile(r"(?im)^\W*(?:npm )?warn(?:ing)?\b.*|^> \S+@\S+ .*")
"""A warning, or the line in which a package manager names the script that it starts."""
_IMPORT = re.compile(
    r"""\bimport\s([\w$\s,{}*]{1,2000})\sfrom\s*['"]([^'"\s]+)['"]"""
    r"""|\b(?:import|const|let|var)\s([\w$\s,{}:]{1,2000})=\s*require\(\s*['"]([^'"\s]+)['"]"""
)
_SPECIFIER = re.compile(r"""\b(?:from|import|require)\s*\(?\s*['"]([^'"\s]+)['"]""")
_BINDING = re.compile(r"(?<![\w$])([\w$]+)\??\s*[:=](?![=>])\s*(?:new |await )?([\w$]+)")
_WORD = re.compile(r"(?<![\w$.])[A-Za-z_$][\w$]*")
_KEYWORDS = {"as", "type", "default"}
_MAX_TEXT = 20_000
_MAX_LINE = 1000
_MAX_STATEMENT_LINES = 8


def footprint(graph: Graph, brought: Mapping[Pin, Iterable[Release]]) -> set[str]:
    """The names of what these pins bring in, and of what their releases no longer ask for."""
    names = set()
    for pin, releases in brought.items():
        names |= {release.name for release in releases}
        edges = graph.packages[pin.use.target].dependencies
        names |= {e.name for e in edges if e.name not in pin.release.peers | pin.release.needs}
    return names


def sole_mover(finding: Finding) -> str | None:
    """The package, if a finding of `upgrade` names its move and no other."""
    move = _SOLE_MOVE.match(finding.message) if finding.rule in RULES else None
    return move[1] if move else None


class _Lead(NamedTuple):
    names: set[str]
    strong: bool = True


class Blame:
    def __init__(
        self,
        snapshot: Snapshot,
        footprints: Mapping[Upgrade, set[str]],
        read_graph: Callable[[], Graph | None],
    ) -> None:
        """`footprints` has the names of all that each upgrade brought in or took away."""
        self._snapshot, self._footprints, self._read_graph = snapshot, footprints, read_graph

    def culprits(self, findings: Iterable[Finding]) -> dict[Upgrade, list[Finding]]:
        """Each with its findings.

        An error in a package's declarations, or in an import of it, is that package's, or the
        compiler's if nothing there has moved. Any other may have come a long way, so it counts
        against those same upgrades, or against one alone.
        """
        found: dict[Upgrade, list[Finding]] = {}
        others = []
        for finding in (finding for finding in findings if finding.rule):
            installed = _INSTALLED.findall(finding.path or "")[-1:]
            is_direct = finding.rule in MISSING or (installed and _TYPE_ERROR.match(finding.rule))
            names = {*installed, *_named(finding)} if is_direct else set()
            if installed and is_direct and not self._behind(names):
                names = {"typescript"}
            if len(own := _riskiest(self._last_to_move(names))) == 1:
                found.setdefault(own.pop(), []).append(finding)
            elif not installed:
                others.append(finding)
        sure = set(found)
        concerned = [self._concerned(finding, needs_leap=not sure) for finding in others]
        everyone = sure.union(*concerned)
        if any(len(own) != 1 for own in concerned) or len(everyone) > max(len(sure), 1):
            # New `@types` may have found the other errors, which their second try would hide.
            return {upgrade: own for upgrade, own in found.items() if not _moves_types(upgrade)}
        for finding, (upgrade,) in zip(others, concerned, strict=True):
            found.setdefault(upgrade, []).append(finding)
        return found

    def _concerned(self, finding: Finding, *, needs_leap: bool) -> set[Upgrade]:
        """For a finding in the project's code. A stack shows no more than who was near."""
        if mover := sole_mover(finding):
            return self._last_to_move({mover})
        own = self._own_file(finding.path or "") if _TYPE_ERROR.fullmatch(finding.rule) else None
        used = self._used_at(own, finding.line) if own and finding.line else set()
        names = {*used, *map(_twin, used)}
        movers = self._last_to_move(names | _named(finding))
        leaps = _crosses_a_line([m for u in movers for m in u.moves if m.package in names])
        return movers if len(used) == 1 and (leaps or not needs_leap) else set()

    def _last_to_move(self, names: set[str]) -> set[Upgrade]:
        """Those that put these packages where they are, and not those that were on the way."""
        found: set[Upgrade] = set()
        for name in names:
            moves = [(u, m) for u in self._footprints for m in u.moves if m.package == name]
            passed = {move.old for _, move in moves}
            found |= {u for u, move in moves if move.new not in passed} or self._touching({name})
        return found

    def suspects(self, findings: Iterable[Finding]) -> list[Upgrade]:
        """For each finding, those that its best lead points at."""
        blamed: set[Upgrade] = set()
        vague: list[list[set[Upgrade]]] = []
        for finding in sorted(findings, key=_is_aftermath):
            if blamed and _is_aftermath(finding):
                break
            weak = []
            for lead in self._leads(finding):
                found = self._behind(lead.names)
                if found and lead.strong:
                    blamed |= _riskiest(found)
                    break
                weak += [found] if found else []
            else:
                vague += [weak] if weak else []
        for guesses in sorted(vague, key=lambda guesses: len(guesses[0])):
            if not any(blamed & guess for guess in guesses):
                blamed |= _riskiest(guesses[0])
        return [upgrade for upgrade in self._footprints if upgrade in blamed]

    def _leads(self, finding: Finding) -> Iterator[_Lead]:
        text = _ASIDE.sub("", finding.message[:_MAX_TEXT])
        yield _Lead(set(_MOVE.findall(text)))
        yield _Lead({"".join(groups) for groups in _NAMED.findall(text)})
        files: list[str] = []
        outer: list[set[str]] = []
        for path, line in _PATH.findall(f"{text}\n{finding.path or ''}:{finding.line or ''}"):
            if names := _INSTALLED.findall(path):
                # What called the project's code, such as the test runner, is seldom at fault.
                outer += [{names[-1]}] if files else []
                yield _Lead(set() if files else {names[-1]})
            elif own := self._own_file(path):
                files += [own] if line or path == finding.path else []
                yield _Lead(self._used_at(own, int(line)) if line else set())
        graph = self._imports if files else None
        level, seen = set(files), set(files)
        yield _Lead(set(_QUOTED.findall(text)), strong=False)
        while graph and level:
            yield _Lead({name for path in level for name in graph.packages[path]}, strong=False)
            level = {other for path in level for other in graph.imported[path]} - seen
            seen |= level
        yield from (_Lead(names, strong=False) for names in outer)

    def _behind(self, names: set[str]) -> set[Upgrade]:
        """Those that moved these packages, or else the nearest of their dependencies."""
        names = names | set(map(_twin, names))
        own = {u for u in self._footprints if any(move.package in names for move in u.moves)}
        found = own or self._touching(names)
        if found or not names or (graph := self._graph) is None:
            return found
        level = {key for name in names for key in graph.copies[name]}
        seen = set(level)
        while level and not found:
            edges = (edge for key in level for edge in graph.packages[key].dependencies)
            level = {edge.target for edge in edges if edge.target} - seen
            seen |= level
            found = self._touching({graph.packages[key].name for key in level})
        return found

    def _touching(self, names: set[str]) -> set[Upgrade]:
        return {upgrade for upgrade, footprint in self._footprints.items() if footprint & names}

    def _own_file(self, path: str) -> str | None:
        """A stack has it below the checkout's folder, and a finding below the repository's."""
        parts = path.split("/")[-30:]
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((tail for tail in tails if "." in tail and tail in self._snapshot), None)

    def _used_at(self, path: str, line: int) -> set[str]:
        """The packages behind the names on a line, or else on the lines that lead up to it."""
        if path not in self._imports.files:
            return set()
        text = self._snapshot.read(path).decode(errors="replace")
        origins = _origins(text)
        above = text.split("\n")[max(line - _MAX_STATEMENT_LINES, 0) : line]
        chained = True
        for source in (source[:_MAX_LINE] for source in reversed(above)):
            if not chained and not source.rstrip().endswith(tuple("({[,=>:")):
                break
            chained = source.lstrip().startswith(".")
            specifiers = [*_SPECIFIER.findall(source), *map(origins.get, _WORD.findall(source))]
            if names := {package_name(specifier or ".") or "" for specifier in specifiers} - {""}:
                return names
        return set()

    @cached_property
    def _imports(self) -> ImportGraph:
        return ImportGraph(self._snapshot)

    @cached_property
    def _graph(self) -> Graph | None:
        return self._read_graph()


def _is_aftermath(finding: Finding) -> bool:
    """A crash keeps tests from running, whatever those import."""
    return finding.rule == "test-not-run"


def _named(finding: Finding) -> set[str]:
    text = finding.message[:_MAX_TEXT]
    return {"".join(groups) for groups in _NAMED.findall(text)} | {*_INSTALLED.findall(text)}


def _origins(text: str) -> dict[str, str]:
    """The module that each name comes from, also by way of `app = express()` or `req: Request`."""
    origins = {
        word: first or second
        for names, first, bound, second in _IMPORT.findall(text)
        for word in set(_WORD.findall(names or bound)) - _KEYWORDS
    }
    for name, source in _BINDING.findall(text):
        if source in origins:
            origins.setdefault(name, origins[source])
    return origins


def _twin(name: str) -> str:
    """A package's `@types`, or the package that those describe."""
    return described_by(name) if name.startswith("@types/") else types_of(name)


def _moves_types(upgrade: Upgrade) -> bool:
    return any(move.package.startswith("@types/") for move in upgrade.moves)


def _riskiest(upgrades: set[Upgrade]) -> set[Upgrade]:
    return {u for u in upgrades if _crosses_a_line(u.moves)} or upgrades


def _crosses_a_line(moves: Sequence[Move]) -> bool:
    return any(line_of(move.old) != line_of(move.new) for move in moves)
