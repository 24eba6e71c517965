"""One pass over the head: its modules are loaded, and then each of their uses is tried."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from codegenie import GateContext
from codegenie.ext import first_few
from codegenie_node.impact.change import Impact, impact_of
from codegenie_node.impact.environment.wording import departure_of
from codegenie_node.impact.loading.controls import controlled
from codegenie_node.impact.loading.modules import Modules, is_product
from codegenie_node.impact.loading.prober import Prober
from codegenie_node.impact.loading.tasks import Answer, Hop, Load, Task, Try
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.bundled import is_bundle
from codegenie_node.project.paths import COMPONENTS
from codegenie_node.runtime.side import Sides
from codegenie_node.source.chains import Chain
from codegenie_node.source.syntax import SOURCE
from codegenie_node.source.usage import Use

BROKEN = ("throws", "unloadable", "missing", "uncallable", "readonly", "stub")
_CREDENTIAL = re.compile(
    r"process\.env\.(\w*(?:KEY|SECRET|TOKEN|PASSWORD|_URL|_URI|DSN)\w*)\b(?!\s*(?:\|\||\?\?))"
)
_OPEN_JAILS = ("none", "files")
_CALLS = ("call", "new")


class Survey:
    """Ask for it as `context.shared(Survey)`. Its members raise StepFailed."""

    def __init__(self, context: GateContext) -> None:
        impact = context.shared(impact_of)
        assert impact is not None
        self.impact: Impact = impact
        self.modules = Modules(context.head, self._read)

    @cached_property
    def sources(self) -> list[str]:
        """Those that reach a move, the nearest first."""
        graph, concerns = self.impact.graph, self.impact.concerns
        own = {path: names for path, names in graph.packages.items() if is_product(path)}
        direct = {path for path, names in own.items() if any(concerns(path, n) for n in names)}
        return [*sorted(direct), *sorted(filter(is_product, graph.leading_to(direct) - direct))]

    @cached_property
    def loads(self) -> dict[Load, str]:
        """With the source of each."""
        found = ((self.modules.runnable(path), path) for path in reversed(self.sources))
        return dict(reversed([(load, path) for load, path in found if load]))

    @cached_property
    def tries(self) -> dict[Use, Try]:
        uses = [use for use in self.impact.uses if is_product(use.path)]
        written = {_place_of(use.chain) for use in uses if use.role == "write"}
        return {use: self._try(use) for use in uses if _is_needed(use, written)}

    @cached_property
    def prober(self) -> Prober:
        context = self.impact.context
        texts = (context.head.text(p) for p in self.impact.graph.files if is_product(p))
        return Prober(context, _placeholders(texts) if self.sources else {})

    @cached_property
    def head(self) -> dict[Task, Answer]:
        tasks: list[Task] = [*self.loads, *dict.fromkeys(self.tries.values())]
        if tasks and self.impact.context.jail.name in _OPEN_JAILS:
            raise StepFailed("no_jail", "this jail would let a loaded script reach the network")
        return self.prober.head(tasks)

    @cached_property
    def base(self) -> dict[Task, Answer]:
        """Only what has failed at the head. Uses come first, where no module has left its mark."""
        asked = {t: _for_the_base(t, a) for t, a in self.head.items() if a.status in BROKEN}
        tasks = sorted(dict.fromkeys(asked.values()), key=lambda task: isinstance(task, Load))
        answers = self.prober.base(tasks)
        return {task: answers[other] for task, other in asked.items()}

    def confirmed(self, tasks: Iterable[Task], most: int = 20) -> dict[Task, Answer]:
        """The head's answers in a process each, where no other module can be the cause."""
        return self.prober.head(list(dict.fromkeys(tasks))[:most], apart=True)

    def telling(self, switches: Iterable[Chain]) -> set[Chain]:
        """Those of these exports that only one side has."""
        tasks = {chain: self._lookup(chain, [Hop(*s) for s in chain.steps]) for chain in switches}
        asked = list(dict.fromkeys(tasks.values()))
        head, base = self.prober.head(asked), self.prober.base(asked)
        return {chain for chain, task in tasks.items() if head[task].status != base[task].status}

    def subject(self, path: str, name: str, clue: str = "") -> str:
        """The move to blame for a break in an import. `clue` may name one beneath it."""
        moves = self.impact.moves
        reached = moves.reached(path, name)
        if own := moves.imported(path, name):
            return str(own)
        named = [m for m in reached if f"node_modules/{m.name}/" in clue] or reached
        if named:
            return f"{first_few([str(moved) for moved in named], 3)} (under {name})"
        return departure_of(moves, name)

    @cached_property
    def only_packages_change(self) -> bool:
        """Whether the patch leaves the product's code alone."""
        paths = (path for c in self.impact.context.changes for path in (c.old, c.new) if path)
        code = (p for p in paths if p.endswith(SOURCE + COMPONENTS) or p in self.impact.graph.files)
        base = self.impact.context.base
        return not any(is_product(path) and not is_bundle(base, path) for path in code)

    @cached_property
    def _adapted(self) -> set[str]:
        """The packages whose set-up the patch may have changed, so that no call stands alone."""
        changed = {change.new for change in self.impact.context.changes if change.new}
        uses = (use for use in self.impact.uses if is_product(use.path))
        return {use.chain.package for use in uses if use.path in changed}

    def _try(self, use: Use) -> Try:
        chain, steps = use.chain, use.chain.steps
        calls = [step for step in steps if step.kind in _CALLS]
        known = all(None not in step.arguments for step in calls)
        # What an instance makes of an object, such as a schema, depends on how it was set up.
        plain = len(calls) < 2 or not any((a or "")[:1] == "{" for a in calls[-1].arguments)
        call = use.role == "call" and known and plain and chain.package not in self._adapted
        hops, control = [Hop(*step) for step in steps], None
        if use.role == "call" and (trial := controlled(calls)):
            hops[-1], control = Hop(hops[-1].kind, "", trial.arguments), trial.control
        elif use.role == "call" and not call:
            hops[-1] = Hop(hops[-1].kind, "", ())
        elif use.role == "pass":
            hops.append(Hop("call", "", ()))
        elif use.role == "write":
            hops[-1] = Hop("set", hops[-1].name, ())
        if waits := [n for n, step in enumerate(steps) if step.kind == "callback"]:
            hops[: waits[-1]] = [Hop(step.kind, step.name, ()) for step in steps[: waits[-1]]]
        return replace(self._lookup(chain, hops), call=call, control=control)

    def _lookup(self, chain: Chain, hops: Iterable[Hop]) -> Try:
        loaders = self.modules.loaders(chain.origin, chain.loader)
        return Try(posixpath.dirname(chain.origin), chain.specifier, loaders, tuple(hops))

    def _read(self, path: str) -> str | None:
        context = self.impact.context
        if path in context.head:
            return context.head.text(path)
        return context.shared(Sides).head.built.sandbox.text_or_none(path)


