"""Starts the program that the plan on stdin names, and ends everything that it started.

codegenie keeps stdin open, so its end means that codegenie has died.
"""

import marshal
import os
import resource
import select
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from . import kernel, landlock, private_root
from .plan import STARTED, LaunchPlan

_LINUX = sys.platform == "linux"
_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_WATCHED = {signal.SIGCHLD, *_STOP_SIGNALS}


def main() -> NoReturn:
    report = int(sys.argv[2])
    os.set_inheritable(report, False)
    plan = LaunchPlan(*marshal.load(sys.stdin.buffer))
    if _LINUX:
        # Orphans become our children, even those that left the session.
        kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
    signal.pthread_sigmask(signal.SIG_SETMASK, _WATCHED)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    child = os.fork()
    if child == 0:
        try:
            _start(plan, report)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            os.write(report, os.fsencode(f"{place}{error.strerror}"))
        except Exception as error:
            os.write(report, os.fsencode(repr(error)))
        finally:
            os._exit(127)
    code = _watch(child)
    _end_descendants(child)
    if code is None:
        code = 128 + signal.SIGKILL
        os.write(report, b"it was stopped from outside")
    if plan.scratch and select.select([0], [], [], 0)[0]:
        import shutil

        shutil.rmtree(plan.scratch, ignore_errors=True)
    os._exit(code)


def _start(plan: LaunchPlan, report: int) -> NoReturn:
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for namespace in plan.namespaces:
        kernel.call("setns", namespace, 0)
        os.close(namespace)
    if _LINUX:
        kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
    _put_up_walls(plan, report)
    os.chdir(plan.cwd)
    for number in (signal.SIGPIPE, signal.SIGXFSZ, *_STOP_SIGNALS):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    _limit(resource.RLIMIT_CORE, 0)
    if _LINUX:
        # RLIMIT_AS would break WebAssembly, which reserves far more than it uses.
        _limit(resource.RLIMIT_DATA, plan.memory)
    os.write(report, STARTED)
    os.execve(plan.argv[0], plan.argv, plan.env)


def _put_up_walls(plan: LaunchPlan, report: int) -> None:
    if plan.walls == "scopes":
        landlock.scope()
    elif plan.walls == "landlock":
        kernel.drop_privileges()
        landlock.restrict(plan.readable, plan.writable)
    elif plan.walls == "namespaces":
        private_root.unshare(plan)
        _continue_in_child(report)
        kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
        private_root.enter(plan)
        kernel.drop_privileges()
        kernel.prctl(kernel.PR_SET_DUMPABLE, 0)
        # The program must not be process 1, which has to reap orphans and is deaf to signals.
        _continue_in_child(report)
        os.setsid()
        if landlock.abi() >= landlock.FIRST_USABLE_ABI:
            landlock.restrict(["/"], [*plan.writable, *plan.temporary, "/dev/pts"])


def _continue_in_child(report: int) -> None:
    """Fork. The parent only reaps, and exits as the child does."""
    if child := os.fork():
        os.close(report)
        while (ended := os.wait())[0] != child:
            pass
        os._exit(_exit_code(ended[1]))


def _limit(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(kind, (value, value))


def _watch(child: int) -> int | None:
    """The child's exit code, or None once it has to be stopped."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in _WATCHED:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    while True:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return _exit_code(ended[1])
        orphaned = 0 in select.select([0, signals], [], [])[0]
        if orphaned or _STOP_SIGNALS.intersection(os.read(signals, 4096)):
            return None


def _end_descendants(child: int) -> None:
    """Kill a generation at a time: each one that dies hands its children to us."""
    with suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            killed = [pid for pid in (_children() if _LINUX else [child]) if _kill(pid)]
            if not killed:
                return
            for pid in killed:
                os.waitpid(pid, 0)


def _kill(pid: int) -> bool:
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)
        return True
    return False


def _children() -> list[int]:
    children = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(name))
    return children


def _exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code
