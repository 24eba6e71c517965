"""What a report says about the services. It is apart so that most runs import nothing else here."""

from dataclasses import dataclass, field, replace

from codegenie import TrustSignal
from codegenie.ext import RunContext
from codegenie_node.managers.toolchain import StepFailed

NO_SERVICE = "no_service"
_REMEDY = (
    "Mend tests.services, as with --set tests.services.NAME.version=..., "
    "or go on without the tests with --set tests.enabled=false."
)


@dataclass
class ServiceRecord:
    """Ask for it as `context.shared(ServiceRecord)`."""

    context: RunContext
    started: list[str] = field(default_factory=list)
    """The name and version of each."""
    missed: StepFailed | None = None
    """Why the tests run without the services that were inferred."""


def with_services(signal: TrustSignal, context: RunContext) -> TrustSignal:
    """For the signal of the tests."""
    record = context.shared(ServiceRecord)
    if record.missed and signal.status != "failed":
        return _without(signal, record.missed)
    if signal.details.get("degraded_reason") == NO_SERVICE:
        return replace(signal, remedy=f"{_REMEDY}\n{signal.remedy}".strip())
    if not record.started:
        return signal
    summary = f"{signal.summary}; with {', '.join(record.started)}"
    return replace(signal, details={**signal.details, "services": record.started}, summary=summary)


def _without(signal: TrustSignal, missed: StepFailed) -> TrustSignal:
    """A test that fails on both sides may fail for want of a service, so none may."""
    if not signal.passed or signal.details.get("tests_failed"):
        summary = f"the tests need their services, and {missed.summary}"
        return TrustSignal.degraded(NO_SERVICE, summary, f"{_REMEDY}\n{missed.output}".strip())
    summary = f"{signal.summary}; without services, as {missed.summary}"
    if signal.confidence != "high":
        return replace(signal, summary=summary)
    caveat = "the tests ran without their services"
    return replace(signal, summary=summary, confidence="medium", caveat=caveat)
