"""What a container or a set of variables says about a database server."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from codegenie_node.needs.project import Variables
from codegenie_node.project.ci.shape import UNKNOWN, Container

PORTS = {"postgresql": 5432, "mysql": 3306, "mongodb": 27017, "redis": 6379}
_KINDS = {
    "postgresql": re.compile(r"postgres|postgis|pgvector|timescale|(^|_)pg(sql)?($|_)"),
    "mysql": re.compile(r"mysql|maria|^percona(-server)?$"),
    "mongodb": re.compile(r"mongo"),
    "redis": re.compile(r"redis|valkey|keydb|dragonfly"),
}
_TOOL = re.compile(r"express|admin|commander|insight|exporter|backup|postgrest|ui$|gui$|proxy")
# The version of a relative says nothing about the server that stands in for it.
_ITSELF = re.compile(r"postgres(ql)?|postgis|mysql(-server)?|mongo(db)?|redis(-server)?")
_LOCAL = re.compile(r"[A-Za-z][\w-]*|127\.0\.0\.1|0\.0\.0\.0|::1|host\.docker\.internal", re.ASCII)
_PART = re.compile(
    r"(\w*?)_?(?:(?P<host>HOST(?:NAME)?)|(?P<port>PORT)|(?P<user>USER(?:_?NAME)?)"
    r"|(?P<password>PASS(?:WORD)?|PWD)|(?P<database>DATABASE(?:_NAME)?|DB(?:_?NAME)?|NAME)"
    r"|(?P<dialect>DIALECT|TYPE|CLIENT|CONNECTION|DRIVER))(_TEST(?:ING)?|_DEV)?"
)
_GENERIC = re.compile(r"(^|_)(DB|DATABASE|TYPEORM|SQL|ORM|RDS|SEQUELIZE|KNEX)($|_)")


@dataclass(frozen=True)
class Server:
    """All but its kind and its source may be empty."""

    kind: str
    source: str
    version: str = ""
    port: str = ""
    user: str = ""
    password: str = ""
    databases: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()


def kind_of(word: str) -> str | None:
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(word.lower())), None)


def of_container(container: Container) -> Server | None:
    name, _, tag = container.image.partition("@")[0].rpartition("/")[2].partition(":")
    if not (kind := kind_of(name)) or _TOOL.search(name):
        return None
    version = re.match(r"v?(\d+)(\.\d+)?", tag) if _ITSELF.fullmatch(name) else None
    env = {
        re.sub(r"^[A-Z]+_(INITDB_)?", "", key) if kind_of(key) else key: value
        for key, value in sorted(container.env.items(), key=lambda item: bool(kind_of(item[0])))
        if UNKNOWN not in value and kind_of(key) in (kind, None)
    }
    user = env.get("USER") or env.get("USERNAME") or env.get("ROOT_USERNAME") or ""
    password = (user and env.get("PASSWORD")) or env.get("ROOT_PASSWORD") or env.get("PASSWORD")
    required = re.search(r"--requirepass[ =]+['\"]?([^\s'\"\0]+)", container.command)
    password = required[1] if required else password or ""
    usual_user = {"postgresql": "postgres", "mysql": "root"}.get(kind, "") if password else ""
    database = env.get("DB") or env.get("DATABASE") or (user if kind == "postgresql" else "")
    published = (re.search(r"(\d+):\d*(/tcp)?$", port) for port in container.ports)
    return Server(
        kind,
        container.source,
        version[1] if version else "",
        next((match[1] for match in published if match), ""),
        user or usual_user,
        password,
        (database,),
        container.names,
    )


def of_variables(env: Variables, usual: str | None) -> list[Server]:
    """The local servers that they lead to, the tests' own first. `DB_HOST` leads to the `usual`."""
    found = [*_of_urls(env), *_of_groups(env, usual)]
    return [server for _, server in sorted(found, key=lambda pair: "TEST" not in pair[0].upper())]


def of_url(url: str, source: str) -> Server | None:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    kind = kind_of(parts.scheme)
    if not kind or "+" in parts.scheme or not _LOCAL.fullmatch(parts.hostname or ""):
        return None
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if not f"{user}{password}".isprintable():
        return None
    databases, hosts = (unquote(parts.path.strip("/")),), (parts.hostname or "",)
    return Server(kind, source, "", str(port or PORTS[kind]), user, password, databases, hosts)


def of_parts(parts: Mapping[str, str], kind: str | None, source: str) -> Server | None:
    """From a host, a port, a dialect and so on. Either of the last two may tell its kind."""
    by_port = {str(port): name for name, port in PORTS.items()}.get(parts.get("port", ""))
    if "sqlite" in (dialect := parts.get("dialect", "")) or "mssql" in dialect:
        return None
    kind = kind_of(dialect) or by_port or kind
    if not kind or not _LOCAL.fullmatch(host := parts.get("host", "localhost")):
        return None
    port, user, password = (parts.get(role, "") for role in ("port", "user", "password"))
    return Server(kind, source, "", port, user, password, (parts.get("database", ""),), (host,))


def _of_urls(env: Variables) -> Iterator[tuple[str, Server]]:
    for name, value in env.items():
        if server := of_url(*value):
            yield name, server


def _of_groups(env: Variables, usual: str | None) -> Iterator[tuple[str, Server]]:
    groups: dict[tuple[str, str], dict[str, str]] = {}
    sources = {}
    for name, value in env.items():
        if (match := _PART.fullmatch(name)) and value.text and "://" not in value.text:
            role = next(role for role, found in match.groupdict().items() if found)
            prefix = match[1] or ("DB" if role == "database" and name != "NAME" else "")
            prefix = prefix.replace("DATABASE", "DB")
            is_test = "TEST" in name.split("_") or "TESTING" in name.split("_")
            key = re.sub(r"^TEST(_|$)|_TEST$", "", prefix) or "DB" * is_test, "TEST" * is_test
            groups.setdefault(key, {})[role] = value.text
            sources[key] = value.source
    for (prefix, mark), own in groups.items():
        parts, kind = groups.get((prefix, ""), {}) | own, kind_of(prefix)
        is_database = kind or _GENERIC.search(prefix)
        if is_database and (server := of_parts(parts, kind or usual, sources[prefix, mark])):
            yield mark, server
