"""A checkout with its dependencies in place, and the way to run programs on it in the jail."""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from codegenie import Completed, Job, Snapshot
from codegenie.ext import JailSettings, Loopback, OutOfMemory, RunContext, background_work, decode
from codegenie_node.managers.download import Downloaded
from codegenie_node.managers.package_map import is_downloaded, locate, read_downloaded
from codegenie_node.managers.protocol import manager_of
from codegenie_node.project.manifest import manifests
from codegenie_node.project.scripts import Script
from codegenie_node.runtime.ahead import Crowded, running_ahead
from codegenie_node.runtime.checkout import Checkout, add_dependencies, met_an_overlays_limits
from codegenie_node.runtime.hosts import note_refusals, with_hosts
from codegenie_node.runtime.sealed import SealedFiles
from codegenie_node.runtime.writes import ScriptWrites, trust_settings
from codegenie_node.settings import InstallSettings, StepSettings


class NeedsCopy(Exception):
    """A script tried what only a real copy of the dependencies allows."""


@dataclass(frozen=True, kw_only=True)
class Access:
    """What one program is given besides the sandbox."""

    env: Mapping[str, str] | None = None
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    loopback: Loopback | None = None
    instead: Path | None = None
    """A folder to write to in place of the checkout, which it may then only read."""
    launcher: Sequence[str] = ()
    """The start of a command line that runs the program."""


_NOTHING_MORE = Access()


@dataclass(frozen=True)
class Sandbox:
    context: RunContext
    side: str
    """For messages and logs: `base` or `head`."""
    downloaded: Downloaded
    checkout: Checkout
    writes: ScriptWrites
    sealed: SealedFiles

    @property
    def snapshot(self) -> Snapshot:
        return self.checkout.snapshot

    def text_or_none(self, path: str) -> str | None:
        """As the checkout's, but a path through `node_modules` also works where there is none."""
        path = locate(self.downloaded, path)
        if ".zip/" not in path or not is_downloaded(self.downloaded, path):
            return self.checkout.text_or_none(path)
        content = read_downloaded(self.downloaded, path)
        return None if content is None else decode(content)

    def shell(self, command: str) -> list[str]:
        """The command line that runs `command` with the project's programs."""
        # npm passes the command on in this variable, and an `npx` inside would obey it too.
        return [*self.downloaded.toolchain.shell, f"unset npm_config_call; {command}"]

    def run(
        self,
        argv: Sequence[str],
        step: str,
        timeout_s: float,
        access: Access = _NOTHING_MORE,
        folder: str = "",
    ) -> Completed:
        """Run a tool of ours, offline but for the hosts of `step`, whose log gets its output.

        Raises Crowded, but only up to the set-up of the tests.
        """
        toolchain = self.downloaded.toolchain
        read_only = [self.checkout.root] if access.instead else []
        job = Job(
            argv=[*access.launcher, *argv],
            root=access.instead or self.checkout.root,
            cwd=self.checkout.project / folder,
            env={**toolchain.environment, **(access.env or {})},
            readable=[*toolchain.readable, *access.readable, *read_only],
            writable=access.writable,
            overlays=self.checkout.overlays,
            loopback=access.loopback,
            timeout_s=timeout_s,
            memory_mb=self.context.settings[JailSettings].memory_mb,
            log=self.context.logs / f"{self.side}-{step}.log",
        )
        done = self._unless_crowded(with_hosts(job, self.context, step))
        note_refusals(self.context, step, done)
        return done

    def _unless_crowded(self, job: Job) -> Completed:
        beside, behind = running_ahead(self.context), background_work()
        if not beside and not behind:
            return self.context.jail.run(job)
        with suppress(OutOfMemory):
            if not (done := self.context.jail.run(job)).timed_out:
                return done
        for ahead in beside:
            ahead.stop()
        for thread in behind:
            thread.join()
        raise Crowded

    def run_script(
        self,
        script: Script | list[str],
        step: str,
        settings: StepSettings,
        access: Access = _NOTHING_MORE,
    ) -> Completed:
        """Run the project's code, or a dependency's, and watch what it writes. Raises NeedsCopy."""
        toolchain = self.downloaded.toolchain
        if isinstance(script, list):
            argv, folder = script, ""
        elif script.name is None:
            argv, folder = self.shell(script.command), script.folder
        else:
            argv, folder = [*toolchain.manager, "run", script.name], script.folder
        self.writes.start()
        access = replace(access, env={**settings.env, **(access.env or {})})
        done = self.run(argv, step, settings.timeout_s, access, folder)
        if self.checkout.overlays and met_an_overlays_limits(done):
            raise NeedsCopy
        if altered := self.sealed.altered():
            # Whatever it reports may come from a runner of its own making.
            said = f"\nA script has changed {altered[0]}, which only the install may write.\n"
            return replace(done, exit_code=done.exit_code or 1, stderr=done.stderr + said.encode())
        return done


def open_sandbox(
    context: RunContext, side: str, downloaded: Downloaded, root: Path, mounts: ExitStack | None
) -> Sandbox:
    """Runs nothing. With `mounts`, the dependencies are an overlay where this machine has them."""
    snapshot = downloaded.snapshot
    checkout = Checkout(snapshot, root)
    trust_settings(context.base, checkout)
    for path in downloaded.unwanted:
        checkout.give_to_install(path)
    if context.settings[InstallSettings].enabled:
        context.progress(f"Installing the {side}'s dependencies")
        for manifest in manifests(snapshot):
            checkout.clear(posixpath.join(manifest.folder, "node_modules"))
        add_dependencies(downloaded, checkout, mounts)
        for path, content in manager_of(snapshot).relocate(downloaded, checkout.project):
            checkout.write(path, content)
    writes, sealed = ScriptWrites(checkout, downloaded), SealedFiles(checkout, downloaded)
    return Sandbox(context, side, downloaded, checkout, writes, sealed)
