"""What works at the base and not at the head, sorted by rule."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from codegenie import GateContext
from codegenie.ext import one_line
from codegenie_node.impact.loading.replaced import replacements
from codegenie_node.impact.loading.survey import BROKEN, Survey
from codegenie_node.impact.loading.tasks import Answer, Load, Task
from codegenie_node.impact.outcome import Fault
from codegenie_node.source.usage import Use

_NOT_FOUND = ("MODULE_NOT_FOUND", "ERR_MODULE_NOT_FOUND", "ERR_PACKAGE_PATH_NOT_EXPORTED")
_ONLY_IN_NODE = re.compile(r"^(SyntaxError|ReferenceError)|Cannot find module")
_WANTS_CREDENTIALS = re.compile(
    r"(?i)placeholder|(?<![\w/:])"
    r"(url|uri|dsn|protocol|scheme|credentials?|api.?key|environment variable)\b"
)
_OF_STRUCTURE = re.compile(r"^SyntaxError|is not a (function|constructor)|Cannot (find|read)")


class Break(NamedTuple):
    rule: str
    fault: Fault


def faults_of(context: GateContext, rule: str) -> Iterator[Fault]:
    return (found.fault for found in context.shared(_breaks) if found.rule == rule)


def _breaks(context: GateContext) -> list[Break]:
    """One break is told once, though both a use and its module show it."""
    survey = context.shared(Survey)
    uses = [*_broken_uses(survey), *_broken_replacements(survey)]
    told = {
        (b.fault.path, b.fault.line) for b, _ in uses if b.rule in ("package-left", "require-esm")
    }
    loads = [
        b for b in _broken_loads(survey, bool(uses)) if (b.fault.path, b.fault.line) not in told
    ]
    places = {(found.fault.path, found.fault.line) for found in loads}
    return loads + [
        found
        for found, use in uses
        if (use.path, use.line) not in places and not _is_told(use, found, loads)
    ]


def _is_told(use: Use, found: Break, loads: list[Break]) -> bool:
    """An ES module fails on the line of its import."""
    name = use.chain.steps[0].name if use.chain.steps else ""
    said = re.compile(rf"(export named|Named export) '{re.escape(name)}'")
    own = (load.fault for load in loads if load.fault.path == use.chain.origin)
    return found.rule == "export-missing" and any(said.search(fault.message) for fault in own)


def _broken_loads(survey: Survey, uses_break: bool) -> Iterator[Break]:
    suspects: dict[object, Load] = {}
    for load, source in survey.loads.items():
        answer = survey.head[load]
        counts = answer.status == "throws" and _is_evidence(
            answer, survey.modules.is_bundled(source)
        )
        if counts and survey.base[load].works:
            suspects.setdefault((answer.message, _own_frame(survey, answer)), load)
    again = survey.confirmed(suspects.values())
    for load, source in survey.loads.items():
        thrown = load in again and again[load].status == "throws"
        if (
            thrown
            and not _wants_credentials(again[load])
            and (found := _load_break(survey, source, again[load], uses_break))
        ):
            yield found


def _load_break(survey: Survey, source: str, answer: Answer, uses_break: bool) -> Break | None:
    impact, frame = survey.impact, _own_frame(survey, answer)
    path, line = survey.modules.in_source(*frame) if frame else (source, None)
    clue = " ".join([answer.message, *(file for file, _ in answer.frames)])
    here = [use for use in impact.uses if use.path == path]
    named = [use for use in (*here, *impact.uses) if _names(clue, use.chain.package)]
    on_line = [use for use in here if use.line == line]
    if not (on_line or named or survey.only_packages_change or _names_a_move(survey, clue)):
        return None  # the patch's own code may have come to need something that the jail lacks
    if (use := next(iter((*on_line, *named, *here, *impact.uses)), None)) is None:
        return None
    if line is None and use in named:
        path, line = use.path, use.line
    subject = survey.subject(use.chain.origin, use.chain.package, clue)
    did = f"throws {_said(answer)}"
    if answer.exit:
        did = f"exits with {answer.exit}" + (f", after {_said(answer)}" if answer.message else "")
    what = f"{source} loads at the base, and at the head it {did}"
    rule = "require-esm" if answer.code == "ERR_REQUIRE_ESM" else "load-fails"
    # A call may throw for what another broken package has given it.
    may_be_victim = uses_break and not (use in on_line and use.role == "import")
    guessed = may_be_victim or not _names(_called(answer, frame), use.chain.package)
    return Break(rule, Fault(f"{subject}: {what}", path, line, guessed))


def _broken_uses(survey: Survey) -> Iterator[tuple[Break, Use]]:
    suspects = {
        use: task
        for use, task in survey.tries.items()
        if _is_own_fault(survey, use, survey.head[task])
        and survey.base[task].status == "ok"
        and survey.base[task].trial == survey.head[task].trial
    }
    telling = survey.telling(chain for use in suspects for chain in use.switches)
    suspects = {use: task for use, task in suspects.items() if telling.isdisjoint(use.switches)}
    thrown: list[Task] = [t for t in suspects.values() if survey.head[t].status == "throws"]
    again = survey.confirmed(thrown)
    for use, task in suspects.items():
        answer = survey.head[task]
        if task not in thrown or (task in again and again[task].status == "throws"):
            yield _use_break(survey, use, answer), use


def _broken_replacements(survey: Survey) -> Iterator[tuple[Break, Use]]:
    """A migration may call what neither version has."""
    absent = (
        use
        for use, task in survey.tries.items()
        if survey.head[task].status != "throws" and _is_own_fault(survey, use, survey.head[task])
        if survey.base[task].status != "ok"
    )
    for use, old in replacements(survey, absent):
        subject = survey.subject(use.chain.origin, use.chain.package)
        what = f"the base calls `{old.chain}`, and the head has `{use.chain}`, which is not there"
        yield (
            Break("export-missing", Fault(f"{subject}: {one_line(what)}", use.path, use.line)),
            use,
        )


def _is_own_fault(survey: Survey, use: Use, answer: Answer) -> bool:
    """A failure on the way to a use belongs to the import, or to the call where it happens."""
    if answer.status not in BROKEN:
        return False
    is_bundled = survey.modules.is_bundled(use.chain.origin)
    if answer.status == "unloadable":
        is_gone = answer.code in _NOT_FOUND and _is_about(answer, use.chain.package)
        return use.role == "import" and (
            is_gone or (not is_bundled and _is_evidence(answer, False))
        )
    rest = use.chain.steps[answer.step : -1]
    asked = answer.step - (answer.status != "missing") in use.tested
    if asked or any(step.kind in ("call", "new") for step in rest):
        return False
    return answer.status != "throws" or _is_evidence(answer, is_bundled)


def _use_break(survey: Survey, use: Use, answer: Answer) -> Break:
    chain = use.chain
    clue = " ".join(file for file, _ in answer.frames)
    rule, subject = "export-missing", survey.subject(chain.origin, chain.package, clue)
    if answer.status == "unloadable":
        what = f"`{chain.specifier}` loads at the base, and at the head it throws {_said(answer)}"
        is_undeclared = survey.impact.moves.is_undeclared(chain.origin, chain.package)
        if answer.code == "ERR_REQUIRE_ESM":
            rule = "require-esm"
        elif answer.code not in _NOT_FOUND or not _is_about(answer, chain.package):
            rule = "load-fails"
        elif is_undeclared and chain.specifier == chain.package:
            rule = "package-left"
            what = "no manifest declares it, and it is within reach at the base but not at the head"
    elif answer.status == "missing":
        what = f"`{chain.up_to(answer.step + 1)}` exists at the base, and not at the head"
    elif answer.status == "readonly":
        what = f"`{chain}` can be assigned at the base, and is read-only at the head"
    elif answer.status == "uncallable":
        what = f"`{chain.up_to(answer.step)}` is a function at the base, and not at the head"
    else:
        rule = "export-missing" if answer.status == "stub" else "call-throws"
        what = f"`{chain}` works at the base, and at the head it throws {_said(answer)}"
    return Break(rule, Fault(f"{subject}: {one_line(what, 500)}", use.path, use.line))


def _is_evidence(answer: Answer, is_bundled: bool) -> bool:
    """Not if a bundler may well cope, or if real credentials would."""
    if is_bundled and (answer.code.startswith("ERR_") or _ONLY_IN_NODE.search(answer.message)):
        return False
    return not _wants_credentials(answer)


def _wants_credentials(answer: Answer) -> bool:
    """Words alone don't show it: a setting must have been read that the jail lacks."""
    is_of_structure = "MODULE" in answer.code or answer.code.startswith(("ERR_REQ", "ERR_PACK"))
    is_of_structure = is_of_structure or bool(_OF_STRUCTURE.search(answer.message))
    prose = re.sub(r"\S+://\S+", "", answer.message)
    return answer.lacks_setting and not is_of_structure and bool(_WANTS_CREDENTIALS.search(prose))


def _is_about(answer: Answer, package: str) -> bool:
    """Whether it is the import itself that is not found, and not something within the package."""
    if re.search(r"imported from \S*node_modules/", answer.message):
        return False
    return _names(answer.message, package) or f"tried to access {package}," in answer.message


def _own_frame(survey: Survey, answer: Answer) -> tuple[str, int] | None:
    files, built = survey.impact.graph.files, survey.modules.sources
    return next((f for f in answer.frames if f[0] in files or f[0] in built), None)


def _called(answer: Answer, caller: tuple[str, int] | None) -> str:
    """The file that the project's own frame had called, or else what the error says."""
    inner = answer.frames[: answer.frames.index(caller)] if caller else ()
    return inner[-1][0] if inner else answer.message


def _names(clue: str, package: str) -> bool:
    return bool(re.search(rf"""(node_modules/|['"]){re.escape(package)}[/'"]""", clue))


def _names_a_move(survey: Survey, clue: str) -> bool:
    return any(_names(clue, moved.name) for moved in survey.impact.moves.packages)


def _said(answer: Answer) -> str:
    return one_line(answer.message, 300)
