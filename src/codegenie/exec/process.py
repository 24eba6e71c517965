"""Starting a child, reading what it prints, and making sure that it ends."""

import fcntl
import marshal
import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from codegenie.errors import CodegenieError
from codegenie.exec.allowed import locate
from codegenie.exec.job import MAX_OUTPUT_BYTES, Completed
from codegenie.exec.transcript import STDERR, STDOUT, Transcript

_CHUNK = 1 << 16
_SUPERVISOR_GRACE_S = 10
_LONGEST_WAIT_S = 3600
_BOOTSTRAP = "import sys; sys.path.append(sys.argv[1]); import launcher.{} as m; m.main()"
_INTERPRETER_VARIABLES = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")

_running: set["_Child"] = set()
_employers: WeakKeyDictionary[threading.Thread, tuple[threading.Thread, ...]] = WeakKeyDictionary()


def run(
    argv: Sequence[str],
    *,
    cwd: Path | str | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes | None = None,
    timeout_s: float = 600,
    max_output: int = MAX_OUTPUT_BYTES,
    log: Path | None = None,
) -> Completed:
    """Run a trusted tool on the host, with no shell and no terminal. `env=None` inherits."""
    program = locate(argv[0], (env or {}).get("PATH", os.environ.get("PATH", os.defpath)))
    with Transcript(argv, max_output, log) as transcript:
        return execute(
            [program, *argv[1:]], transcript, cwd=cwd, env=env, stdin=stdin, timeout_s=timeout_s
        )


def execute_launcher(
    module: str,
    request: Sequence[Any],
    descriptors: Sequence[int],
    transcript: Transcript,
    timeout_s: float,
) -> Completed:
    """Run a module of the `launcher` package, which answers through the first of `descriptors`."""
    python = [locate("python", ""), "-I", "-S", "-X", "utf8", "-c", _BOOTSTRAP.format(module)]
    return execute(
        [*python, str(Path(__file__).parent), str(descriptors[0])],
        transcript,
        cwd="/",
        env={key: os.environ[key] for key in _INTERPRETER_VARIABLES if key in os.environ},
        stdin=marshal.dumps(tuple(request)),
        timeout_s=timeout_s,
        pass_fds=descriptors,
        supervisor=module == "supervisor",
    )


def stop_all() -> None:
    """End every running child. Each call that was waiting for one raises CodegenieError."""
    _cancel(_running.copy())


def stop_children_of(thread: threading.Thread) -> None:
    """As `stop_all`, for those that one thread, or any that works for it, has started."""
    _cancel({child for child in _running.copy() if thread in child.threads})


def work_for(thread: threading.Thread) -> None:
    """From now on, the children of the calling thread also count as those of `thread`."""
    _employers[threading.current_thread()] = (thread, *employers_of(thread))


def employers_of(thread: threading.Thread) -> tuple[threading.Thread, ...]:
    """Those that it works for, the nearest first."""
    return _employers.get(thread, ())


def end_thread(thread: threading.Thread) -> None:
    """Stop its children until it has ended: again and again, since it may be between two."""
    while thread.is_alive():
        stop_children_of(thread)
        thread.join(0.02)


def _cancel(children: set["_Child"]) -> None:
    for child in children:
        child.cancelled = True
    for child in children:
        child.stop()


