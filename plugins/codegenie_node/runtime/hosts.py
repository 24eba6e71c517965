"""The hosts that a step may reach, and those that it tried in vain."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

from codegenie import Completed, Job, TrustSignal
from codegenie.ext import RunContext, first_few
from codegenie_node.settings import BuildSettings, InstallSettings, TestsSettings, TypecheckSettings

_TABLES = {"install": "install", "build": "build", "tests": "tests", "prepare": "typecheck"}
_CERTIFICATE_VARIABLES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO")
_MAX_HOSTS = 20
_NAME = rb"([\w-]{1,63}(?:\.[\w-]{1,63}){1,8})"
# How Node, npm, curl, git, wget and Python say that a name could not be looked up.
_NOT_FOUND = tuple(
    re.compile(pattern.replace(b"NAME", _NAME))
    for pattern in (
        rb"getaddrinfo (?:ENOTFOUND|EAI_AGAIN|ENOTIMP) NAME",
        rb"request to https?://NAME\S{0,300} failed: cache mode is 'only-if-cached'",
        rb"ould not resolve host: NAME",
        rb"unable to resolve host address \W{1,3}NAME",
        rb"Failed to resolve 'NAME",
    )
)


def refused_hosts(context: RunContext, table: str) -> list[str]:
    """Those that `install`, `build`, `tests` or `typecheck` has tried so far, on either side."""
    return sorted(context.shared(_refused).get(table, ()))[:_MAX_HOSTS]


def with_refused_hosts(signal: TrustSignal, context: RunContext, table: str) -> TrustSignal:
    """Names them in the details and, unless the signal has passed, at the top of the remedy."""
    if not (hosts := refused_hosts(context, table)):
        return signal
    signal = replace(signal, details={**signal.details, "refused_hosts": hosts})
    if signal.passed:
        return replace(signal, summary=f"{signal.summary}; could not reach {first_few(hosts)}")
    value = json.dumps([*_listed(context, table), *hosts], separators=(",", ":"))
    advice = (
        f"The jail refused {', '.join(hosts)}. "
        f"To allow what you trust: --set '{table}.hosts={value}'"
    )
    return replace(signal, remedy=f"{advice}\n{signal.remedy}".strip())


def with_hosts(job: Job, context: RunContext, step: str) -> Job:
    """The job with the hosts that are listed for `step`, or else with npm offline."""
    if step not in _TABLES or not (hosts := _listed(context, _TABLES[step])):
        return replace(job, env={"npm_config_offline": "true", **job.env})
    # The user's own proxy may sign for the hosts behind it.
    trusted = {name: os.environ[name] for name in _CERTIFICATE_VARIABLES if name in os.environ}
    readable = [*job.readable, *map(Path, filter(os.path.isabs, trusted.values()))]
    env = {"NODE_USE_ENV_PROXY": "1", **trusted, **job.env}
    return replace(job, hosts=hosts, env=env, readable=readable)


def note_refusals(context: RunContext, step: str, done: Completed) -> None:
    """With no host listed there is no proxy to ask, but programs say what they looked for."""
    if step not in _TABLES:
        return
    output = done.stdout + done.stderr
    named = {name.decode().lower() for pattern in _NOT_FOUND for name in pattern.findall(output)}
    hosts = {*done.refused_hosts, *named.difference(_listed(context, _TABLES[step]))}
    context.shared(_refused).setdefault(_TABLES[step], set()).update(hosts)


def take_over_refusals(context: RunContext, other: RunContext, table: str) -> None:
    context.shared(_refused).setdefault(table, set()).update(refused_hosts(other, table))


def _listed(context: RunContext, table: str) -> list[str]:
    settings = context.settings
    return {
        "install": settings[InstallSettings].hosts,
        "build": settings[BuildSettings].hosts,
        "tests": settings[TestsSettings].hosts,
        "typecheck": settings[TypecheckSettings].hosts,
    }[table]


def _refused(_: RunContext) -> dict[str, set[str]]:
    return {}
