"""What a report says about the services. It is apart so that most runs import nothing else here."""

from dataclasses import replace

from codegenie import TrustSignal
from codegenie.ext import RunContext

NO_SERVICE = "no_service"
_REMEDY = (
    "Change the service with --set tests.services.NAME.version=..., or its `port` or `user`. "
    "To go on without the tests, use --set tests.enabled=false."
)


def started(_: RunContext) -> dict[str, None]:
    """Ask for it as `context.shared(started)`. The name and version of each that has run."""
    return {}


def with_services(signal: TrustSignal, context: RunContext) -> TrustSignal:
    """For the signal of the tests."""
    if signal.details.get("degraded_reason") == NO_SERVICE:
        return replace(signal, remedy=f"{_REMEDY}\n{signal.remedy}".strip())
    if not (services := list(context.shared(started))):
        return signal
    summary = f"{signal.summary}; with {', '.join(services)}"
    return replace(signal, details={**signal.details, "services": services}, summary=summary)