def execute(
    command: Sequence[str],
    transcript: Transcript,
    *,
    cwd: Path | str | None,
    env: Mapping[str, str] | None,
    stdin: bytes | None,
    timeout_s: float,
    pass_fds: Sequence[int] = (),
    supervisor: bool = False,
) -> Completed:
    """Run a program that `locate` found.

    A `supervisor` ends its own descendants, on SIGTERM or when its stdin closes.
    """
    _keep_exit_codes()
    started = time.monotonic()
    with ExitStack() as stack:
        tether = () if supervisor else (_tether(stack),)
        try:
            process = subprocess.Popen(
                command,
                bufsize=0,
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=(*pass_fds, *tether),
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise CodegenieError(f"`{transcript.program}` could not start: {error}.") from None
        child = _Child(process, supervisor)
        stack.callback(child.close)
        _running.add(child)
        for descriptor in tether:
            _kill_group_on_hangup(descriptor, process.pid)
        timed_out = not child.communicate(stdin or b"", transcript, started + timeout_s)
        if timed_out or transcript.exceeded:
            transcript.cut_short()
    if child.cancelled:
        # Returning would let the caller take the kill for the program's own result.
        raise CodegenieError(f"`{transcript.program}` was stopped before it finished.")
    return Completed(
        exit_code=process.returncode if process.returncode >= 0 else 128 - process.returncode,
        stdout=transcript.output(STDOUT),
        stderr=transcript.output(STDERR),
        duration_s=time.monotonic() - started,
        timed_out=timed_out,
        output_exceeded=transcript.exceeded,
    )


def _keep_exit_codes() -> None:
    """A parent can leave SIGCHLD ignored. Python then reports exit code 0 for every child."""
    if signal.getsignal(signal.SIGCHLD) != signal.SIG_IGN:
        return
    if threading.current_thread() is not threading.main_thread():
        raise CodegenieError(
            "SIGCHLD is ignored, so the exit code of a program cannot be known.",
            "Call `signal.signal(signal.SIGCHLD, signal.SIG_DFL)` in the main thread first.",
        )
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def _tether(stack: ExitStack) -> int:
    """The reading end of a pipe that hangs up when this process dies, however it dies."""
    ends = os.pipe()
    for end in ends:
        stack.callback(os.close, end)
    return ends[0]


def _kill_group_on_hangup(descriptor: int, group: int) -> None:
    """Have the kernel do it. PR_SET_PDEATHSIG needs a preexec_fn, and misses grandchildren."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETOWN, -group)
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_ASYNC)


class _Child:
    def __init__(self, process: subprocess.Popen[bytes], supervisor: bool) -> None:
        self.cancelled = False
        own = threading.current_thread()
        self.threads = (own, *employers_of(own))
        self._process = process
        self._supervisor = supervisor
        self._ended = threading.Event()
        # The end of its output doesn't tell that it has ended: a grandchild may hold the pipes.
        self._end_notice, notify = os.pipe()
        threading.Thread(target=self._wait, args=(notify,), daemon=True).start()

    def _wait(self, notify: int) -> None:
        self._process.wait()
        self._kill_group()
        self._ended.set()
        os.close(notify)

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def stop(self) -> None:
        if self._supervisor:
            self._process.terminate()
            self._ended.wait(_SUPERVISOR_GRACE_S)
        if not self._ended.is_set():
            self._kill_group()
            self._ended.wait()

    def close(self) -> None:
        try:
            self.stop()
        finally:
            _running.discard(self)
            os.close(self._end_notice)
            for pipe in (self._process.stdin, self._process.stdout, self._process.stderr):
                if pipe:
                    pipe.close()

    def communicate(self, stdin: bytes, transcript: Transcript, deadline: float) -> bool:
        """Feed and read it until it ends or prints too much. False if time ran out first."""
        process, unsent, ended = self._process, memoryview(stdin), False
        assert process.stdout
        assert process.stderr
        with selectors.PollSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ, STDOUT)
            selector.register(process.stderr, selectors.EVENT_READ, STDERR)
            selector.register(self._end_notice, selectors.EVENT_READ)
            if process.stdin:
                os.set_blocking(process.stdin.fileno(), False)
                selector.register(process.stdin, selectors.EVENT_WRITE)
            while not transcript.exceeded:
                left = deadline - time.monotonic()
                ready = selector.select(0 if ended else min(left, _LONGEST_WAIT_S))
                if ended and not ready:
                    break
                if left <= 0 and not self._ended.is_set():
                    return False
                for key, _ in ready:
                    if key.fd == self._end_notice:
                        ended = True
                        selector.unregister(key.fd)
                    elif key.fileobj is process.stdin:
                        unsent = self._feed(selector, unsent)
                    elif chunk := os.read(key.fd, _CHUNK):
                        transcript.add(key.data, chunk)
                    else:
                        selector.unregister(key.fd)
        return True

    def _feed(self, selector: selectors.BaseSelector, unsent: memoryview) -> memoryview:
        pipe = self._process.stdin
        assert pipe
        try:
            unsent = unsent[os.write(pipe.fileno(), unsent[:_CHUNK]) :]
        except BrokenPipeError:
            unsent = unsent[:0]
        if not unsent:
            selector.unregister(pipe)
            if not self._supervisor:
                pipe.close()
        return unsent
