"""The services of one run of the tests: empty at its start, and gone at its end."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from codegenie.ext import one_line, open_loopback, remove
from codegenie_node.runtime.sandbox import Access, Sandbox
from codegenie_node.runtime.services.launch import Launch
from codegenie_node.runtime.services.release import Release, releases, unavailable
from codegenie_node.runtime.services.remarks import started
from codegenie_node.settings import TestsSettings

_HOST_NAME = re.compile(r"\w[\w.-]{0,252}", re.ASCII)


@contextmanager
def running_services(sandbox: Sandbox) -> Iterator[Access]:
    """Gives what a job needs to use them. Raises StepFailed."""
    context = sandbox.context
    if not context.jail.has_loopback:
        names = " and ".join(map(one_line, context.settings[TestsSettings].services))
        raise unavailable(
            f"the {context.jail.name} jail shares this machine's ports, so tests that need {names} "
            "could reach a real one; use the bubblewrap or unshare jail, on Linux"
        )
    wanted = context.shared(releases)
    with ExitStack() as stack:
        root = Path(tempfile.mkdtemp(dir=context.scratch, prefix="services-")).resolve()
        stack.callback(remove, root)
        loopback = open_loopback(sandbox.checkout.overlays, _aliases(wanted), stack)
        env = {"PATH": _with_clients(root / "bin", wanted, sandbox)}
        servers = []
        for release in wanted:
            context.progress(f"Starting {release} at the {sandbox.side.replace('-', ' ')}")
            name = release.service.name
            (root / name).mkdir()
            log = context.logs / f"{sandbox.side}-{name}.log"
            launch = Launch(context, release, root / name, loopback, log)
            servers.append(launch.start(stack))
            context.shared(started)[str(release)] = None
            env |= release.service.environment(launch.instance())
        readable = [root, *(release.prefix for release in wanted)]
        env = {**env, **context.settings[TestsSettings].env, "PATH": env["PATH"]}
        yield Access(env=env, readable=readable, loopback=loopback)
        for release, server in zip(wanted, servers, strict=True):
            # Tests that fail for that on both sides would pass for old failures.
            if not server.is_running:
                raise unavailable(f"{release} ended while the tests ran", server.output)


def _aliases(wanted: Sequence[Release]) -> dict[str, str]:
    aliases = [alias for release in wanted for alias in release.settings.aliases]
    for alias in aliases:
        if not _HOST_NAME.fullmatch(alias):
            raise unavailable(f"the alias `{one_line(alias)}` in tests.services is not a host name")
    return dict.fromkeys(map(str.lower, aliases), "127.0.0.1")


def _with_clients(folder: Path, wanted: Sequence[Release], sandbox: Sandbox) -> str:
    """Not a package's whole `bin`, whose other programs would hide the machine's own."""
    folder.mkdir()
    programs = {name: r.prefix / "bin" / name for r in wanted for name in r.service.clients}
    for name, program in programs.items():
        if program.exists():
            (folder / name).symlink_to(program)
    own = {
        **sandbox.downloaded.toolchain.environment,
        **sandbox.context.settings[TestsSettings].env,
    }
    return os.pathsep.join([str(folder), own["PATH"]])
