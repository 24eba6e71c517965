"""Which Node the project accepts."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from codegenie.ext import Inferred
from codegenie_node.needs.project import Project, Value
from codegenie_node.project.ci.shape import Job, small_text, table, text
from codegenie_node.project.formats import parse_jsonc
from codegenie_node.project.semver import intersects, is_range

_LTS_NAMES = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton"
_LTS = {name: 4 + 2 * index for index, name in enumerate(_LTS_NAMES.split())}
_MOVING = re.compile(r"lts(/(\*|-\d))?|node|latest|stable|current|\*")
_PIN_FILES = (".nvmrc", ".node-version", ".tool-versions", "package.json")
_OLDEST = 12
"""A file that names only older ones has most likely been forgotten."""


def accepted(project: Project, jobs: Sequence[Job]) -> Inferred | None:
    """A pin holds, with all that CI tests. Without one, `engines` may reach above CI's."""
    pins, engines = _pins(project), _engines(project)
    named = [*pins, *_tested(project, jobs)]
    majors = _majors(named, engines)
    is_open = any(_MOVING.fullmatch(v.text) or v.text.startswith(">") for v in named)
    if not majors or (max(majors) < _OLDEST and not is_open):
        fits = engines and intersects(engines.text, f">={_OLDEST}")
        return Inferred("node.version", *engines) if engines and fits else None
    low, high = min(majors), max(majors)
    if is_open or (engines and not pins):
        bounds = f">={low}"
    else:
        bounds = f"{low}" if low == high else f">={low} <{high + 1}"
    if not engines or not intersects(bounds, engines.text):
        return Inferred("node.version", bounds, majors[low])
    source = majors[low] if (within := _within(bounds, engines.text)) != engines.text else None
    return Inferred("node.version", within, source or engines.source)


def named(project: Project, jobs: Sequence[Job]) -> Inferred | None:
    """The one major that the project most surely works on, or the oldest that can be had."""
    engines = _engines(project)
    majors = _majors(_pins(project), engines) or _majors(_tested(project, jobs), engines)
    majors = majors or _majors(_in_dockerfile(project), engines)
    if not majors:
        return None
    return Inferred("node.version", str(max(*majors, _OLDEST)), majors[max(majors)])


def _majors(versions: Iterable[Value], engines: Value | None) -> dict[int, str]:
    """Those that `engines` allows, each with the first file that names it."""
    found: dict[int, str] = {}
    for version, source in versions:
        number = re.match(r"[v^~=> ]*(\d{1,3})\b", version)
        major = int(number[1]) if number else _LTS.get(version.lower().removeprefix("lts/"))
        if major is not None and (not engines or intersects(str(major), engines.text)):
            found.setdefault(major, source)
    return found


def _within(bounds: str, engines: str) -> str:
    """A range for what is in both."""
    low = int(re.findall(r"\d+", bounds)[0])
    if bounds == f">={low}" and not intersects(engines, f"<{low}"):
        return engines
    parts = [part.strip() for part in engines.split("||") if intersects(part, bounds)]
    if any(re.fullmatch(r">= ?v?[\d.x]+", p) and intersects(p, f"<={low}.0.0") for p in parts):
        return bounds
    return " || ".join(bounds if part == bounds else f"{bounds} {part}" for part in parts)


def _engines(project: Project) -> Value | None:
    """`engines.node`, in which one exact version stands for the rest of its major."""
    written = project.manifest.strings("engines").get("node", "").strip()
    if not re.search(r"\d", written) or not is_range(written):
        return None
    parts = []
    for part in (" ".join(part.split()) for part in written.split("||")):
        part = re.sub(r"^(\S+) - (\S+)$", r">=\1 <=\2", part)
        parts.append(re.sub(r"^[v=~]*([1-9]\d*)(\.\d+)(\.[\dx*]+)?$", r"\1", part))
    return Value(" || ".join(parts), project.path("package.json"))


def _pins(project: Project) -> list[Value]:
    """Those of the nearest folder that has any."""
    for folder in project.folders:
        paths = (posixpath.join(folder, name) for name in _PIN_FILES)
        if found := [pin for path in paths for pin in _pin(project, path)]:
            return found
    return []


def _pin(project: Project, path: str) -> Iterator[Value]:
    content = small_text(project.root, path)
    if path.endswith("package.json"):
        manifest = (parse_jsonc(content) or {}) if '"volta"' in content else {}
        versions = text(table(manifest.get("volta")).get("node")).split()
    elif path.endswith(".tool-versions"):
        versions = re.findall(r"(?m)^[ \t]*node(?:js)?[ \t]+(\S+)", content)
    else:
        versions = re.findall(r"(?m)^[ \t]*([^#\s]+)", content)
    return (Value(version, path) for version in versions[:1])


def _tested(project: Project, jobs: Sequence[Job]) -> Iterator[Value]:
    for job in jobs:
        yield from (Value(version.strip(), job.source) for version in job.node)
        for path in job.node_files:
            yield from _pin(project, posixpath.normpath(path))


def _in_dockerfile(project: Project) -> list[Value]:
    path = project.path("Dockerfile")
    tags = re.findall(r"(?im)^FROM +(?:--\S+ +)?node:(\w+)", small_text(project.root, path))
    return [Value(tag, path) for tag in tags]
