"""PostgreSQL. It takes any password."""

from collections.abc import Mapping, Sequence

from codegenie_node.runtime.services.protocol import Instance, Service

_ADMIN = "postgres"
_OPTIONS = (
    *("listen_addresses=*", "unix_socket_directories=/tmp", "max_connections=300"),
    *("fsync=off", "synchronous_commit=off", "full_page_writes=off"),
)


class PostgreSQL(Service):
    name = package = "postgresql"
    port = 5432
    ready = "database system is ready to accept connections"
    clients = (
        *("psql", "createdb", "dropdb", "createuser", "dropuser"),
        *("pg_isready", "pg_dump", "pg_restore"),
    )

    def initialise(self, instance: Instance) -> Sequence[str]:
        # Tests expect the order of the usual images, whose locale this machine may lack.
        order = ["--locale-provider=icu", "--icu-locale=en-US"] if _has_icu(instance) else []
        options = ["--auth=trust", "--encoding=UTF8", "--locale=C", *order, "-N"]
        return ["initdb", "--pgdata=data", f"--username={_ADMIN}", *options]

    def command(self, instance: Instance) -> Sequence[str]:
        # An alias or the machine's own name may lead to another address than localhost does.
        (instance.folder / "data/pg_hba.conf").write_text("host all all all trust\n")
        options = (f"--{option}" for option in _OPTIONS)
        return ["postgres", "-D", "data", "-p", str(instance.port), *options]

    def prepare(self, instance: Instance) -> None:
        user = instance.settings.user or _ADMIN
        # A client that names no database asks for the one with its user's name.
        databases = dict.fromkeys([user, *instance.settings.databases])
        statements = [f"CREATE ROLE {_quoted(user)} SUPERUSER LOGIN"] if user != _ADMIN else []
        statements += (
            f"CREATE DATABASE {_quoted(name)} OWNER {_quoted(user)}"
            for name in databases
            if name not in (_ADMIN, "template0", "template1")
        )
        if statements:
            (instance.folder / "first.sql").write_text("".join(f"{s};\n" for s in statements))
            server = ["--host=127.0.0.1", f"--port={instance.port}", f"--username={_ADMIN}"]
            instance.run(["psql", *server, "--set=ON_ERROR_STOP=1", "--file=first.sql"])

    def environment(self, instance: Instance) -> Mapping[str, str]:
        user = instance.settings.user or _ADMIN
        return {"PGHOST": "127.0.0.1", "PGPORT": str(instance.port), "PGUSER": user}


def _has_icu(instance: Instance) -> bool:
    """Some builds are made without it."""
    options = instance.prefix / "include/pg_config.h"
    return instance.version >= (16,) and b"#define USE_ICU 1" in options.read_bytes()


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


SERVICE = PostgreSQL()
