"""What all jails share: the environment, the supervisor, and noticing a failed start."""

import fcntl
import os
import tempfile
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.exec.allowed import locate
from codegenie.exec.job import Completed, Job
from codegenie.exec.launcher.plan import STARTED, LaunchPlan
from codegenie.exec.process import execute_launcher
from codegenie.exec.shortage import kernel_kills, shortage
from codegenie.exec.transcript import Transcript
from codegenie.files import remove
from codegenie.text import one_line, tail

DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin"


class JailFailed(CodegenieError):
    """The jail itself failed, so nothing is known about the program."""

    def __init__(self, jail: str, program: str, cause: str) -> None:
        self.cause = one_line(cause).rstrip(".") or "it ended without a word"
        super().__init__(
            f"The {jail} jail could not run `{program}`: {self.cause}.",
            "Run `codegenie doctor` to check the jails on this machine.",
        )


class SubprocessJail(ABC):
    """Runs code that is not trusted."""

    name: str
    weakness: str | None = None
    """What it does not protect against, in one sentence for reports."""
    has_overlays: bool = False
    has_loopback: bool = False
    """Whether a job's loopback is apart from this machine's."""

    @abstractmethod
    def run(self, job: Job) -> Completed:
        """Run the job to its end. Raises CodegenieError if it could not be started."""


class UnusedJail(SubprocessJail):
    """For a run whose plugins all say that they need no jail."""

    name = "none"

    def run(self, job: Job) -> Completed:
        raise CodegenieError(f"`{job.argv[0]}` can't run: its plugin says that it needs no jail.")


class WatchedJail(SubprocessJail):
    """Raises if a job fails for lack of memory or disk, so that nothing takes that for a result."""

    def __init__(self, jail: SubprocessJail) -> None:
        self._jail = jail
        self.name, self.weakness, self.has_overlays = jail.name, jail.weakness, jail.has_overlays
        self.has_loopback = jail.has_loopback

    def run(self, job: Job) -> Completed:
        kills = kernel_kills()
        done = self._jail.run(job)
        lacked = shortage(job, done, kernel_killed=kernel_kills() != kills)
        if lacked and not done.ok:
            raise lacked
        return replace(done, shortage=lacked)


class SupervisedJail(SubprocessJail):
    """A jail whose processes are started, and all ended, by the launcher."""

    @abstractmethod
    def confine(self, job: Job, plan: LaunchPlan, stack: ExitStack) -> LaunchPlan:
        """Add this jail's walls to a plan that has none. `stack` closes after the run."""

    def failure(self, plan: LaunchPlan, completed: Completed) -> str | None:
        """Why a wrapper program, which the launcher did start, did not start the job."""
        return None

    def run(self, job: Job) -> Completed:
        if not job.hosts or job.network:
            return self._supervise(job)
        from codegenie.exec.gateway import with_gateway  # few jobs need HTTP and TLS

        with ExitStack() as stack:
            job, proxy = with_gateway(job, stack, has_loopback=self.has_loopback)
            done = self._supervise(job)
        notes = "".join(
            f"\nThe listed host {host} could not be reached from this machine: {cause}.\n"
            for host, cause in proxy.unreachable.copy().items()
        )
        return replace(
            done, stderr=done.stderr + notes.encode(), refused_hosts=tuple(proxy.refused.copy())
        )

    def _supervise(self, job: Job) -> Completed:
        bare = _bare_plan(job)
        with ExitStack() as stack:
            try:
                plan = self.confine(job, bare, stack)
                report = descriptor_of(b"", stack)
            except OSError as error:
                raise JailFailed(self.name, job.argv[0], str(error)) from None
            passed = (report, *plan.descriptors, *plan.namespaces)
            transcript = Transcript(job.argv, job.max_output, job.log, job.secrets, job.listener)
            with transcript:
                completed = execute_launcher("supervisor", plan, passed, transcript, job.timeout_s)
            if completed.timed_out or completed.output_exceeded:
                return completed
            said = os.pread(report, 4096, 0)
            cause = self.failure(plan, completed)
            if said != STARTED:
                cause = said.removeprefix(STARTED).decode(errors="replace")
            if cause is not None:
                raise JailFailed(self.name, job.argv[0], cause or tail(completed.output, 2))
            return completed


def _bare_plan(job: Job) -> LaunchPlan:
    cwd = Path(job.root, job.cwd or "").absolute()
    for folder in (job.root, cwd, *job.writable):
        if not os.path.isdir(folder):
            raise CodegenieError(f"`{job.argv[0]}` cannot run: {folder} is not a folder.")
    env = {"PATH": DEFAULT_PATH, "LANG": "C.UTF-8", **job.env}
    for name, value in env.items():
        if not name or "=" in name or "\0" in name + value:
            raise CodegenieError(
                f"`{one_line(name)}` cannot be set as an environment variable.",
                "Give it a name without `=`, and a value without NUL characters.",
            )
    if any("\0" in argument for argument in job.argv):
        raise CodegenieError(f"An argument of `{one_line(job.argv[0])}` holds a NUL character.")
    view = str(job.overlays.view) if job.overlays else ""
    namespaces = job.overlays.namespaces if job.overlays else ()
    if job.loopback:
        namespaces = (*(namespaces or [job.loopback.user]), job.loopback.network)
    program = locate(job.argv[0], env["PATH"], Path(f"{view}{cwd}")).removeprefix(view)
    argv = [program, *map(os.fspath, job.argv[1:])]
    plan = LaunchPlan(argv, env, str(cwd), job.memory_mb << 20, job.network)
    return plan._replace(namespaces=namespaces, shares_loopback=job.loopback is not None)


def descriptor_of(data: bytes, stack: ExitStack) -> int:
    """A file without a name that holds `data`, for a child to inherit."""
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        # If our own stdin is closed, the file has its number, which the child's stdin will take.
        descriptor = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, 3)
    stack.callback(os.close, descriptor)
    return descriptor


def with_scratch(job: Job, plan: LaunchPlan, stack: ExitStack) -> tuple[Job, LaunchPlan]:
    """Give an empty HOME and TMPDIR on the host, for jails that cannot mount their own."""
    scratch = Path(tempfile.mkdtemp(prefix="codegenie-")).resolve()
    stack.callback(remove, scratch)
    folders = {"HOME": scratch / "home", "TMPDIR": scratch / "tmp"}
    for folder in folders.values():
        folder.mkdir()
    env = {name: str(folder) for name, folder in folders.items()} | plan.env
    job = replace(job, writable=(*job.writable, scratch))
    return job, plan._replace(env=env, scratch=str(scratch))
