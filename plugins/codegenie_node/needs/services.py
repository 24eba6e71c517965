"""Which servers the tests need, each as its table of `tests.services`."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from codegenie.ext import Inferred
from codegenie_node.needs import servers
from codegenie_node.needs.pipeline import Call, Run
from codegenie_node.needs.project import Project, Variables
from codegenie_node.needs.servers import PORTS, Server
from codegenie_node.project.ci import compose
from codegenie_node.project.ci.shape import Container, small_text, variables

_DRIVERS = {
    "postgresql": {"pg", "postgres", "pg-promise", "slonik", "@mikro-orm/postgresql"},
    "mysql": {"mysql", "mysql2", "mariadb", "@mikro-orm/mysql", "@mikro-orm/mariadb"},
    "mongodb": {"mongodb", "mongoose", "monk", "@typegoose/typegoose", "@mikro-orm/mongodb"},
    "redis": {"redis", "ioredis", "@redis/client", "bull", "bullmq", "iovalkey", "@keyv/redis"},
}
_STAND_IN = re.compile(r"mock|memory|-mem$|pglite|testcontainers|jest-mongodb|embedded")
_CREATES = re.compile(r"""(?i)create +database +(?:if +not +exists +)?[`"']?([\w-]+)""")
_IDENTIFIER = re.compile(r"\w[\w.-]{0,62}", re.ASCII)
_LOOPBACK = re.compile(r"localhost|[\d.]+")


def driven(project: Project) -> list[str]:
    """The kinds of server that the project has a driver for."""
    kinds = [kind for kind, names in _DRIVERS.items() if names & project.dependencies]
    schema = small_text(project.root, project.path("prisma/schema.prisma"))
    providers = map(servers.kind_of, re.findall(r'provider *= *"(\w+)"', schema))
    return list(dict.fromkeys([*filter(None, providers), *kinds]))


def has_stand_in(project: Project, kind: str) -> bool:
    """Whether the tests bring a server of their own, or a mock of one."""
    return any(
        _STAND_IN.search(name) and servers.kind_of(re.sub(r"\W|lite", "_", name)) == kind
        for name in project.dependencies
    )


def started_by(project: Project, run: Run, env: Variables) -> list[Server]:
    """The servers that a job has, or starts with a command."""
    containers = list(run.job.containers)
    for call in run.calls:
        containers += _started(project, call, run.job.source, env)
    found = list(filter(None, map(servers.of_container, containers)))
    for call in run.calls:
        if names := _created(call):
            kind = "mysql" if call.words[0].startswith("mysql") else "postgresql"
            found.append(Server(kind, run.job.source, databases=names))
    return found


def compose_files(project: Project) -> list[str]:
    """The one that is most likely the tests' comes first."""
    folders = [*project.folders, project.path("docker"), project.path("test")]
    paths = [path for folder in folders for path in project.files(folder, compose.FILE_NAME)]
    return sorted(paths, key=lambda path: (not re.search(r"test|\bci\b", path), "prod" in path))


def in_compose_files(project: Project, env: Variables) -> list[Server]:
    """Of each kind, the first in the file that is most likely the tests'."""
    found = [c for path in compose_files(project) for c in _composed(project, path, env)]
    found.sort(key=lambda container: "test" not in container.names[0])
    first: dict[str, Server] = {}
    for server in filter(None, map(servers.of_container, found)):
        first.setdefault(server.kind, server)
    return list(first.values())


def setting(wanted: Sequence[Server], declared: Sequence[Server]) -> Inferred:
    """All are of one kind. What the tests will ask for comes before what a container offers."""
    known = [*wanted, *declared]
    kind, source = known[0].kind, (declared or wanted)[0].source
    account = next((s for s in known if s.user or s.password), known[0])
    if kind in ("mongodb", "redis") and wanted:
        account = known[0]  # a client that has no password can't use a server that wants one
    ports = (int(s.port) for s in known if re.fullmatch(r"[1-9][0-9]{3,4}", s.port))
    port = next((port for port in ports if 1024 <= port <= 65_535), PORTS[kind])
    passwords = (s.password for s in known if s.password and s.user == account.user)
    databases = [name for s in known for name in s.databases] if kind != "redis" else []
    values: dict[str, Any] = {
        "version": next((s.version for s in known if s.version), ""),
        "port": port != PORTS[kind] and port,
        "user": "".join(_identifiers([account.user])),
        "password": account.password or (account.user and next(passwords, "")),
        "databases": _identifiers(databases),
        "aliases": _identifiers(h for s in known for h in s.hosts if not _LOOPBACK.fullmatch(h)),
    }
    return Inferred(f"tests.services.{kind}", {k: v for k, v in values.items() if v}, source)


def _identifiers(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(_IDENTIFIER.fullmatch, names)))


def _composed(project: Project, path: str, env: Variables) -> list[Container]:
    return compose.containers(project.root, path, {name: v.text for name, v in env.items()})


def _started(project: Project, call: Call, source: str, env: Variables) -> Iterator[Container]:
    flags = list(pairwise(call.words))

    def given(*names: str) -> list[str]:
        return [value for flag, value in flags if flag in names]

    match call.words:
        case ("docker", "compose", *rest) | ("docker-compose", *rest) if "up" in rest:
            named = [posixpath.normpath(posixpath.join(call.folder, f)) for f in given("-f")]
            usual = sorted(project.files(call.folder, compose.FILE_NAME), key=len)[:1]
            for path in named or usual:
                yield from _composed(project, path, env)
        case ("docker", "run", *rest):
            values = given("--name", "-e", "--env", "-v", "--network", "--health-cmd")
            images = [w for w in rest if servers.kind_of(w) and w not in values and "=" not in w]
            own, ports = variables(given("-e", "--env")), tuple(given("-p", "--publish"))
            for image in images[:1]:
                yield Container(image, source, (), own, ports, " ".join(rest))
        case ("systemctl", "start", name) | ("service", name, "start"):
            yield Container(name.removesuffix(".service"), source)


def _created(call: Call) -> tuple[str, ...]:
    if call.words[0] == "createdb":
        pairs = pairwise(call.words)
        return tuple(w for flag, w in pairs if w[:1] != "-" and not re.fullmatch(r"-\w", flag))[:1]
    is_client = call.words[0] in ("psql", "mysql")
    return tuple(_CREATES.findall(" ".join(call.words))) if is_client else ()
