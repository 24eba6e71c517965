"""The registries and credentials in Yarn's own settings: the user's and the base's.

One that can't be understood is an error. Leaving it out would send its names to another registry.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from codegenie import CodegenieError
from codegenie.ext import decode, one_line
from codegenie_node.ext import Tools, expanded, npmrc, own_text, parse_settings, places, variable
from codegenie_yarn import settings
from codegenie_yarn.settings import Settings

_AS_FLAG = re.compile(r"^--(?:(?:install|add|\*)\.)?(?=registry$)")
_NAMES_A_REGISTRY = re.compile(r"""(?m)^[ \t]*["']?([^\s#"']*registry)\b(?!\.)""")
_DOTENV = re.compile(r"""(?m)^(?:export +)?(\w+) *= *["']?([^\s"'#]*)""")


def berry(tools: Tools) -> Settings:
    variables = settings.from_variables()
    name, lookup = variables.get("rcFilename", settings.BERRY), _lookup(tools)
    sources = [(str(file), settings.on_disk(file)) for file in _own(tools, name)]
    sources += [(where, parse_settings(text, where)) for text, where in _in_project(tools, name)]
    sources.append(("the YARN_* variables", variables))
    return settings.merge(_understood(settings.connection(s), w, lookup) for w, s in sources)


def classic(tools: Tools) -> Settings:
    """Yarn 1 prefers `.npmrc`. Here the project's file still beats the user's general choice."""
    base, name = tools.base, settings.CLASSIC
    files = (file for file in _own(tools, name) if file.is_file())
    own = settings.merge(_classic(decode(file.read_bytes()), str(file)) for file in files)
    project = settings.merge(_classic(text, where) for text, where in _in_project(tools, name))
    in_npmrc = npmrc.committed(base).keys() & tools.npm_connection.keys()
    variables = settings.connection(settings.from_variables("-"))
    return (
        {key: value for key, value in own.items() if key not in tools.npm_connection}
        | {key: value for key, value in project.items() if key not in in_npmrc}
        | _understood(variables, "the YARN_* variables", variable)
    )


def _in_project(tools: Tools, name: str) -> Iterator[tuple[str, str]]:
    """The text and the name of each file of the base, or that git ignores, the nearest last."""
    base = tools.base
    for path in places(base, name):
        if path in base:
            yield base.text(path), base.describe(path)
        elif text := own_text(base, tools.project, path):
            yield text, path


def _own(tools: Tools, name: str) -> Iterator[Path]:
    """In the home folder, then in each folder above the repository."""
    yield Path.home() / name
    depth = len(Path(tools.base.repository_path("")).parts)
    above = tools.project.absolute().parents[depth:]
    yield from (folder / name for folder in reversed(above) if folder != Path.home())


def _classic(text: str, where: str) -> Settings:
    parsed = settings.parse(text, settings.CLASSIC)
    if unread := [key for key in _NAMES_A_REGISTRY.findall(text) if key not in parsed]:
        _refuse(unread[0], where, 'Write it on a line of its own, as in: registry "https://..."')
    own = {_AS_FLAG.sub("", key): value for key, value in parsed.items()}
    return _understood(settings.connection(own), where, variable)


def _lookup(tools: Tools) -> Callable[[str], str | None]:
    """Berry also takes variables from files, of which only the base's can be trusted."""
    listed = settings.committed(tools.base).get("injectEnvironmentFiles", [".env.yarn"])
    injected: dict[str, str] = {}
    for name in (name.removesuffix("?") for name in settings.strings(listed)):
        if name in tools.base:
            injected |= _DOTENV.findall(tools.base.text(name))
        elif (local := tools.project / name).is_file():
            # Each counts as unknown, so that no default takes its place.
            names = (key for key, _ in _DOTENV.findall(local.read_text(errors="replace")))
            injected |= {key: "${}" for key in names if variable(key) is None}
    return lambda name: injected.get(name, variable(name))


def _understood(
    own: Settings, where: str, lookup: Callable[[str], str | None], depth: int = 0
) -> Settings:
    """Any other entry whose variable is unset is dropped, so that it can't hide the user's own."""
    result: dict[str, Any] = {}
    for key, raw in own.items():
        value = expanded(raw, lookup) if isinstance(raw, str) else raw
        if depth != 1 and key.endswith(("registry", "npmRegistryServer")):
            if value is None:
                _refuse(key, where, f"Set the variable in {one_line(raw, 80)}.")
            if not isinstance(value, str) or not npmrc.URL.fullmatch(value):
                _refuse(key, where, "Make it an http or https URL.")
        elif isinstance(value, dict):
            value = _understood(value, where, lookup, depth + 1)
        elif key in ("npmScopes", "npmRegistries") or depth == 1:
            _refuse(key, where, "Make it a table of settings.")
        if value not in (None, ""):
            result[expanded(key, lookup) or key] = value
    return result


def _refuse(key: str, where: str, remedy: str) -> NoReturn:
    problem = f"Can't tell which registry Yarn would use: see {one_line(key, 80)} in {where}."
    raise CodegenieError(problem, remedy)
