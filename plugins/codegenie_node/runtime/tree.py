"""One side of the patch, installed and built on demand. Each step runs at most once."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from codegenie import Completed, GateContext, Job, Snapshot
from codegenie.ext import JailSettings, RunContext, remove
from codegenie_node.managers.download import Pristine, download_pristine
from codegenie_node.managers.protocol import PackageManager, manager_of
from codegenie_node.managers.toolchain import StepFailed, Toolchain, Tools
from codegenie_node.project import npmrc
from codegenie_node.project.manifest import MANIFEST, manifests
from codegenie_node.project.paths import TYPESCRIPT, is_declaration, is_test_path
from codegenie_node.project.scripts import Script, install_scripts, scripts_for
from codegenie_node.runtime.checkout import Checkout
from codegenie_node.runtime.dependencies import (
    copy_dependencies,
    met_an_overlays_limits,
    overlay_dependencies,
)
from codegenie_node.settings import BuildSettings, InstallSettings, StepSettings, TypecheckSettings

T = TypeVar("T")
_OUTPUT_FOLDER = re.compile(r"(^|/)(dist|build|out|lib)/")
_SETTINGS_FILE = re.compile(
    r"(^|/)(package\.json|[jt]sconfig[^/]*|\.[^/]*rc[^/]*|[^/]*\.config\.\w+)$"
)


class _NeedsCopy(Exception):
    """A script tried what only a real copy of the dependencies allows."""


class Tree:
    def __init__(self, context: RunContext, snapshot: Snapshot, side: str, tools: Tools) -> None:
        self.context = context
        self.snapshot = snapshot
        self.side = side
        self.tools = tools
        self._outcomes: dict[Callable[[], None], StepFailed | None] = {}
        self._pristine: Pristine | StepFailed | None = None
        self._first_script: int | None = None
        self._may_overlay = context.jail.has_overlays and context.settings[InstallSettings].overlay
        self._mounts = context.cleanup.enter_context(ExitStack())

    @cached_property
    def manager(self) -> PackageManager:
        return manager_of(self.snapshot)

    @cached_property
    def toolchain(self) -> Toolchain:
        return self.manager.toolchain(self.snapshot, self.tools)

    @cached_property
    def checkout(self) -> Checkout:
        checkout = Checkout(self.snapshot, self.context.scratch / self.side)
        self._guard_settings(checkout)
        return checkout

    @property
    def pristine(self) -> Pristine:
        """The downloaded dependencies. Raises StepFailed."""
        if self._pristine is None:
            try:
                self._pristine = self._download()
            except StepFailed as failure:
                self._pristine = failure
        if isinstance(self._pristine, StepFailed):
            raise self._pristine
        return self._pristine

    def install(self) -> None:
        """Raises StepFailed."""
        self._once(self._install)

    def prepare_types(self) -> None:
        """Run `typecheck.prepare`, if it is set. Raises StepFailed."""
        self._once(self._prepare_types)

    def build(self) -> None:
        """Install, and build if there is a build. Raises StepFailed."""
        self._once(self._build)

    @property
    def is_built(self) -> bool:
        return self._build in self._outcomes

    @property
    def build_scripts(self) -> list[Script]:
        settings = self.context.settings[BuildSettings]
        return scripts_for(self.snapshot, "build", settings.command) if settings.enabled else []

    def run(
        self,
        argv: Sequence[str],
        *,
        step: str,
        timeout_s: float,
        folder: str = "",
        env: Mapping[str, str] | None = None,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
    ) -> Completed:
        """Run a program in the jail, offline. Its output goes to the log of `step`."""
        job = Job(
            argv=argv,
            root=self.checkout.root,
            cwd=self.checkout.project / folder,
            env={**self.toolchain.environment, "npm_config_offline": "true", **(env or {})},
            readable=[*self.toolchain.readable, *readable],
            writable=writable,
            overlays=self.checkout.overlays,
            timeout_s=timeout_s,
            memory_mb=self.context.settings[JailSettings].memory_mb,
            log=self.context.logs / f"{self.side}-{step}.log",
        )
        return self.context.jail.run(job)

    def run_script(
        self,
        script: Script,
        settings: StepSettings,
        *,
        step: str,
        env: Mapping[str, str] | None = None,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
    ) -> Completed:
        """`env` is put over that of `settings`. Call it within `attempt`."""
        self._note_project_code()
        if script.name is None:
            argv = ["npm", "exec", "--call", script.command]
        else:
            argv = self.manager.script_command(self.toolchain, script.name)
        done = self.run(
            argv,
            step=step,
            timeout_s=settings.timeout_s,
            folder=script.folder,
            env={**settings.env, **(env or {})},
            readable=readable,
            writable=writable,
        )
        return self._ask_for_a_copy_if_needed(done)

    def attempt(self, work: Callable[[], T]) -> T:
        """Do `work`. If the overlay hinders one of its scripts, do it again in a tree without."""
        try:
            return work()
        except _NeedsCopy:
            self._start_over_with_a_copy()
            return work()

    def _ask_for_a_copy_if_needed(self, done: Completed) -> Completed:
        if self.checkout.overlays and met_an_overlays_limits(done):
            raise _NeedsCopy
        return done

    def _start_over_with_a_copy(self) -> None:
        self.context.progress(f"Starting over at the {self.side}, with a copy of the dependencies")
        self._mounts.close()
        remove(self.checkout.root)
        del self.checkout
        finished, self._outcomes = self._outcomes, {}
        self._may_overlay, self._first_script = False, None
        for step in finished:
            with suppress(StepFailed):
                self._once(step)

    def _run_scripts(self, scripts: Sequence[Script], settings: StepSettings, step: str) -> None:
        """Run each in turn, then undo their edits to what judges the patch. Raises StepFailed."""
        try:
            for script in scripts:
                self.context.progress(f"Running {script} at the {self.side}")
                _require(self.run_script(script, settings, step=step), step, str(script))
        finally:
            if scripts:
                self.checkout.restore(_is_judged)
                self._guard_settings(self.checkout)

    def written_by_scripts(self) -> set[str]:
        """Files that project code has added, or made to differ from what was downloaded."""
        if self._first_script is None:
            return set()
        return {
            path
            for path in self.checkout.written_since(self._first_script, dependencies=True)
            if path not in self.snapshot and not self._is_as_downloaded(path)
        }

    def _is_as_downloaded(self, path: str) -> bool:
        original, copy = (
            self.pristine.project / path,
            self.checkout.seen(self.checkout.project / path),
        )
        if original.is_symlink():
            return copy.is_symlink() and copy.readlink() == original.readlink()
        return original.is_file() and original.read_bytes() == self.checkout.read(path)

    def _once(self, step: Callable[[], None]) -> None:
        if step not in self._outcomes:
            try:
                self.attempt(step)
                self._outcomes[step] = None
            except StepFailed as failure:
                self._outcomes[step] = failure
        if failed := self._outcomes[step]:
            raise failed

    def _download(self) -> Pristine:
        settings = self.context.settings[InstallSettings]
        if MANIFEST not in self.snapshot:
            raise StepFailed("no_manifest", f"there is no {MANIFEST} at the {self.side}")
        if not settings.enabled:
            nothing = self.context.scratch / "no-dependencies"
            nothing.mkdir(exist_ok=True)
            return Pristine("", nothing, (), nothing)
        return download_pristine(
            self.snapshot, self.manager, self.toolchain, self.tools, settings.timeout_s
        )

    def _install(self) -> None:
        settings, pristine = self.context.settings[InstallSettings], self.pristine
        if not settings.enabled:
            return
        self.context.progress(f"Installing the {self.side}'s dependencies")
        for manifest in manifests(self.snapshot):
            self.checkout.clear(posixpath.join(manifest.folder, "node_modules"))
        if not (self._may_overlay and overlay_dependencies(pristine, self.checkout, self._mounts)):
            copy_dependencies(pristine, self.checkout)
        self.manager.relocate(self, pristine.origin)
        if settings.command is not None:
            self._run_scripts([Script("", None, settings.command)], settings, "install")
        elif settings.scripts:
            commands = list(self.manager.dependency_scripts(self))
            for argv in commands:
                self.context.progress(f"Running dependencies' install scripts at the {self.side}")
                self._note_project_code()
                done = self.run(
                    argv, step="install", timeout_s=settings.timeout_s, env=settings.env
                )
                _require(
                    self._ask_for_a_copy_if_needed(done), "install", "a dependency's install script"
                )
            if commands:
                self.manager.relink(self)
                self.checkout.restore()
                self._guard_settings(self.checkout)
            self._run_scripts(install_scripts(self.snapshot), settings, "install")

    def _prepare_types(self) -> None:
        settings = self.context.settings[TypecheckSettings]
        if settings.prepare is not None:
            limit = self.context.settings[InstallSettings].timeout_s
            step = StepSettings(env=settings.env, timeout_s=limit)
            self._run_scripts([Script("", None, settings.prepare)], step, "prepare")

    def _build(self) -> None:
        self.install()
        self._run_scripts(self.build_scripts, self.context.settings[BuildSettings], "build")

    def _note_project_code(self) -> None:
        if self._first_script is None:
            self._first_script = self.checkout.mark()

    def _guard_settings(self, checkout: Checkout) -> None:
        for manifest in manifests(self.snapshot):
            path = posixpath.join(manifest.folder, npmrc.NPMRC)
            trusted = npmrc.for_scripts(self.context.base, self.snapshot, path)
            if npmrc.parse_npmrc((checkout.read(path) or b"").decode(errors="replace")) != trusted:
                checkout.write(path, npmrc.format_npmrc(trusted).encode())
        if MANIFEST in self.snapshot:
            self.manager.guard_settings(self.context.base, checkout)


@dataclass(frozen=True)
class Trees:
    base: Tree
    head: Tree


def tools_of(context: RunContext) -> Tools:
    return Tools(
        jail=context.jail,
        project=context.project,
        base=context.base,
        scratch=context.scratch,
        log=context.logs / "download.log",
        progress=context.progress,
        cleanup=context.cleanup,
    )


def trees(context: GateContext) -> Trees:
    """Call it as `context.shared(trees)`, so that all signals work on the same two."""
    return trees_of(context, context.head)


def trees_of(context: RunContext, head: Snapshot) -> Trees:
    tools = context.shared(tools_of)
    return Trees(Tree(context, context.base, "base", tools), Tree(context, head, "head", tools))


def how_it_ended(done: Completed) -> str:
    if done.timed_out:
        return f"timed out after {done.duration_s:.0f} s"
    if done.output_exceeded:
        return "printed more than the limit"
    return f"exited with {done.exit_code}"


def _require(done: Completed, step: str, what: str) -> None:
    if not done.ok:
        raise StepFailed(f"{step}_failed", f"{what} {how_it_ended(done)}", done.output)


def _is_judged(path: str) -> bool:
    """Sources, tests and settings, as against committed output that a build may refresh."""
    if path.endswith(TYPESCRIPT) and not is_declaration(path):
        return True
    judges = is_test_path(path) or is_declaration(path) or _SETTINGS_FILE.search(path)
    return bool(judges) and not _OUTPUT_FOLDER.search(path)
