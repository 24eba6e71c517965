"""One side of a patch, taken from stage to stage as far as a signal asks.

    Snapshot -> Downloaded -> Sandbox -> Installed -> Built

Each stage is made once, from the one before it. So the base costs nothing until it is needed.
"""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TypeVar, cast

from codegenie import GateContext, Snapshot
from codegenie.ext import RunContext, remove
from codegenie_node.managers.download import Downloaded
from codegenie_node.managers.protocol import manager_of
from codegenie_node.managers.skeleton import download
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.runtime.ahead import Ahead, Crowded
from codegenie_node.runtime.node import tools_of
from codegenie_node.runtime.sandbox import NeedsCopy, Sandbox, open_sandbox
from codegenie_node.runtime.steps import (
    Built,
    Installed,
    ScriptFailed,
    build,
    build_scripts,
    install,
)
from codegenie_node.settings import InstallSettings

T = TypeVar("T")
Stage = Callable[["Side"], T]


class Side:
    """Asking for a stage raises StepFailed if one before it has failed."""

    def __init__(
        self, context: RunContext, snapshot: Snapshot, name: str, *, plain: bool = False
    ) -> None:
        """`plain` gives it `node_modules` even under Plug'n'Play, for tools that need them."""
        self.context = context
        self.snapshot = snapshot
        self.name = name
        self._plain = plain
        self._root = context.scratch / (f"{name}-plain" if plain else name)
        self._stages: dict[Stage[object], object] = {}
        self._may_overlay = context.jail.has_overlays and context.settings[InstallSettings].overlay
        self._mounts = context.cleanup.enter_context(ExitStack())
        self._ahead: Ahead[Built] | None = None
        self._ahead_is_installed = threading.Event()

    @property
    def downloaded(self) -> Downloaded:
        return self.once(Side._download)

    @property
    def installed(self) -> Installed:
        return self.once(Side._install)

    @property
    def built(self) -> Built:
        return self.once(Side._build)

    @property
    def is_built(self) -> bool:
        """Whether the build has been asked for, however that ended."""
        return Side._build in self._stages

    def once(self, stage: Stage[T]) -> T:
        """The result of `stage(self)`, or its StepFailed. It is redone if the side starts over."""
        if stage not in self._stages:
            try:
                result: object = self.attempt(stage)
            except StepFailed as failure:
                result = failure
            self._stages[stage] = result
        if isinstance(result := self._stages[stage], StepFailed):
            raise result
        return cast(T, result)

    def attempt(self, work: Stage[T]) -> T:
        """Do `work`. If the overlay or a busy machine hinders one of its scripts, start over."""
        try:
            return work(self)
        except NeedsCopy:
            self._may_overlay = False
            self._start_over("with a copy of the dependencies")
        except Crowded:
            self._start_over("with nothing else running")
        return self.attempt(work)

    def build_ahead(self) -> None:
        """Start the build in a second sandbox, so that the first can be read meanwhile.

        Call it once the install has succeeded. `built` then takes that sandbox for this side's.
        """
        downloaded = self.downloaded

        def work(context: RunContext) -> Built:
            root = context.scratch / self.name
            sandbox = open_sandbox(context, self.name, downloaded, root, context.cleanup)
            installed = install(sandbox).require()
            self._ahead_is_installed.set()
            return build(installed)

        # A real copy of the dependencies would cost more than it saves.
        if self.installed.sandbox.checkout.overlays or not downloaded.trees:
            self._ahead = Ahead(self.context, work)

    def _built_ahead(self) -> Built | None:
        """None where building here is quicker, or might end otherwise."""
        ahead, self._ahead = self._ahead, None
        if ahead is None:
            return None
        if not self._ahead_is_installed.is_set():
            ahead.stop()
            return None
        for script in build_scripts(self.context, self.snapshot):
            self.context.progress(f"Running {script} at the {self.name}")
        built = ahead.wait()
        if not built or (isinstance(built.failure, ScriptFailed) and built.failure.done.timed_out):
            return None
        ahead.take_over(self.name, "build", self._mounts)
        sandbox = replace(built.sandbox, context=self.context)
        self._stages |= {Side._open: sandbox, Side._install: Installed(sandbox)}
        return Built(sandbox, built.failure)

    def _start_over(self, how: str) -> None:
        self.context.progress(f"Starting over at the {self.name}, {how}")
        self._mounts.close()
        for folder in (self._root, self._root.with_name(f"{self._root.name}.written")):
            remove(folder)
        finished, self._stages = self._stages, {Side._download: self.downloaded}
        for stage in finished:
            with suppress(StepFailed):
                self.once(stage)

    def _download(self) -> Downloaded:
        if MANIFEST not in self.snapshot:
            raise StepFailed("no_manifest", f"there is no {MANIFEST} at the {self.name}")
        return self._download_of(self.snapshot)

    def _download_of(self, snapshot: Snapshot) -> Downloaded:
        settings = self.context.settings[InstallSettings]
        return download(snapshot, self.context.shared(tools_of), settings, plain=self._plain)

    def _open(self) -> Sandbox:
        mounts = self._mounts if self._may_overlay else None
        return open_sandbox(self.context, self.name, self.downloaded, self._root, mounts)

    def _install(self) -> Installed:
        downloaded, base = self.downloaded, self.context.base
        if downloaded.key and self.snapshot is not base and not self._plain:
            manager = manager_of(self.snapshot)
            manager.check_committed(downloaded, base, lambda: self._download_of(base))
        return install(self.once(Side._open))

    def _build(self) -> Built:
        return self._built_ahead() or build(self.installed)


class Sides:
    """Ask for it as `context.shared(Sides)`, so that all signals work on the same two."""

    def __init__(self, context: GateContext, *, plain: bool = False) -> None:
        self.base = Side(context, context.base, "base", plain=plain)
        self.head = Side(context, context.head, "head", plain=plain)


def plain_sides(context: GateContext) -> Sides:
    """Ask for it as `context.shared(plain_sides)`. These two always have `node_modules`."""
    return Sides(context, plain=True)
