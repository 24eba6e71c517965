"""Which commands of a test script can't run in it here."""

import re
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from codegenie import Snapshot
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import JAVASCRIPT, TYPESCRIPT, is_test_path
from codegenie_node.testrun import programs
from codegenie_node.testrun.outline import Step, every, leaves

_BROWSERS = ("google-chrome", "chromium", "chromium-browser", "firefox")
_USES_A_PAGE = re.compile(rb"\b(page|browser|context|mount|chromium|firefox|webkit)\b")


class Cut(NamedTuple):
    """A command that is taken out of its script."""

    step: Step
    kind: Literal["browser", "lint", "upload", "preparation"]
    tried: bool = False
    """It may work here, so it is run apart, and counts unless it fails at the base too."""

    @property
    def program(self) -> str:
        """Of a browser run that starts its own server, the one that drives the browser."""
        inner = (step.words for step in leaves(self.step.inner))
        browsers = (
            w for w in inner if programs.downloads_a_browser(w) or programs.drives_a_browser(w)
        )
        return next(browsers, self.step.words)[0]

    @property
    def place(self) -> tuple[str, str | None, str, str]:
        """The same on both sides, if the patch at most changes its arguments."""
        return self.step.folder, self.step.script, self.kind, self.step.words[0]


def _would_be_masked(step: Step) -> bool:
    """Whether it may be a test whose failure goes unseen if the next command always succeeds."""
    harmless = programs.is_no_test(step.words) or step.words[1:2] == ("report",)
    return step.then in ("|", "||", ";") and not harmless


def _is_a_race(step: Step) -> bool:
    """The first of its commands to end stops the others, or decides for them."""
    race = (
        r"-[a-z]*[ks][a-z]*|--kill-others|--success\S*" if "conc" in step.words[0] else "-r|--race"
    )
    parallel = step.call is not None and step.call.parallel
    return parallel and any(re.fullmatch(race, word) for word in step.words)


class Trimmer:
    def __init__(self, base: Snapshot, *, has_services: bool = False) -> None:
        self._base, self._has_services = base, has_services

    def cuts(self, steps: Sequence[Step]) -> Iterator[Cut]:
        for script in dict.fromkeys((step.folder, step.script) for step in steps):
            own = [step for step in steps if (step.folder, step.script) == script]
            for_browser = self._only_for_a_browser(own)
            for before, step in zip([None, *own], own, strict=False):
                if before and _would_be_masked(before):
                    continue
                if cut := self._cut(step, for_browser=for_browser):
                    yield cut
                elif not _is_a_race(step):
                    yield from self.cuts(step.inner)

    def _cut(self, step: Step, *, for_browser: bool) -> Cut | None:
        if step.then == "(":  # it is only the start of a command
            return None
        parallel = step.call is not None and step.call.parallel
        if parallel and self._needs_a_browser([step]) and not self._has_other_tests(step):
            return Cut(step, "browser")
        if not step.inner and self._is_browser_run(step):
            may_work = not programs.downloads_a_browser(step.words) and self._has_a_browser
            return Cut(step, "browser", tried=may_work and not step.moved)
        if self._has_services and programs.tends_containers(step.words):
            return Cut(step, "preparation")
        if programs.is_upload(step.words):
            return Cut(step, "upload")
        if not step.inner and programs.is_lint(step.words):
            stands_alone = not step.moved and step.then in ("", "&&") and "$npm_" not in step.text
            return Cut(step, "lint", tried=True) if stands_alone else None
        lints = any(programs.is_lint(leaf.words) for leaf in leaves([step]))
        if for_browser and not self._needs_a_browser([step]) and not lints:
            return Cut(step, "preparation")
        return None

    def _only_for_a_browser(self, steps: Sequence[Step]) -> bool:
        """Whether all the rest just builds or serves what a browser would load."""

        def serves_it(step: Step) -> bool:
            if step.then == "&" or (step.call and step.call.parallel):
                return not self._has_other_tests(step)
            if step.inner and step.words[0] != "nx":
                return all(map(serves_it, step.inner))
            return self._is_browser_run(step) or programs.is_no_test(step.words)

        return self._needs_a_browser(steps) and all(map(serves_it, steps))

    def _has_other_tests(self, outer: Step) -> bool:
        """Beside a browser run, a program that we don't know is taken for its server."""
        return any(
            programs.names_a_runner(step.words)
            or (step.script != outer.script and (step.script or "").startswith("test"))
            for step in leaves([outer])
            if not self._is_browser_run(step) and not programs.is_no_test(step.words)
        )

    def _needs_a_browser(self, steps: Sequence[Step]) -> bool:
        return any(self._is_browser_run(step) for step in every(steps) if not step.inner)

    def _is_browser_run(self, step: Step) -> bool:
        if step.words[:2] == ("playwright", "test"):
            return not self._playwright_only_sends_requests
        if step.words[:2] == ("ng", "test"):
            return "karma" in self._dependencies
        return programs.downloads_a_browser(step.words) or programs.drives_a_browser(step.words)

    @cached_property
    def _dependencies(self) -> set[str]:
        return {name for manifest in manifests(self._base) for name in manifest.dependencies}

    @cached_property
    def _has_a_browser(self) -> bool:
        installed = any(shutil.which(name, path="/usr/local/bin:/usr/bin") for name in _BROWSERS)
        return installed or "karma-jsdom-launcher" in self._dependencies

    @cached_property
    def _playwright_only_sends_requests(self) -> bool:
        base = self._base
        paths = [p for p in base.paths if p.endswith(JAVASCRIPT + TYPESCRIPT) and p in base]
        paths = [path for path in paths if is_test_path(path) or "e2e" in path]
        base.preload(paths)
        tests = [code for code in map(base.read, paths) if b"@playwright/" in code]
        return bool(tests) and not any(map(_USES_A_PAGE.search, tests))
