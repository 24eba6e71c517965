"""Finding a service by its name, and installing the release that is nearest to the wanted one."""

import importlib
import pkgutil
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from codegenie.ext import RunContext, one_line, providers
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime import conda
from codegenie_node.runtime.services import servers
from codegenie_node.runtime.services.protocol import Service
from codegenie_node.runtime.services.remarks import NO_SERVICE
from codegenie_node.settings import ServiceSettings, TestsSettings

Version = tuple[int, ...]

_MAX_TRIES = 3
"""A mirror may list a release that it does not serve."""


class Release(NamedTuple):
    service: Service
    settings: ServiceSettings
    prefix: Path
    version: Version

    def __str__(self) -> str:
        wanted = numbers(self.settings.version or "")
        fits = self.version[: len(wanted)] == wanted
        remark = "" if fits else f" (the nearest to {_dotted(wanted)} that could be had)"
        return f"{self.service.name} {_dotted(self.version)}{remark}"


def releases(context: RunContext) -> list[Release]:
    """Ask for it as `context.shared(releases)`, so both sides get the same. Raises StepFailed."""
    return [_install(context, *wanted) for wanted in wanted_services(context)]


def wanted_services(context: RunContext) -> list[tuple[Service, ServiceSettings]]:
    """Raises StepFailed."""
    known = _known_services()
    wanted = context.settings[TestsSettings].services
    if unknown := sorted(wanted.keys() - known.keys()):
        summary = f"tests.services names `{one_line(unknown[0])}`, but there are only"
        raise unavailable(f"{summary} {', '.join(sorted(known))}")
    return [(known[name], settings) for name, settings in wanted.items()]


def nearest(wanted: Version, available: Collection[Version]) -> list[Version]:
    """The newest of each line, best first. A newer line is likelier to have all that is used."""
    lines = {version[:1]: version for version in sorted(available)}
    lines |= {v[:1]: v for v in sorted(available) if v[:2] == wanted[:2]}
    return sorted(lines.values(), key=lambda v: (abs(v[0] - wanted[0]), -v[0]))


def numbers(version: str) -> Version:
    """Those that it starts with, as in an image's tag such as `15.2-alpine`."""
    match = re.match(r"\d{1,9}(\.\d{1,9})*", version, re.ASCII)
    return tuple(map(int, match[0].split("."))) if match else ()


def unavailable(summary: str, output: str = "") -> StepFailed:
    return StepFailed(NO_SERVICE, summary, output, patch_may_be_at_fault=False)


def _known_services() -> dict[str, Service]:
    names = (module.name for module in pkgutil.iter_modules(servers.__path__))
    built_in = [importlib.import_module(f"{servers.__name__}.{name}").SERVICE for name in names]
    return {service.name: service for service in (*built_in, *providers(Service))}


def _install(context: RunContext, service: Service, settings: ServiceSettings) -> Release:
    if settings.version not in (None, "", "latest") and not numbers(settings.version or ""):
        raise unavailable(f"tests.services.{service.name}.version must start with a number")
    wanted = numbers(settings.version or "") or numbers(service.default_version or "")
    prefix = _prefix(context, service.package, wanted)
    record = next(prefix.glob(f"conda-meta/{service.package}-[0-9]*.json"))
    return Release(service, settings, prefix, numbers(record.name[len(service.package) + 1 :]))


def _prefix(context: RunContext, package: str, wanted: Version) -> Path:
    try:
        return conda.install(context, f"{package} {_dotted(wanted)}.*" if wanted else package)
    except StepFailed:
        with suppress(StepFailed):
            listed = [*filter(None, map(numbers, conda.versions(context, package)))]
            for version in nearest(wanted or max(listed, default=()), listed)[:_MAX_TRIES]:
                with suppress(StepFailed):
                    return conda.install(context, f"{package} {_dotted(version)}.*")
        raise


def _dotted(version: Version) -> str:
    return ".".join(map(str, version))
