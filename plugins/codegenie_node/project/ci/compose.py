"""Docker Compose files."""

import re
from collections.abc import Mapping

from codegenie import Snapshot
from codegenie_node.project.ci.shape import (
    Container,
    document,
    expand,
    items,
    table,
    text,
    texts,
    variables,
)

FILE_NAME = re.compile(r"(docker-)?compose([.-][\w.-]+)?\.ya?ml")


def containers(root: Snapshot, path: str, env: Mapping[str, str]) -> list[Container]:
    """`env` fills in the file's references, as the `.env` beside it would."""
    found = []
    for name, declared in table(document(root, path).get("services")).items():
        service = table(declared)
        own = {key: expand(v, env) for key, v in variables(service.get("environment")).items()}
        names = (name, *texts(service.get("container_name")), *texts(service.get("hostname")))
        found.append(
            Container(
                expand(text(service.get("image")), env),
                path,
                tuple(expand(host, env) for host in names),
                {**env, **own} if "env_file" in service else own,
                tuple(expand(_port(port), env) for port in items(service.get("ports"))),
                expand(" ".join(texts(service.get("command"))), env),
            )
        )
    return found


def application_variables(root: Snapshot, path: str, env: Mapping[str, str]) -> dict[str, str]:
    """Those of the first service that is built here, or that runs on Node's image."""
    for service in map(table, table(document(root, path).get("services")).values()):
        image = text(service.get("image"))
        own = variables(service.get("environment"))
        if own and (image.startswith("node:") or "build" in service):
            return {name: expand(value, env) for name, value in own.items()}
    return {}


def _port(entry: object) -> str:
    long_form = table(entry)
    return text(entry) or f"{text(long_form.get('published'))}:{text(long_form.get('target'))}"
