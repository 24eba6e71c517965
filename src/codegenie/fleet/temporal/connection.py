"""Reaching the server."""

import asyncio
import logging
import re

from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig

from codegenie.errors import CodegenieError
from codegenie.text import one_line

_CONNECT_S = 20


async def connect(address: str) -> Client:
    """The namespace, TLS and API key come from where the `temporal` command takes them."""
    if not re.fullmatch(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):\d{1,5}", address):
        raise CodegenieError("--temporal takes HOST:PORT.", "For example: localhost:7233")
    try:
        settings = ClientConfig.load_client_connect_config()
        settings["target_host"] = address
        return await asyncio.wait_for(Client.connect(**settings, runtime=_runtime()), _CONNECT_S)
    except (RuntimeError, ValueError, OSError) as error:
        cause = [str(error), *re.findall(r'(?:message|error): "([^"]+)"', str(error))][-1]
        raise CodegenieError(
            f"Can't reach Temporal at {address}: {one_line(cause or 'no answer')}",
            "Check the address, or start a server with `temporal server start-dev`.",
        ) from None


def _runtime() -> Runtime:
    """One that logs through Python, to stderr. The default one prints into the report."""
    forwarding = LogForwardingConfig(
        logging.getLogger("temporalio"), append_log_fields_to_message=False
    )
    logs = LoggingConfig(LoggingConfig.default.filter, forwarding)
    return Runtime(telemetry=TelemetryConfig(logging=logs))
