"""Building and starting images with docker, podman or buildah."""

import json
import os
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from codegenie import Completed
from codegenie.ext import BinaryNotFound, locate, run, tail

_ANSWER_S = 120


class EngineFailed(Exception):
    """The engine could not do its part, which says nothing about the image."""


@dataclass(frozen=True)
class Engine(ABC):
    name: str
    log: Path
    timeout_s: float
    cleanup: ExitStack

    def obtain(self, image: str) -> None:
        """Pull the image, unless it is here."""
        if not self._inspect(image).ok:
            self._require("pull", "--", image, timeout_s=self.timeout_s)

    def build(
        self, context: Path, dockerfile: str, arguments: Mapping[str, str]
    ) -> tuple[str, Completed]:
        """The image's name, and how the build ended. The image is deleted when the run ends."""
        image = f"localhost/{_unique()}"
        self.cleanup.callback(self._call, "rmi", "--force", image)
        flags = ["--tag", image, "--file", str(context / dockerfile)]
        flags += [f"--build-arg={name}={value}" for name, value in arguments.items()]
        flags += [] if self.name == "buildah" else ["--force-rm"]  # it does so unasked
        # Without it, docker's container driver keeps the image to itself.
        flags += ["--load"] if self.name == "docker" and self._call("buildx", "version").ok else []
        return image, self._call("build", *flags, str(context), timeout_s=self.timeout_s)

    def command(self, image: str) -> list[str]:
        """The image's entry point and command."""
        done = self._inspect(image)
        if not done.ok:
            raise EngineFailed(tail(done.output, 3))
        found = json.loads(done.stdout)
        config = found[0]["Config"] if isinstance(found, list) else found["OCIv1"]["config"]
        return [*(config.get("Entrypoint") or ()), *(config.get("Cmd") or ())]

    @abstractmethod
    def start(
        self, image: str, command: Sequence[str], env: Mapping[str, str], seconds: float
    ) -> Completed:
        """Run `command` with no network. It is `timed_out` if it was still up after `seconds`."""

    def _inspect(self, image: str) -> Completed:
        return run([self.name, "inspect", "--type", "image", "--", image], timeout_s=_ANSWER_S)

    def _call(self, *arguments: str, timeout_s: float = _ANSWER_S) -> Completed:
        return run([self.name, *arguments], timeout_s=timeout_s, log=self.log)

    def _require(self, *arguments: str, timeout_s: float = _ANSWER_S) -> Completed:
        done = self._call(*arguments, timeout_s=timeout_s)
        if not done.ok:
            raise EngineFailed(tail(done.output, 3) or f"{self.name} {arguments[0]} timed out")
        return done

    @contextmanager
    def _container(self, *removal: str) -> Iterator[str]:
        name = _unique()
        try:
            yield name
        finally:
            self._call("rm", *removal, name)


class Docker(Engine):
    """podman takes the same commands."""

    def start(
        self, image: str, command: Sequence[str], env: Mapping[str, str], seconds: float
    ) -> Completed:
        flags = ["--detach", "--pull=never", "--network=none", "--security-opt=no-new-privileges"]
        flags += [*_variables(env), f"--entrypoint={command[0]}"]
        with self._container("--force", "--volumes") as name:
            self._require("run", "--name", name, *flags, image, *command[1:])
            ended = self._call("wait", name, timeout_s=seconds)
            state = json.loads(self._require("container", "inspect", name).stdout)[0]["State"]
            logs = self._call("logs", "--tail=500", name)
        up = bool(state["Running"])
        return replace(logs, exit_code=state["ExitCode"], timed_out=up, duration_s=ended.duration_s)


class Buildah(Engine):
    def start(
        self, image: str, command: Sequence[str], env: Mapping[str, str], seconds: float
    ) -> Completed:
        # Under chroot isolation buildah ignores --network, and it has no command that stops a
        # container. Namespaces from bwrap see to both.
        buildah = locate("buildah", os.environ.get("PATH", os.defpath))
        try:
            bwrap = locate("bwrap", os.environ.get("PATH", os.defpath))
        except BinaryNotFound:
            raise EngineFailed("buildah needs bubblewrap to cut off the network.") from None
        outer = ["bwrap"] if os.geteuid() == 0 else ["buildah", "unshare", "--", bwrap]
        outer += ["--dev-bind", "/", "/", "--proc", "/proc", "--cap-add", "ALL"]
        outer += ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent"]
        flags = ["--isolation=chroot", "--cap-drop=CAP_SYS_CHROOT,CAP_MKNOD", *_variables(env)]
        with self._container() as name:
            self._require("from", "--pull-never", "--name", name, image, timeout_s=self.timeout_s)
            inner = [buildah, "run", *flags, name, "--", *command]
            return run([*outer, *inner], timeout_s=seconds, log=self.log)


def find_engine(choice: str, log: Path, timeout_s: float, cleanup: ExitStack) -> Engine:
    faults = []
    for name in ("docker", "podman", "buildah") if choice == "auto" else (choice,):
        try:
            done = run([name, "info"], timeout_s=_ANSWER_S)
        except BinaryNotFound:
            faults.append(f"{name} is not installed.")
            continue
        if done.ok:
            return (Buildah if name == "buildah" else Docker)(name, log, timeout_s, cleanup)
        faults.append(f"{name} does not work: {tail(done.stderr.decode(errors='replace'), 2)}")
    raise EngineFailed("\n".join(faults))


def _unique() -> str:
    return f"codegenie-{uuid.uuid4().hex[:12]}"


def _variables(env: Mapping[str, str]) -> list[str]:
    return [f"--env={name}={value}" for name, value in env.items()]
