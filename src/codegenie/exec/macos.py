"""The jail of macOS: sandbox-exec, with a profile that denies whatever it does not list."""

from contextlib import ExitStack

from codegenie.exec.allowed import locate
from codegenie.exec.jail import SupervisedJail, with_scratch
from codegenie.exec.job import Completed, Job
from codegenie.exec.launcher.plan import LaunchPlan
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
_LOOPBACK = """\
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"""
_NETWORK = """\
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.dnssd.service") (global-name "com.apple.trustd.agent"))
"""


class SandboxExecJail(SupervisedJail):
    name = "sandbox-exec"
    weakness = "Project code could reach servers on localhost, which macOS cannot make private."

    def confine(self, job: Job, plan: LaunchPlan, stack: ExitStack) -> LaunchPlan:
        program = locate("sandbox-exec", "/usr/bin")
        job, plan = with_scratch(job, plan, stack)
        options = sandbox_options(view_of(job, (*SYSTEM, *_MACOS)), job.network)
        return plan._replace(argv=[program, *options, *plan.argv])

    def failure(self, plan: LaunchPlan, completed: Completed) -> str | None:
        refused = completed.exit_code != 0 and completed.stderr.startswith(b"sandbox-exec: ")
        return completed.stderr.decode(errors="replace") if refused else None


def sandbox_options(view: View, network: bool) -> list[str]:
    """The profile and its parameters. Paths go in as parameters, so none is read as a rule."""
    profile = _ALWAYS + (_NETWORK if network else _LOOPBACK)
    parameters = []
    for kind, paths, rights in (
        ("READ", view.readable, "file-read* file-map-executable"),
        ("WRITE", view.writable, "file-read* file-map-executable file-write* network*"),
    ):
        for index, path in enumerate(paths):
            parameters += ["-D", f"{kind}_{index}={path}"]
            profile += f'(allow {rights} (subpath (param "{kind}_{index}")))\n'
    return [*parameters, "-p", profile]
