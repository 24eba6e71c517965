"""What a watched run saw, in terms of the project's sources, whatever transformed them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from codegenie import Snapshot
from codegenie_node.impact.answers.callees import Code, called_name, callee
from codegenie_node.project.paths import EXTENSION, is_declaration, is_test_path
from codegenie_node.source.syntax import SOURCE
from codegenie_node.source.usage import Use
from codegenie_node.testrun.observed import Call, Coverage, Part, Place, read_observed
from codegenie_node.testrun.run import SuiteRun
from codegenie_node.testrun.scripts import LoadedScript


@dataclass(frozen=True)
class Seen:
    """A call, with the scripts that its places lie in."""

    call: Call
    scripts: dict[str, LoadedScript]


class Sightings:
    def __init__(self, run: SuiteRun, snapshot: Snapshot, uses: Sequence[Use] = ()) -> None:
        self.snapshot = snapshot
        self._uses = uses
        self._observed = read_observed(step.observed for step in run.steps if step.observed)
        self._codes: dict[tuple[str, str], Code] = {}
        self._places: dict[tuple[Place, int], Place] = {}
        self.parts = [part for _, part in self._observed.parts]

    @cached_property
    def calls(self) -> list[Seen]:
        """Without those that a mock has answered."""
        found = []
        for folder, part in self._observed.parts:
            calls = [call for call in part.calls if part.has_real(call.package)]
            files = {place.file for c in calls for place in (c.place, *(r.place for r in c.reads))}
            kept = (self._observed.script(folder, c) for c in part.scripts if c.file in files)
            scripts = {script.file: script for script in kept if script}
            found += [Seen(call, scripts) for call in calls]
        return found

    def ran(self, path: str, line: int, column: int, use: Use | None = None) -> bool | None:
        """None if the file ran in a form in which this place can't be found."""
        package, found = use and use.chain.package, path not in self._by_source
        for script, takes in self._by_source.get(path, {}).values():
            offsets = self._offsets(script, path, line, column, use)
            found = found or bool(offsets)
            for part, coverage in takes if offsets else ():
                is_real = not package or (part.has_real(package) and package not in part.mocked)
                if is_real and all(map(coverage.ran, offsets)):
                    return True
        return False if found else None

    def heard(self, use: Use) -> bool:
        """Whether a call into its package was recorded at this place."""
        source = self.source(use.path)
        call = source.call_at(source.offset(use.line, use.column))
        name = next((step.name for step in reversed(use.chain.steps) if step.name), "default")
        return any(
            source.call_at(source.offset(place.line, place.column)) == call
            # A source map may give no more than the line.
            or (place.line == use.line and (api.rpartition(".")[2] or "default") == name)
            for place, api in self._heard.get((use.path, use.chain.package), ())
        )

    @cached_property
    def _heard(self) -> dict[tuple[str, str], set[tuple[Place, str]]]:
        found = defaultdict(set)
        for seen in self.calls:
            place = self.place_of(seen)
            found[place.file, seen.call.package].add((place, seen.call.api))
        return found

    def place_of(self, seen: Seen) -> Place:
        """The origin of the call itself."""
        key = seen.call.place, id(seen.scripts.get(seen.call.place.file))
        if key not in self._places:
            self._places[key] = self.origin(seen, seen.call.place)
        return self._places[key]

    def origin(self, seen: Seen, place: Place) -> Place:
        """In the sources, with a column from 0. The line is 0 if only the file is known."""
        if (script := seen.scripts.get(place.file)) is None:
            return Place(place.file, 0, 0)
        code = self._script_code(script)
        offset = code.offset(place.line, place.column - 1)
        call = code.call_at(offset)
        segment = script.mapped_origin(offset)
        if segment and segment.source in self.snapshot:
            return Place(segment.source, segment.line, segment.column)
        path = self._unmapped_source(script) or place.file
        if path == place.file and self._is_untouched(script, place.line):
            return Place(path, place.line, place.column - 1)
        for use in self._uses if call else ():
            if use.path == path and use.role == "call" and self._twin(script, use) == call:
                return Place(path, use.line, use.column)
        return Place(path, 0, 0)

    def call_node(self, seen: Seen) -> Node | None:
        place = seen.call.place
        if (script := seen.scripts.get(place.file)) is None:
            return None
        code = self._script_code(script)
        return code.call_at(code.offset(place.line, place.column - 1))

    def source(self, path: str) -> Code:
        return self._code(path, self.snapshot.text(path))

    def _script_code(self, script: LoadedScript) -> Code:
        # Node strips the types of a script in place, so all of these are JavaScript.
        return self._code("script.js", script.source)

    def _code(self, path: str, text: str) -> Code:
        return self._codes.setdefault((path, text), Code(path, text))

    @cached_property
    def _by_source(self) -> dict[str, dict[str, tuple[LoadedScript, list[tuple[Part, Coverage]]]]]:
        found: dict[str, dict[str, tuple[LoadedScript, list[tuple[Part, Coverage]]]]] = {}
        sources: dict[str, set[str]] = {}
        for folder, part in self._observed.parts:
            for coverage in part.scripts:
                if script := self._observed.script(folder, coverage):
                    if coverage.kept not in sources:
                        sources[coverage.kept] = set(self._sources_of(script))
                    for path in sources[coverage.kept]:
                        _, takes = found.setdefault(path, {}).setdefault(
                            coverage.kept, (script, [])
                        )
                        takes.append((part, coverage))
        return found

    def _sources_of(self, script: LoadedScript) -> Iterator[str]:
        mapped = [path for path in script.sources if path in self.snapshot]
        yield from mapped
        if twin := self._unmapped_source(script):
            yield twin

    def _unmapped_source(self, script: LoadedScript) -> str | None:
        """The file itself, or the one source that a build's output is named after."""
        if any(path in self.snapshot for path in script.sources):
            return None
        if script.file in self.snapshot:
            return script.file
        stem = EXTENSION.sub("", script.file)
        ranked = sorted(
            (_likeness(stem, other), path) for other, path in self._stems[posixpath.basename(stem)]
        )
        return (
            ranked[-1][1]
            if ranked and (len(ranked) == 1 or ranked[-1][0] > ranked[-2][0])
            else None
        )

    @cached_property
    def _stems(self) -> dict[str, list[tuple[str, str]]]:
        stems = defaultdict(list)
        for path in self.snapshot.paths:
            if path.endswith(SOURCE) and not is_declaration(path) and not is_test_path(path):
                stem = EXTENSION.sub("", path)
                stems[posixpath.basename(stem)].append((stem, path))
        return stems

    def _offsets(
        self, script: LoadedScript, path: str, line: int, column: int, use: Use | None
    ) -> list[int]:
        if path in script.sources:
            return script.mapped_offsets(path, line, column)
        if script.file == path and self._is_untouched(script, line):
            return [self._script_code(script).offset(line, column)]
        twin = use and self._twin(script, use)
        return [callee(twin).start_byte] if twin else []

    def _is_untouched(self, script: LoadedScript, line: int) -> bool:
        """Whether the line is as in the source, but for types that were blanked out."""
        if script.file not in self.snapshot:
            return False
        ran, written = (
            code.text[code.offset(line, 0) :].partition("\n")[0].lstrip("\ufeff")
            for code in (self._script_code(script), self.source(script.file))
        )
        return len(ran) == len(written) and all(
            a in (b, " ", ";") for a, b in zip(ran, written, strict=True)
        )

    def _twin(self, script: LoadedScript, use: Use) -> Node | None:
        """Without a map: the nth call of a name, if the script has as many as the source."""
        source = self.source(use.path)
        call = source.call_at(source.offset(use.line, use.column))
        if use.role != "call" or call is None:
            return None
        written = [other for other in source.calls if called_name(other) == called_name(call)]
        module = re.sub(r"\W", "_", posixpath.basename(use.chain.specifier))
        export = use.chain.names[-2]
        for name in (called_name(call), f"{module}.default" if export == "default" else export):
            built = [
                other for other in self._script_code(script).calls if called_name(other) == name
            ]
            if len(built) == len(written):
                return built[written.index(call)]
        return None


def _likeness(output: str, source: str) -> tuple[int, int]:
    """How many folders two paths share at their start and end, and then how alike in length."""
    first, second = output.split("/"), source.split("/")
    shared = len(posixpath.commonprefix([first, second])) + len(
        posixpath.commonprefix([first[::-1], second[::-1]])
    )
    return shared, -abs(len(first) - len(second))
