"""A checkout with its dependencies in place, and the way to run programs on it in the jail."""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from codegenie import Completed, Job, Snapshot
from codegenie.ext import JailSettings, RunContext
from codegenie_node.managers.download import Downloaded
from codegenie_node.managers.protocol import manager_of
from codegenie_node.project.manifest import manifests
from codegenie_node.project.scripts import Script
from codegenie_node.runtime.checkout import Checkout, add_dependencies, met_an_overlays_limits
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


_NOTHING_MORE = Access()


@dataclass(frozen=True)
class Sandbox:
    context: RunContext
    side: str
    """For messages and logs: `base` or `head`."""
    downloaded: Downloaded
    checkout: Checkout
    writes: ScriptWrites

    @property
    def snapshot(self) -> Snapshot:
        return self.checkout.snapshot

    def run(
        self,
        argv: Sequence[str],
        step: str,
        timeout_s: float,
        access: Access = _NOTHING_MORE,
        folder: str = "",
    ) -> Completed:
        """Run a tool of ours, offline. Its output goes to the log of `step`."""
        toolchain = self.downloaded.toolchain
        job = Job(
            argv=argv,
            root=self.checkout.root,
            cwd=self.checkout.project / folder,
            env={**toolchain.environment, "npm_config_offline": "true", **(access.env or {})},
            readable=[*toolchain.readable, *access.readable],
            writable=access.writable,
            overlays=self.checkout.overlays,
            timeout_s=timeout_s,
            memory_mb=self.context.settings[JailSettings].memory_mb,
            log=self.context.logs / f"{self.side}-{step}.log",
        )
        return self.context.jail.run(job)

    def run_script(
        self,
        script: Script | list[str],
        step: str,
        settings: StepSettings,
        access: Access = _NOTHING_MORE,
    ) -> Completed:
        """Run the project's code, or a dependency's, and watch what it writes. Raises NeedsCopy."""
        if isinstance(script, list):
            argv, folder = script, ""
        elif script.name is None:
            argv, folder = ["npm", "exec", "--call", script.command], script.folder
        else:
            argv, folder = [*self.downloaded.toolchain.manager, "run", script.name], script.folder
        self.writes.start()
        access = replace(access, env={**settings.env, **(access.env or {})})
        done = self.run(argv, step, settings.timeout_s, access, folder)
        if self.checkout.overlays and met_an_overlays_limits(done):
            raise NeedsCopy
        return done


def open_sandbox(
    context: RunContext, side: str, downloaded: Downloaded, mounts: ExitStack | None
) -> Sandbox:
    """Runs nothing. With `mounts`, the dependencies are an overlay where this machine has them."""
    snapshot = downloaded.snapshot
    checkout = Checkout(snapshot, context.scratch / side)
    trust_settings(context.base, checkout)
    if context.settings[InstallSettings].enabled:
        context.progress(f"Installing the {side}'s dependencies")
        for manifest in manifests(snapshot):
            checkout.clear(posixpath.join(manifest.folder, "node_modules"))
        add_dependencies(downloaded, checkout, mounts)
        for path, content in manager_of(snapshot).relocate(downloaded, checkout.project):
            checkout.write(path, content)
    return Sandbox(context, side, downloaded, checkout, ScriptWrites(checkout, downloaded))
