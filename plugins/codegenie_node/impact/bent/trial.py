"""Running the base's tests against the head, and telling which of them the patch has broken."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from codegenie import GateContext
from codegenie.ext import first_few, one_line
from codegenie_node.impact.bent.edits import Edits, declares_tests
from codegenie_node.impact.bent.old_tests import Files, Mend, OldTests
from codegenie_node.impact.moved import Moved
from codegenie_node.impact.outcome import NotChecked
from codegenie_node.integrity.patch import is_test_code
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.walk import reach
from codegenie_node.runtime.side import Side, Sides
from codegenie_node.settings import TestsSettings
from codegenie_node.source import syntax
from codegenie_node.testrun.compare import identity
from codegenie_node.testrun.results import Case, last_words
from codegenie_node.testrun.run import SuiteRun, run_suite
from codegenie_node.testrun.selection import test_scripts
from codegenie_node.testrun.shared import SuiteRuns

_HALF_MIGRATED = re.compile(
    r"\bReferenceError\b|\bTS\d{4,5}:|SyntaxError: (Unexpected|await|Ident)"
)
_EDITED = "the base's versions of the edited tests"


@dataclass(frozen=True)
class Broken:
    """A test of the base that passes there, and fails against the head."""

    case: Case
    path: str | None
    """The file that it is written in."""
    moves: tuple[Moved, ...]
    """Those that it is most likely about."""
    edited: tuple[str, ...]
    """The files whose edits let it pass."""
    mends: tuple[Mend, ...]

    @property
    def subject(self) -> str:
        return first_few(list(map(str, self.moves)), 3) or "a package leaves"

    @property
    def failure(self) -> str:
        return one_line(self.case.error, 400) or "it gives no reason"


@dataclass(frozen=True)
class Trial:
    broken: list[Broken] = field(default_factory=list)
    notes: list[NotChecked] = field(default_factory=list)


def trial_of(context: GateContext) -> Trial:
    """Ask for it as `context.shared(trial_of)`."""
    edits = context.shared(Edits)
    old = OldTests(edits)
    if not old.migrated:
        return Trial()
    if not context.settings[TestsSettings].enabled or not test_scripts(context, context.head):
        return _noted("were not run, because the gate runs no tests here")
    if _only_tools_move(edits):
        return _noted("were not run, because the source changes and only unused tools move")
    try:
        return _run(context, edits, old)
    except StepFailed as failure:
        return _noted(f"were not compared, because {failure.summary}")


def _run(context: GateContext, edits: Edits, old: OldTests) -> Trial:
    runs = context.shared(SuiteRuns)

    def side_with(files: Files, name: str) -> Side:
        return Side(context, context.head.edited(files | old.new_tests, "old tests"), name)

    side = side_with(old.migrated, "head-with-old-tests")
    first = run_suite(side, keep_going=runs.keep_going)
    failures = [] if first.green else list(_new_failures(first, runs.base, runs.head))
    if not failures:
        return Trial() if _all_ran(first, runs.head, edits, old) else _noted("did not all run")
    # The second run rules out chance, and that an edit which was kept is itself the cause.
    again = run_suite(side_with(old.exact, "head-with-old-tests-again"), keep_going=runs.keep_going)
    twice = list(_new_failures(again, runs.base, runs.head))
    unbuilt = bool(side.built.failure) and not context.shared(Sides).head.built.failure
    trial = Trial()
    for case in (case for case in failures if any(_overlap(case, other) for other in twice)):
        broken = _placed(case, edits, old)
        if _keeps_values(broken, old) and (unbuilt or _HALF_MIGRATED.search(case.error)):
            trial.notes.extend(_noted(f"could not be run: {broken.failure}").notes)
        else:
            trial.broken.append(broken)
    return trial


def _all_ran(run: SuiteRun, head: SuiteRun, edits: Edits, old: OldTests) -> bool:
    """The runner may not look where a test used to be."""
    sources = {edits.patch.base.source_of(file) for file in {case.file for case in run.cases}}
    moved = (c.old for c in edits.tests if c.old and c.old != c.new and c.old in old.migrated)
    lost = any(path not in sources and declares_tests(edits.patch.base, path) for path in moved)
    return not (lost and run.runners) and run.troubled.keys() <= head.troubled.keys()


def _overlap(first: Case, second: Case) -> bool:
    """A file that fails as a whole, or a script that does, stands for all its tests."""
    if not first.file or not second.file:
        return True
    return first.file == second.file and (first.suite or second.suite or first.name == second.name)


def _new_failures(run: SuiteRun, base: SuiteRun, head: SuiteRun) -> Iterator[Case]:
    passed, files = set(map(identity, base.passed)), {case.file for case in base.passed}
    known = set(map(identity, (*base.failed, *head.failed)))
    for case in run.failed:
        worked = identity(case) in passed or (case.suite and case.file in files)
        if worked and identity(case) not in known:
            yield case
    for name, step in run.troubled.items():
        is_new = name not in base.troubled and name not in head.troubled
        # With whole results, it is something else, such as a threshold for coverage.
        is_unread = not step.results.runners or not step.results.complete
        if is_new and is_unread and not step.has_failures and not step.done.timed_out:
            yield Case(error=f"{name} {step.trouble}: {last_words(step.done.output)}", suite=True)


def _placed(case: Case, edits: Edits, old: OldTests) -> Broken:
    base, impact = edits.patch.base, edits.impact
    path = base.source_of(case.file) if case.file else None

    def imported(file: str) -> Iterator[str]:
        return base.imported_files(file) if file.endswith(syntax.SOURCE) else iter(())

    loaded = reach([path], imported) if path else set()
    names = [(p, name) for p in sorted(loaded) for name in impact.graph.packages.get(p, ())]
    moves = [moved for pair in names if (moved := impact.moves.imported(*pair))]
    moves = moves or [moved for pair in names for moved in impact.moves.reached(*pair)]
    moves = moves or sorted(impact.moves.packages, key=lambda m: (not m.production, not m.direct))
    edited = [file for file in old.migrated if file in loaded or not _is_apart(file, edits)]
    edited = edited or list(old.migrated)
    at_head = {*edited, *map(edits.patch.moved, edited)}
    mends = [mend for mend in old.mends if mend.path in at_head]
    return Broken(case, path, tuple(dict.fromkeys(moves)), tuple(edited), tuple(mends))


def _is_apart(path: str, edits: Edits) -> bool:
    """A file of tests seldom matters to those in another."""
    return declares_tests(edits.patch.base, path) or declares_tests(edits.patch.head, path)


def _keeps_values(broken: Broken, old: OldTests) -> bool:
    """Some of a migration's edits may not compile without the rest, though none bends a value."""
    migrations = [old.migrations.get(path) for path in broken.edited]
    return not broken.mends and all(found and found.keeps_every_value for found in migrations)


def _only_tools_move(edits: Edits) -> bool:
    """Then the tests follow the source, as they may in any patch."""
    impact = edits.impact
    if not edits.source or any(moved.production for moved in impact.moves.packages):
        return False
    code = {*(c.new for c in edits.source), *filter(is_test_code, impact.graph.files)}
    files = reach(filter(None, code), lambda path: impact.graph.imported.get(path, ()))
    return not any(impact.concerns(p, n) for p in files for n in impact.graph.packages.get(p, ()))


def _noted(what: str) -> Trial:
    return Trial(notes=[NotChecked(one_line(f"{_EDITED} {what}", 500))])