def _for_the_base(task: Task, at_head: Answer) -> Task:
    """What is gone at the head need only be there, whatever it makes of stand-ins."""
    is_gone = isinstance(task, Try) and at_head.status != "throws"
    return replace(task, call=False, control=None) if is_gone else task


def _is_needed(use: Use, written: set[tuple[str, ...]]) -> bool:
    """What a call returns is data, whose fields may well be absent. Only its methods count."""
    chain = use.chain
    passed = len(chain.steps) - (use.role == "write")
    on_the_way = (_place_of(chain.up_to(count + 1)) for count in range(passed))
    if use.guarded or not written.isdisjoint(on_the_way):
        return False
    if use.role == "read":
        return bool(chain.steps) and chain.is_static
    if use.role == "write":
        return bool(chain.steps) and chain.steps[-1].kind == "get"
    return use.role in ("import", "call", "pass")


def _place_of(chain: Chain) -> tuple[str, ...]:
    """A member that the project puts on a prototype, or on one `req`, may be on any object."""
    is_export = len([step for step in chain.steps if step.name != "default"]) == 1
    return chain.package, chain.names[-1], "export" if is_export else "member"


def _placeholders(texts: Iterable[str]) -> dict[str, str]:
    """For the credentials and addresses that a module may refuse to load without."""
    names = {name for text in texts if "process.env" in text for name in _CREDENTIAL.findall(text)}
    return {
        name: "http://localhost/placeholder" if re.search("UR[LI]|DSN", name) else "placeholder" * 3
        for name in sorted(names)
        if name.isascii() and not name.startswith("NODE_")
    }
