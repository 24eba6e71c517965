"""The two full jails of Linux. They build the same private root, by different means."""

import functools
import grp
import os
import pwd
import stat
from collections.abc import Mapping
from contextlib import ExitStack, suppress

from codegenie.exec.allowed import locate
from codegenie.exec.jail import SupervisedJail, descriptor_of
from codegenie.exec.job import Completed, Job
from codegenie.exec.launcher.plan import LaunchPlan
from codegenie.exec.process import run
from codegenie.exec.view import view_of

_HOME = "/run/codegenie-home"
_ORDINARY_USER = 1000


class UnshareJail(SupervisedJail):
    """Needs only the kernel: the launcher makes the system calls itself."""

    name = "unshare"
    has_loopback = True
    has_overlays = True

    def confine(self, job: Job, plan: LaunchPlan, stack: ExitStack) -> LaunchPlan:
        return _private_root(job, plan)._replace(walls="namespaces")


class BubblewrapJail(SupervisedJail):
    name = "bubblewrap"
    has_loopback = True
    has_overlays = True

    def confine(self, job: Job, plan: LaunchPlan, stack: ExitStack) -> LaunchPlan:
        bwrap = locate("bwrap", os.environ.get("PATH", os.defpath))
        plan = _private_root(job, plan)
        status = descriptor_of(b"", stack)
        files = {path: descriptor_of(os.fsencode(text), stack) for path, text in plan.files}
        options = [
            *("--unshare-all", *(["--share-net"] if plan.network or plan.shares_loopback else [])),
            *(["--unshare-user", "--uid", str(plan.seen_as)] if plan.seen_as else []),
            *("--cap-drop", "ALL", "--die-with-parent", "--new-session"),
            *("--json-status-fd", str(status), "--proc", "/proc", "--dev", "/dev"),
        ]
        for path in plan.temporary:
            options += ["--size", str(plan.memory)] if _has_size_option(bwrap) else []
            options += ["--tmpfs", path]
        for path in plan.readable:
            options += ["--ro-bind", path, path]
        for path in plan.writable:
            options += ["--bind", path, path]
        for path, target in plan.links:
            options += ["--symlink", target, path]
        for path, descriptor in files.items():
            options += ["--file", str(descriptor), path]
        for name, value in plan.env.items():
            options += ["--setenv", name, value]
        # Root may write to much of /proc/sys with no capability at all.
        options += ["--remount-ro", "/proc"] if os.geteuid() == 0 else []
        options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", plan.cwd]
        # Through a file, since a command line is there for every user of the machine to read.
        arguments = descriptor_of(b"".join(os.fsencode(word) + b"\0" for word in options), stack)
        # The host's network brings its abstract sockets. Landlock would disarm a setuid bwrap.
        scoped = plan.network and not os.stat(bwrap).st_mode & stat.S_ISUID
        return plan._replace(
            argv=[bwrap, "--args", str(arguments), "--", *plan.argv],
            env={},
            cwd="/",
            walls="scopes" if scoped else "",
            descriptors=(status, arguments, *files.values()),
        )

    def failure(self, plan: LaunchPlan, completed: Completed) -> str | None:
        # bwrap reports an exit code only for a program that it managed to start.
        started = b'"exit-code"' in os.pread(plan.descriptors[0], 4096, 0)
        return None if started else completed.stderr.decode(errors="replace")


@functools.cache
def _has_size_option(bwrap: str) -> bool:
    return "--size" in run(["bwrap", "--help"], env={"PATH": os.path.dirname(bwrap)}).output


def _private_root(job: Job, plan: LaunchPlan) -> LaunchPlan:
    view = view_of(job)
    taken = {*view.readable, *view.links}
    seen_as = _ORDINARY_USER if job.hides_root and os.geteuid() == 0 else None
    files = _name_files(seen_as or os.geteuid(), job.loopback.names if job.loopback else {})
    return plan._replace(
        seen_as=seen_as,
        env={"HOME": _HOME, "TMPDIR": "/tmp"} | plan.env,
        readable=view.readable,
        writable=view.writable,
        links=tuple(view.links.items()),
        temporary=("/tmp", "/dev/shm", _HOME),
        files=tuple(file for file in files.items() if not taken & {file[0], "/etc"}),
    )


def _name_files(uid: int, names: Mapping[str, str]) -> dict[str, str]:
    """Made up, as the host's list other people, and may lack a user who comes from LDAP."""
    gid, user, group = os.getegid(), "user", "user"
    hosts = "".join(f"{address} {name}\n" for name, address in names.items())
    with suppress(KeyError):
        user = pwd.getpwuid(uid).pw_name
    with suppress(KeyError):
        group = grp.getgrgid(gid).gr_name
    return {
        "/etc/passwd": f"{user}:x:{uid}:{gid}::{_HOME}:/bin/sh\n",
        "/etc/group": f"{group}:x:{gid}:\n",
        "/etc/hosts": f"127.0.0.1 localhost {os.uname().nodename}\n::1 localhost\n{hosts}",
        "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    }
