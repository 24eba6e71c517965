"""Made-up values for the variables that a project leaves to a person. Only `init` tries them."""

import re
from collections.abc import Sequence

from codegenie_node.needs import servers
from codegenie_node.needs.project import Project, Value, Variables
from codegenie_node.needs.variables import is_blank
from codegenie_node.project.ci.shape import UNKNOWN

_STORE = r"(\w+_)?(DATABASE|DB|MONGO|MONGODB|POSTGRES|POSTGRESQL|PG|MYSQL|REDIS)_(\w+_)?"
_SERVER_URL = re.compile(rf"{_STORE}(URL|URI|STRING)(_TEST)?")
_URLS = {
    "postgresql": "postgresql://test:test@localhost:5432/test",
    "mysql": "mysql://test:test@127.0.0.1:3306/test",
    "mongodb": "mongodb://127.0.0.1:27017/test",
    "redis": "redis://127.0.0.1:6379",
}
_FILLERS = {
    re.compile(rf"{_STORE}HOST"): "127.0.0.1",
    re.compile(rf"{_STORE}(USER|USERNAME|PASS|PASSWORD|NAME|DATABASE|DB)"): "test",
    re.compile(r"\w*(SECRET|KEY|TOKEN|CLIENT_ID)"): "made-up-for-the-tests-and-no-secret",
    re.compile(r"\w*_URL"): "http://localhost:3000",
    re.compile(r"PORT"): "3000",
}
_READ = re.compile(r"""(?:process\.env\.|\benv\(["'])([A-Z][A-Z\d_]{1,60})""")


def filled(project: Project, declared: Variables, driven: Sequence[str]) -> Variables:
    """For each of `declared` that is blank, or that leads to someone's real database."""
    found = {}
    for name, value in (_read_by_the_code(project) | declared).items():
        kind = servers.kind_of(name) or servers.kind_of(value.text.partition(":")[0])
        kind = kind or next((other for other in driven if other != "redis"), None)
        blank = is_blank(name, value)
        if _SERVER_URL.fullmatch(name):
            is_remote = servers.kind_of(value.text.partition(":")[0]) and not servers.of_url(*value)
            text = _URLS[kind] if kind and kind in driven and (blank or is_remote) else None
        elif re.fullmatch(f"{_STORE}PORT", name):
            text = str(servers.PORTS[kind]) if kind and blank else None
        else:
            text = next((t for p, t in _FILLERS.items() if blank and p.fullmatch(name)), None)
        if text:
            found[name] = Value(text, value.source)
    return found


def _read_by_the_code(project: Project) -> Variables:
    """The addresses of servers and the signing keys that it asks for."""
    return {
        name: Value(UNKNOWN, path)
        for path, text in project.texts(project.sources).items()
        for name in _READ.findall(text)
        if _SERVER_URL.fullmatch(name) or re.search("(JWT|SESSION|TOKEN|AUTH)_SECRET", name)
    }
