"""The servers that a project's scripts, configuration and tests spell out."""

import re
from collections.abc import Sequence

from codegenie_node.needs import servers
from codegenie_node.needs.calls import full_text
from codegenie_node.needs.project import Project, Value, Variables
from codegenie_node.needs.servers import Server
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.project.paths import is_test_path

_CONFIGURATION = re.compile(
    r"((src|server)/)?(((db|database|sequelize)/)?config/(config|database|db)"
    r"|(config/|db/)?(knexfile|ormconfig(\.test)?|data-source|mikro-orm\.config))"
    r"\.(json|[cm]?[jt]s)(\.example)?"
)
_ROLES = {"username": "user", "dbName": "database", "client": "dialect", "type": "dialect"}
_FIELD = re.compile(
    r"""\b(user|username|password|database|dbName|host|port|dialect|client|type)["']?\s*:\s*"""
    r"""(?:[\w.()]+\s*(?:\|\||\?\?)\s*)?(?:["']([^"'\n]*)["']|(\d+))"""
)
_TEST_SECTION = re.compile(r"""(?s)\btest(?:ing)?["']?\s*:\s*\{(.*?)(?:\bproduction\b|\Z)""")
_ADDRESS = re.compile(r"""["'`]((?:mongodb|postgres(?:ql)?|mysql|redis)://[^\s"'`$]+)""")
_ASSIGNMENT = re.compile(r"""(?<!\S)([A-Z]\w*)=["']?([^\s"'$]+)""")


def script_variables(project: Project, chosen: Sequence[str]) -> Variables:
    """Those that the test scripts set for themselves."""
    text = "\n".join(full_text(name, project.manifest.scripts) for name in chosen or ["test"])
    return {name: Value(value, project.path(MANIFEST)) for name, value in _ASSIGNMENT.findall(text)}


def configured(project: Project, usual: str | None) -> list[Server]:
    """The literal values in the files of Knex, Sequelize, TypeORM and MikroORM."""
    paths = sorted(
        filter(_CONFIGURATION.fullmatch, project.base.paths), key=lambda p: "test" not in p
    )
    for path, text in project.texts(paths[:5]).items():
        section = match[1] if (match := _TEST_SECTION.search(text)) else text
        fields = reversed(_FIELD.findall(section))
        parts = {_ROLES.get(key, key): quoted or number for key, quoted, number in fields}
        if "database" in parts or "sqlite" in parts.get("dialect", ""):
            return list(filter(None, [servers.of_parts(parts, usual, path)]))
    return []


def addresses(project: Project, *, everywhere: bool) -> list[Server]:
    """The local URLs in the tests and the configuration. A test may hold one that it never uses."""
    paths = [p for p in project.sources if everywhere or is_test_path(p) or "config" in p]
    paths.sort(key=lambda path: "test" not in path)
    found = (
        servers.of_url(url, path)
        for path, text in project.texts(paths).items()
        for url in _ADDRESS.findall(text)
        if re.search(r"[/@](localhost|127\.0\.0\.1)\b", url)
    )
    first: dict[str, Server] = {}
    for server in filter(None, found):
        first.setdefault(server.kind, server)
    return list(first.values())
