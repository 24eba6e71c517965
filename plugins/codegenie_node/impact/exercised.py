"""How much of each move the tests have shown to work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from codegenie import TrustSignal
from codegenie.ext import first_few
from codegenie_node.impact.answers.sightings import Sightings
from codegenie_node.impact.answers.watch import Unwatched, head_sightings, own_imports, unrecorded
from codegenie_node.impact.change import Impact
from codegenie_node.impact.moved import Moved, Moves
from codegenie_node.impact.tooling import tooling_moves
from codegenie_node.project.lockfile import Lockfile
from codegenie_node.project.paths import is_test_path, is_tool_config
from codegenie_node.source.usage import Use
from codegenie_node.testrun.shared import SuiteRuns

Evidence = Literal["exercised", "partial", "unexercised", "tooling"]
_ORDER: tuple[Evidence, ...] = ("exercised", "partial", "unexercised", "tooling")
_MAX_CAVEATS = 3
# On what a package returns, these are mostly JavaScript's own.
_DATA_METHODS = frozenset(
    "at catch charAt concat endsWith entries every filter finally find findIndex flat flatMap "  # noqa: SIM905
    "forEach hasOwnProperty includes indexOf join keys map match padEnd padStart pop push reduce "
    "replace replaceAll reverse shift slice some sort split startsWith substring toFixed "
    "toLowerCase toString toUpperCase trim trimEnd trimStart unshift values".split()
)


def with_evidence(signal: TrustSignal, impact: Impact, caveats: Sequence[str]) -> TrustSignal:
    """Adds `details.packages`. Caveats lower the confidence, as does a major that nothing ran."""
    if not impact.moves.packages:
        return replace(signal, details={**signal.details, "packages": []})
    seen = impact.context.shared(head_sightings)
    proof = _Proof(impact, None if isinstance(seen, Unwatched) else seen)
    rows = {moved: proof.row(moved) for moved in impact.moves.packages}
    notes = list(signal.details.get("not_checked", ()))
    if proof.unplaced:
        reason = f"no source map shows which calls ran in {first_few(sorted(proof.unplaced))}"
        notes.append({"rule": "evidence", "reason": reason})
    counts = Counter(row["evidence"] for row in rows.values())
    tally = ", ".join(f"{counts[evidence]} {evidence}" for evidence in _ORDER if counts[evidence])
    details = {**signal.details, "not_checked": notes, "packages": list(rows.values())}
    signal = replace(signal, details=details, summary=f"{signal.summary} ({tally})")
    idle = (moved for moved, row in rows.items() if row["evidence"] == "unexercised")
    majors = [
        str(m) for m in idle if m.is_major and (rows[m]["sites"] or is_chosen(impact.moves, m))
    ]
    if majors:
        caveats = [f"no test exercises the major upgrade of {first_few(majors)}", *caveats]
    if not caveats:
        return signal
    return replace(signal, confidence="medium", caveat="; ".join(caveats[:_MAX_CAVEATS]))


def is_chosen(moves: Moves, moved: Moved) -> bool:
    """Otherwise it only comes with new releases of others, whose makers chose it."""
    before = _parents(moves.base, f"{moved.name}@{moved.before}")
    return moved.direct or not before.isdisjoint(
        _parents(moves.head, f"{moved.name}@{moved.after}")
    )


def _parents(lockfile: Lockfile, release: str) -> set[str]:
    packages = lockfile.packages
    keys = {key for key, p in packages.items() if f"{p.name}@{p.version}" == release}
    return {str(p) for p in packages.values() if any(e.target in keys for e in p.dependencies)}


@dataclass
class _Proof:
    impact: Impact
    seen: Sightings | None

    def __post_init__(self) -> None:
        self.unplaced: set[str] = set()

    def row(self, moved: Moved) -> dict[str, Any]:
        sites = self._sites(moved)
        missed = [use for use in sites if not self._ran(use)]
        evidence: Evidence = "unexercised"
        if not sites:
            evidence = self._without_sites(moved)
        elif len(missed) < len(sites):
            evidence = "partial" if missed else "exercised"
        from_root = self.impact.context.head.repository_path
        return {
            "package": moved.name,
            "from": moved.before,
            "to": moved.after,
            "evidence": evidence,
            "sites": len(sites),
            "sites_run": len(sites) - len(missed),
            "sites_not_run": [{"path": from_root(use.path), "line": use.line} for use in missed],
            "direct": moved.direct,
        }

    def _sites(self, moved: Moved) -> list[Use]:
        """Where it is called or passed on. Failing that, as with constants, where it is read."""
        calls = [use for use in self.impact.sites(moved) if not self._is_on_data(use)]
        found = [*calls, *self._others.get((moved, "pass"), ())]
        found = found or self._others.get((moved, "read"), [])
        kept = (use for use in found if not is_tool_config(use.path))
        return sorted(kept, key=lambda use: (use.path, use.line))

    @cached_property
    def _others(self) -> dict[tuple[Moved, str], list[Use]]:
        """By their role."""
        found: dict[tuple[Moved, str], list[Use]] = {}
        for use in self.impact.uses:
            if (
                use.role in ("read", "pass")
                and not is_test_path(use.path)
                and (moved := self.impact.moved_by(use))
            ):
                found.setdefault((moved, use.role), []).append(use)
        return found

    def _is_on_data(self, use: Use) -> bool:
        names = use.chain.names
        made = next((n for n, name in enumerate(names) if name in ("call", "new")), len(names))
        is_builtin = not _DATA_METHODS.isdisjoint(names[made:])
        return is_builtin and (use.chain.package, names[-2]) not in self._methods

    @cached_property
    def _methods(self) -> set[tuple[str, str]]:
        """Those that were recorded, and so are a package's own."""
        calls = [seen.call for seen in self.seen.calls] if self.seen else []
        return {(call.package, call.api.rpartition(".")[2]) for call in calls}

    def _ran(self, use: Use) -> bool:
        ran = self.seen is not None and self.seen.ran(use.path, use.line, use.column, use)
        if ran is None:
            self.unplaced.add(use.path)
        if not (ran and self.seen) or use.chain.package in self.impact.context.shared(unrecorded):
            return False
        # V8 counts a whole block as run, also after a call in it that throws.
        return not self._is_watched(use) or self.seen.heard(use)

    def _is_watched(self, use: Use) -> bool:
        """Whether a call at this place would have been recorded."""
        if use.role != "call":
            return use.role == "pass"
        steps = [s for s in use.chain.steps[:-1] if s.kind != "await" and s.name != "default"]
        name = steps[-1].name if steps else ""
        if any(step.kind == "callback" for step in steps) or name.endswith(("Error", "Exception")):
            return False
        if all(step.kind == "get" for step in steps):
            return len(steps) < 2 or (use.chain.package, name) in self._methods
        is_on_a_result = bool(name) and steps[-2].kind != "get"
        return is_on_a_result and name in self._watched_methods

    @cached_property
    def _watched_methods(self) -> set[str]:
        return {name for part in self.seen.parts for name in part.methods} if self.seen else set()

    def _without_sites(self, moved: Moved) -> Evidence:
        parts = self.seen.parts if self.seen else []
        was_called = any(f"{moved.name}@{moved.after}" in part.called for part in parts)
        if carriers := self._carriers.get(moved):
            # A test runner may call the same package for its own ends.
            uses = [u for u in self.impact.uses if u.role == "call" and u.chain.package in carriers]
            uses = [use for use in uses if not is_test_path(use.path)]
            is_reached = was_called and (not uses or any(map(self._ran, uses)))
            return "exercised" if is_reached else "unexercised"
        return "tooling" if moved in self._tooling else "unexercised"

    @cached_property
    def _carriers(self) -> dict[Moved, set[str]]:
        """The packages by which the project's own code gets to each move."""
        found: dict[Moved, set[str]] = {}
        for path, name in own_imports(self.impact):
            for moved in self.impact.moves.reached(path, name):
                found.setdefault(moved, set()).add(name)
        return found

    @cached_property
    def _tooling(self) -> set[Moved]:
        parts = self.seen.parts if self.seen else []
        loaded = {release.rpartition("@")[0] for part in parts for release in part.loaded}
        ran = self.seen is not None and bool(self.impact.context.shared(SuiteRuns).head.passed)
        return tooling_moves(self.impact, loaded, tests_ran=ran)
