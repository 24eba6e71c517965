"""MySQL. An account takes its own password, and any other name gets in without one."""

from collections.abc import Iterator, Mapping, Sequence

from codegenie_node.runtime.services.protocol import Instance, Service

# Small files, since each start copies them.
_SMALL = (
    *("--skip-log-bin", "--innodb-doublewrite=0"),
    *("--loose-innodb-redo-log-capacity=16M", "--loose-innodb-log-file-size=8M"),
)
_OPTIONS = (
    *("--socket=/tmp/mysql.sock", "--loose-mysqlx=OFF", "--secure-file-priv="),
    *("--performance-schema=OFF", "--innodb-flush-log-at-trx-commit=0", "--max-connections=500"),
)


class MySQL(Service):
    name = package = "mysql"
    default_version = "8"
    """From 9 on, the `mysql` driver for Node can't log in."""
    port = 3306
    ready = r"ready for connections\.\s+Version"
    clients = ("mysql", "mysqladmin", "mysqldump")

    def initialise(self, instance: Instance) -> Sequence[str]:
        return [*_mysqld(instance), "--initialize-insecure"]

    def command(self, instance: Instance) -> Sequence[str]:
        folder = instance.folder
        (folder / "first.sql").write_text("".join(f"{s};\n" for s in _statements(instance)))
        (folder / "my.cnf").write_text(f"[client]\nprotocol=TCP\nport={instance.port}\n")
        own = [f"--init-file={folder / 'first.sql'}"]
        if instance.version < (8, 4):
            own.append("--default-authentication-plugin=mysql_native_password")
        elif instance.version < (9,):
            own.append("--mysql-native-password=ON")
        return [*_mysqld(instance), *_OPTIONS, *own, f"--port={instance.port}"]

    def environment(self, instance: Instance) -> Mapping[str, str]:
        return {"MYSQL_HOME": str(instance.folder)}


def _mysqld(instance: Instance) -> list[str]:
    # This build's own default can't hold all of Unicode, unlike MySQL's.
    order = "utf8mb4_0900_ai_ci" if instance.version >= (8,) else "utf8mb4_general_ci"
    text = ["--character-set-server=utf8mb4", f"--collation-server={order}"]
    places = [f"--basedir={instance.prefix}", f"--datadir={instance.folder / 'data'}"]
    places.append(f"--lc-messages-dir={instance.prefix / 'share/mysql'}")
    return ["mysqld", "--no-defaults", *places, *text, *_SMALL]


def _statements(instance: Instance) -> Iterator[str]:
    settings = instance.settings
    passwords = {"": "", "root": "", settings.user or "root": settings.password or ""}
    method = "mysql_native_password" if instance.version < (9,) else "caching_sha2_password"
    yield "DROP USER 'root'@'localhost'"
    for user, password in passwords.items():
        account = f"{_text(user)}@'%'"
        yield f"CREATE USER {account} IDENTIFIED WITH {method} BY {_text(password)}"
        yield f"GRANT ALL ON *.* TO {account} WITH GRANT OPTION"
    for name in settings.databases:
        yield f"CREATE DATABASE IF NOT EXISTS `{name.replace('`', '``')}`"


def _text(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n") + "'"


SERVICE = MySQL()
