"""Starting one server, in a jail of its own that shares only its loopback with the tests."""

import re
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from codegenie import Job
from codegenie.ext import JailSettings, Loopback, RunContext, Server, cache_key, cached_folder
from codegenie_node.managers.toolchain import how_it_ended
from codegenie_node.runtime.node import tools_of
from codegenie_node.runtime.services.protocol import Instance
from codegenie_node.runtime.services.release import Release, unavailable

_PROGRAM = "./service"
_START_TIMEOUT_S = 180
_LONGEST_LIFE_S = 7 * 86_400


@dataclass(frozen=True)
class Launch:
    context: RunContext
    release: Release
    folder: Path
    loopback: Loopback | None
    log: Path

    def instance(self) -> Instance:
        service, settings, prefix, version = self.release
        return Instance(
            settings=settings,
            version=version,
            prefix=prefix,
            port=settings.port or service.port,
            folder=self.folder,
            run=lambda command: self._finish(self._job(command)),
            run_node=self._run_node,
        )

    def start(self, stack: ExitStack) -> Server:
        """It is ready on return, and ends when `stack` closes. Raises StepFailed."""
        service, instance = self.release.service, self.instance()
        self._make_data()
        job = replace(self._job(service.command(instance)), timeout_s=_LONGEST_LIFE_S)
        ready = re.compile(service.ready.encode())
        server = stack.enter_context(Server(self.context.jail, job, ready))
        if not server.wait_until_ready(_START_TIMEOUT_S):
            how = f"was not ready in {_START_TIMEOUT_S} s" if server.is_running else "did not start"
            raise unavailable(f"{self.release} {how}", server.output)
        service.prepare(instance)
        return server

    def _make_data(self) -> None:
        data = self.folder / "data"
        with self.pristine() as pristine:
            if pristine is None:
                return data.mkdir()
            shutil.copytree(pristine / "data", data, copy_function=shutil.copyfile)
        return data.chmod(0o700)

    def pristine(self) -> AbstractContextManager[Path | None]:
        """The cached files of a server that has never run, if it needs any."""
        initialise = self.release.service.initialise
        if not (command := initialise(replace(self, folder=Path()).instance())):
            return nullcontext()

        def fill(pristine: Path) -> None:
            first = replace(self, folder=pristine, loopback=None)
            self._finish(first._job(initialise(first.instance())))
            (pristine / _PROGRAM).unlink()

        key = cache_key(str(self.release.prefix), self.release.version, command)
        return cached_folder("services", key, fill)

    def _job(self, command: Sequence[str]) -> Job:
        prefix, link = self.release.prefix, self.folder / _PROGRAM
        program = prefix / "bin" / Path(command[0]).name
        if not program.is_file():
            raise unavailable(f"{self.release} has no program `{command[0]}`")
        link.unlink(missing_ok=True)
        link.symlink_to(program)
        return Job(
            argv=[_PROGRAM, *command[1:]],
            root=self.folder,
            readable=[prefix],
            loopback=self.loopback,
            hides_root=True,
            memory_mb=self.context.settings[JailSettings].memory_mb,
            log=self.log,
        )

    def _run_node(self, package: str, arguments: Sequence[str]) -> None:
        tools = self.context.shared(tools_of)
        installed = tools.package(package)
        job = Job(
            argv=["node", *arguments],
            root=self.folder,
            env={**tools.npm.environment, "NODE_PATH": str(installed / "node_modules")},
            readable=[*tools.npm.readable, installed],
            loopback=self.loopback,
            log=self.log,
        )
        self._finish(job)

    def _finish(self, job: Job) -> None:
        if not (done := self.context.jail.run(job)).ok:
            raise unavailable(f"setting up {self.release} {how_it_ended(done)}", done.output)
