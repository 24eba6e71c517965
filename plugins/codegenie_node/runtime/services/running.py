"""The services of one run of the tests: empty at its start, and gone at its end."""

import errno
import os
import re
import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from codegenie.ext import RunContext, Server, one_line, open_loopback, remove
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.sandbox import Access, Sandbox
from codegenie_node.runtime.services.launch import Launch
from codegenie_node.runtime.services.release import Release, releases, unavailable, wanted_services
from codegenie_node.runtime.services.remarks import ServiceRecord
from codegenie_node.settings import TestsSettings

_HOST_NAME = re.compile(r"\w[\w.-]{0,252}", re.ASCII)


def prepare_services(context: RunContext) -> None:
    """Put into the cache what their first start would have to make. Raises StepFailed."""
    for release in context.shared(releases):
        log = context.logs / f"{release.service.name}.log"
        with Launch(context, release, context.scratch, None, log).pristine():
            pass


@contextmanager
def running_services(sandbox: Sandbox) -> Iterator[Access | None]:
    """Gives what a job needs to use them. Raises StepFailed.

    None if they can't be had and were only inferred: the tests may do without them.
    """
    context, record = sandbox.context, sandbox.context.shared(ServiceRecord)
    if not context.jail.has_loopback:
        _refuse_real_servers(context)
    access = None
    servers: dict[str, Server] = {}
    with ExitStack() as stack:
        if not record.missed:
            try:
                access, servers = _start(sandbox, stack)
            except StepFailed as failure:
                if record.started or not _are_inferred(context):
                    raise
                record.missed = failure
                stack.close()
        record.started = list(servers)
        yield access
        for name, server in servers.items():
            # Tests that fail for that on both sides would pass for old failures.
            if not server.is_running:
                raise unavailable(f"{name} ended while the tests ran", server.output)


def _start(sandbox: Sandbox, stack: ExitStack) -> tuple[Access, dict[str, Server]]:
    context = sandbox.context
    if not context.jail.has_loopback:
        raise unavailable(
            f"the {context.jail.name} jail shares this machine's ports, "
            "so only the bubblewrap and unshare jails can start a service"
        )
    wanted = context.shared(releases)
    root = Path(tempfile.mkdtemp(dir=context.scratch, prefix="services-")).resolve()
    stack.callback(remove, root)
    loopback = open_loopback(sandbox.checkout.overlays, _aliases(wanted), stack)
    env: dict[str, str] = {}
    servers = {}
    for release in wanted:
        context.progress(f"Starting {release} at the {sandbox.side.replace('-', ' ')}")
        name = release.service.name
        (root / name).mkdir()
        log = context.logs / f"{sandbox.side}-{name}.log"
        launch = Launch(context, release, root / name, loopback, log)
        servers[str(release)] = launch.start(stack)
        env |= release.service.environment(launch.instance())
    env |= context.settings[TestsSettings].env
    path = env.get("PATH", sandbox.downloaded.toolchain.environment["PATH"])
    env["PATH"] = os.pathsep.join([_link_clients(root / "bin", wanted), path])
    readable = [root, *(release.prefix for release in wanted)]
    return Access(env=env, readable=readable, loopback=loopback), servers


def _are_inferred(context: RunContext) -> bool:
    settings = context.settings
    inferred = [f"{each.setting}." for each in settings.inferred]
    return not any(name.startswith("tests.services") for name in settings.chosen) and all(
        any(setting.startswith(f"tests.services.{name}.") for setting in inferred)
        for name in settings[TestsSettings].services
    )


def _refuse_real_servers(context: RunContext) -> None:
    """Tests empty the database that they find."""
    for service, settings in wanted_services(context):
        port = settings.port or service.port
        if settings.aliases or _is_taken(port):
            where = f"at {one_line(settings.aliases[0])}" if settings.aliases else f"on port {port}"
            raise unavailable(
                f"the {context.jail.name} jail shares this machine's ports, so the tests could "
                f"reach a real {service.name} {where}; use the bubblewrap or unshare jail"
            )


def _is_taken(port: int) -> bool:
    for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        try:
            with socket.socket(family) as probe:
                probe.bind((address, port))
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                return True
    return False


def _aliases(wanted: Sequence[Release]) -> dict[str, str]:
    aliases = [alias for release in wanted for alias in release.settings.aliases]
    for alias in aliases:
        if not _HOST_NAME.fullmatch(alias):
            raise unavailable(f"the alias `{one_line(alias)}` in tests.services is not a host name")
    return dict.fromkeys(map(str.lower, aliases), "127.0.0.1")


def _link_clients(folder: Path, wanted: Sequence[Release]) -> str:
    """Not a package's whole `bin`, whose other programs would hide the machine's own."""
    folder.mkdir()
    programs = {name: r.prefix / "bin" / name for r in wanted for name in r.service.clients}
    for name, program in programs.items():
        if program.exists():
            (folder / name).symlink_to(program)
    return str(folder)
