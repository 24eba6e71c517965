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
    re.compile(r"\w*JWT_ALGORITHM"): "HS256",
    re.compile(r"\w*(JWT|TOKEN)_\w*EXPIRES_IN"): "1h",
}
_READ = re.compile(r"""(?:process\.env\.|\benv\(["'])([A-Z][A-Z\d_]{1,60})\b(\s*(?:\|\||\?\?))?""")
_ALWAYS = re.compile(rf"{_SERVER_URL.pattern}|\w*(JWT|SESSION|TOKEN|AUTH)_SECRET\w*")
_SERVER_PART = re.compile(rf"{_STORE}(HOST|PORT|USER|USERNAME|PASS|PASSWORD|NAME|DATABASE|DB)")
_UNLESS_IT_HAS_A_DEFAULT = re.compile(rf"{_SERVER_PART.pattern}|\w*(JWT|TOKEN)_\w+")


def filled(project: Project, declared: Variables, driven: Sequence[str]) -> Variables:
    """For each of `declared` that is blank, or that leads to someone's real database."""
    found = {}
    read = _read_by_the_code(project)
    if servers.of_variables(declared, next(iter(driven), None)):  # those are the ones that count
        read = {name: value for name, value in read.items() if not _SERVER_PART.fullmatch(name)}
    for name, value in (read | declared).items():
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
    """What it asks for to reach its servers, and to sign with."""
    return {
        name: Value(UNKNOWN, path)
        for path, text in project.texts(project.sources).items()
        for name, default in _READ.findall(text)
        if _ALWAYS.fullmatch(name) or (not default and _UNLESS_IT_HAS_A_DEFAULT.fullmatch(name))
    }
