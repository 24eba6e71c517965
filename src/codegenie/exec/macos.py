"""The jail of macOS: sandbox-exec, with a profile that denies whatever it does not list."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import PurePath

from codegenie.cache import cache_dir
from codegenie.exec.allowed import locate
from codegenie.exec.jail import SupervisedJail, with_scratch
from codegenie.exec.job import Completed, Job
from codegenie.exec.launcher.plan import LaunchPlan
from codegenie.exec.shared_tmp import SharedTmp
from codegenie.exec.view import SYSTEM, View, view_of

# Not all of /System: /System/Volumes/Data is a second way to the home folders.
_MACOS = (
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes"),
    *("/Library/Apple", "/Library/Developer/CommandLineTools", "/Applications/Xcode.app"),
    *("/var/db/dyld", "/var/db/timezone", "/var/select", "/etc/hosts"),
    *(
        f"{homebrew}/{name}"
        for homebrew in ("/opt/homebrew", "/usr/local")
        for name in ("bin", "lib", "opt", "Cellar", "etc/openssl@3", "etc/ca-certificates")
    ),
)
_ALWAYS = """\
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""
# The extension marks the terminals that the job opened itself, so the user's stay closed.
_TERMINALS = """\
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx") (literal "/dev/tty"))
(allow file-read* file-write* file-ioctl \
(require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
"""
# Making a Unix socket involves no path. Where it may bind or connect is up to the writable folders.
# "localhost" would not match a socket for both IPv4 and IPv6 that is bound to 127.0.0.1.
_SERVERS = """\
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "*:*"))
"""
_LOOPBACK = """\
(allow network-outbound (remote ip "localhost:*"))
"""
_NETWORK = """\
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.dnssd.service") (global-name "com.apple.trustd.agent"))
"""
_TMP = SharedTmp("/private/tmp")
_IN_TMP = f'(regex #"^{_TMP.path}/.")'
_OUR_FOLDERS = f'(regex #"^{_TMP.path}/codegenie-")'
_MAX_CLOSED = 300
"""A profile's size is limited. With more than this in /tmp, all of it stays closed."""


class SandboxExecJail(SupervisedJail):
    name = "sandbox-exec"
    weakness = "Project code shared localhost and /tmp, which macOS cannot make private."

    def confine(self, job: Job, plan: LaunchPlan, stack: ExitStack) -> LaunchPlan:
        program = locate("sandbox-exec", "/usr/bin")
        job, plan = with_scratch(job, plan, stack)
        closed = [*stack.enter_context(_TMP.in_use()), str(cache_dir())]
        options = sandbox_options(view_of(job, (*SYSTEM, *_MACOS)), job.network, closed)
        return plan._replace(argv=[program, *options, *plan.argv])

    def failure(self, plan: LaunchPlan, completed: Completed) -> str | None:
        refused = completed.exit_code != 0 and completed.stderr.startswith(b"sandbox-exec: ")
        return completed.stderr.decode(errors="replace") if refused else None


def sandbox_options(view: View, network: bool, closed_in_tmp: Sequence[str]) -> list[str]:
    """The profile and its parameters. Paths go in as parameters, so none is read as a rule."""
    parameters: list[str] = []

    def filters(kind: str, match: str, paths: Sequence[str]) -> list[str]:
        for index, path in enumerate(paths):
            parameters.extend(["-D", f"{kind}_{index}={path}"])
        return [f'({match} (param "{kind}_{index}"))' for index in range(len(paths))]

    profile = _ALWAYS + _TERMINALS + _SERVERS + (_NETWORK if network else _LOOPBACK)
    # Bun lists each folder above its project, and gives up if it can't.
    above = sorted({str(folder) for path in view.writable for folder in PurePath(path).parents})
    for kind, match, paths, rights in (
        ("READ", "subpath", view.readable, "file-read* file-map-executable"),
        ("WRITE", "subpath", view.writable, "file-read* file-map-executable file-write* network*"),
        ("ABOVE", "literal", above, "file-read-data"),
    ):
        profile += "".join(f"(allow {rights} {place})\n" for place in filters(kind, match, paths))
    if len(closed_in_tmp) <= _MAX_CLOSED:
        closed = [_OUR_FOLDERS, *filters("CLOSED", "subpath", closed_in_tmp)]
        exceptions = " ".join(f"(require-not {place})" for place in closed)
        profile += f"(allow file-read* file-write* (require-all {_IN_TMP} {exceptions}))\n"
    return [*parameters, "-p", profile]
