"""Settings that are only likely to help. `init` tries each, and keeps those that do."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from codegenie import TrustSignal
from codegenie.ext import first_few, printable
from codegenie_node.needs import application, node_version, setup, suites
from codegenie_node.needs.infer import Needs
from codegenie_node.needs.project import Project
from codegenie_node.project.scripts import scripts_for

Steps = Mapping[str, TrustSignal]
"""By the name of their table in codegenie.toml."""
SCRIPTS_OFF = "install.scripts"
_MAX_SUITES = 3
_NODE_SIGNS = {
    "24": re.compile(r"(?i)requires? node|upgrade (your )?node|ERR_UNKNOWN_BUILTIN|bad option: --"),
    "14": re.compile(r"(?i)node[- ]sass|No such module: http_parser"),
}
"""What a tool prints when the Node is too new or too old for it, by a version to try."""
_BROWSER_DOWNLOADS = {
    "cypress": {"CYPRESS_INSTALL_BINARY": "0"},
    "puppeteer": {"PUPPETEER_SKIP_DOWNLOAD": "1", "PUPPETEER_SKIP_CHROMIUM_DOWNLOAD": "1"},
    "playwright": {"PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD": "1"},
    "chromedriver": {"CHROMEDRIVER_SKIP_DOWNLOAD": "true"},
}


@dataclass(frozen=True)
class Extra:
    reason: str
    """A sentence for the comment above its settings."""
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Extras:
    """Each is made when its turn comes, from what has been kept until then."""

    project: Project
    steps: Callable[[], Steps]
    value: Callable[[str], Any]
    """What a setting is now, or None."""

    def __iter__(self) -> Iterator[Extra]:
        early = (self._install, self._node, self._without_scripts)
        for make in (*early, self._generated, self._build, self._tests):
            for extra in make():
                changes = {k: v for k, v in extra.settings.items() if self._is_new(k, v)}
                written = json.dumps(changes, ensure_ascii=False)
                if changes and printable(written) == written:
                    yield Extra(extra.reason, changes)

    def _is_new(self, name: str, value: Any) -> bool:
        return bool(value != ([] if (now := self.value(name)) is None else now))

    def _install(self) -> Iterator[Extra]:
        if self._is_stuck("install"):
            output = self.steps()["install"].remedy.lower()
            skips = {
                f"install.env.{name}": value
                for tool, env in _BROWSER_DOWNLOADS.items()
                for name, value in env.items()
                if tool in self.project.dependencies or tool in output
            }
            yield Extra("No browser is used here, so none is downloaded.", skips)
        if self._is_stuck("install") and not self._install_needs_network:
            yield Extra("The install's scripts need these.", self._likely("install."))

    def _node(self) -> Iterator[Extra]:
        named = node_version.named(self.project, self._bold.ci.jobs)
        running = str(self.steps()["install"].details.get("node", ""))
        if named and self._is_troubled and not running.startswith(f"{named.value}."):
            reason = f"It works better on this Node, which {named.source} points to."
            yield Extra(reason, {named.setting: named.value})
        for version, sign in _NODE_SIGNS.items():
            stuck = [signal for step, signal in self.steps().items() if self._is_stuck(step)]
            if any(sign.search(signal.remedy) for signal in stuck):
                yield Extra(
                    "Its tools need another Node than this machine's.", {"node.version": version}
                )

    def _without_scripts(self) -> Iterator[Extra]:
        if self._is_stuck("install") and self._install_needs_network:
            hosts = first_few(self.steps()["install"].details.get("refused_hosts", []))
            reason = (
                f"Install scripts are OFF: they need the network{hosts and f' ({hosts})'}, "
                "and the checks pass without them. A patch that breaks one will go unnoticed."
            )
            yield Extra(reason, {SCRIPTS_OFF: False})

    def _build(self) -> Iterator[Extra]:
        if self._is_stuck("build") and "ERR_OSSL" in self.steps()["build"].remedy:
            flags = f"{self.value('build.env.NODE_OPTIONS') or ''} --openssl-legacy-provider"
            reason = "The bundler uses a hash that newer Nodes have put away."
            yield Extra(reason, {"build.env.NODE_OPTIONS": flags.strip()})
        if self._is_stuck("build") and "process.env.CI" in self.steps()["build"].remedy:
            yield Extra("Under CI, the build fails on old warnings.", {"build.env.CI": "false"})
        for step, title in (("build", "build"), ("typecheck", "type check")):
            if self._is_stuck(step) and not self._is_stuck("install"):
                reason = f"The {title} needs these. Where the project has no value, it is made up."
                yield Extra(reason, self._likely(f"{step}."))

    def _generated(self) -> Iterator[Extra]:
        command = setup.evident_generator(self.project)
        typecheck = self.steps().get("typecheck")
        has_errors = typecheck and typecheck.details.get("new_errors_after")
        if not command or self._is_stuck("install") or not (has_errors or self._is_troubled):
            return
        settings: dict[str, Any] = {"typecheck.prepare": command}
        if "build" in self.project.manifest.scripts:
            settings["build.command"] = f"{command} && {self.project.manager} run build"
        elif suites.has_any(self.project):
            settings["tests.setup"] = [command, *(self.value("tests.setup") or [])]
        yield Extra("The project imports code that this generates.", settings)

    def _tests(self) -> Iterator[Extra]:
        if self._is_stuck("install") or self.value("tests.command") is not None:
            return
        likely, generator = self._likely("tests."), setup.evident_generator(self.project)
        first = [c for c in self.value("tests.setup") or [] if c == generator]
        first += setup.config_copies(self.project)
        migrated = [*first, *likely.get("tests.setup", [])]
        seeded = [*migrated, *setup.evident_seed(self.project)] if self._bold.kinds else migrated
        prepared = [likely | {"tests.setup": commands} for commands in (migrated, seeded, first)]
        reason = "More tests pass with these. Where the project has no value, it is made up."
        start = application.start_settings(self.project, likely)
        started = [prepared[1] | start] if start else []
        for settings in (*prepared, *started):
            if self._has_tests and self._tests_fall_short:
                yield Extra(reason, settings)
        has_test = "test" in self.project.manifest.scripts and self._has_tests
        usual = ["test"] if has_test and scripts_for(self.project.base, "test") else []
        than = "more tests" if self._has_tests else "tests, and `test` finds none"
        for name in suites.other_scripts(self.project, self._bold.ci.scripts)[:_MAX_SUITES]:
            chosen = {"tests.scripts": [*(self.value("tests.scripts") or usual), name]}
            if self._ran_every_file:
                return
            old = self._shortfall
            for more in ({}, *prepared[:2], *started):
                is_kept = name in (self.value("tests.scripts") or [])
                if not is_kept or self._is_stuck("tests") or self._shortfall > old:
                    yield Extra(f"The script {name} holds {than}.", chosen | more)

    @cached_property
    def _bold(self) -> Needs:
        return Needs(self.project, bold=True)

    @cached_property
    def _all_likely(self) -> dict[str, Any]:
        return {found.setting: found.value for found in self._bold.settings()}

    def _likely(self, prefix: str) -> dict[str, Any]:
        found = self._all_likely.items()
        return {k: v for k, v in found if k.startswith(prefix) and k != "tests.scripts"}

    def _is_stuck(self, step: str) -> bool:
        signal = self.steps().get(step)
        return signal is not None and signal.passed is False

    @property
    def _is_troubled(self) -> bool:
        return any(map(self._is_stuck, self.steps())) or self._count("tests_failed") > 0

    @property
    def _install_needs_network(self) -> bool:
        details = self.steps()["install"].details
        return "refused_hosts" in details or details.get("degraded_reason") == "install_failed"

    @property
    def _has_tests(self) -> bool:
        """False where the runner looks for tests and finds none."""
        return not self._count("found_no_tests")

    @property
    def _tests_fall_short(self) -> bool:
        return self._is_stuck("tests") or self._shortfall > 0

    @property
    def _shortfall(self) -> int:
        return self._count("tests_failed") + self._count("tests_skipped")

    @property
    def _ran_every_file(self) -> bool:
        """Another script would then only repeat some of them."""
        signal = self.steps().get("tests")
        if signal is None or not signal.passed or "runners" not in signal.details:
            return False
        return not (signal.details.get("files_not_run") or self._count("files_not_loaded"))

    def _count(self, name: str) -> int:
        signal = self.steps().get("tests")
        return int(signal.details.get(name, 0)) if signal else 0
