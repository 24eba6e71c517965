"""The open registry of signal kinds, filled as their modules are imported."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from codegenie.errors import CodegenieError
from codegenie.trust.signal import Confidence, SignalKind, TrustSignal

Check = TypeVar("Check", bound=Callable[[Any], TrustSignal])
"""A function of the gate's context, which this layer passes on and never looks into."""


@dataclass(frozen=True)
class Registration:
    kind: SignalKind
    check: Callable[[Any], TrustSignal]
    order: int = 100
    needs: tuple[str, ...] = ()
    proof: bool = False
    waivable: frozenset[str] = frozenset()
    assures: Confidence = "medium"
    title: str = ""

    @property
    def module(self) -> str:
        return self.check.__module__ or ""


REGISTRY: dict[SignalKind, Registration] = {}


def register_signal_kind(
    kind: str,
    *,
    order: int = 100,
    needs: Iterable[str] = (),
    proof: bool = False,
    waivable: Iterable[str] = (),
    assures: Confidence = "medium",
    title: str = "",
) -> Callable[[Check], Check]:
    """Register a check. It belongs to the plugin in whose package it is defined.

    One that is defined in no plugin's package runs in every gate.

    Signals run by rising `order`. One is skipped if a kind that it `needs` has failed. A verdict
    of `pass` takes at least one passed signal that is `proof` of working code. `waivable` lists
    the rules of its findings that a person may overrule. `assures` is the most confidence that
    a pass gets from this proof alone, and `title`, such as "the build", names it in the reason.
    """
    if callable(kind):  # the check would never be registered
        raise TypeError('register_signal_kind needs a name: write @register_signal_kind("name")')

    def register(check: Check) -> Check:
        name = SignalKind(kind)
        if name in REGISTRY:
            raise CodegenieError(
                f"The signal kind {kind!r} is registered twice: "
                f"by {REGISTRY[name].module} and by {check.__module__}.",
                "Rename one of them, or uninstall one of the plugins.",
            )
        rules = frozenset(waivable)
        REGISTRY[name] = Registration(
            name, check, order, tuple(needs), proof, rules, assures, title
        )
        return check

    return register
