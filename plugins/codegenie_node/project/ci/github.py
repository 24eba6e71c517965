"""GitHub Actions."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any

from codegenie import Snapshot
from codegenie_node.project.ci.shape import (
    MAX_ITEMS,
    UNKNOWN,
    Container,
    Job,
    Step,
    document,
    items,
    node_of_image,
    table,
    text,
    texts,
    variables,
)

_FOLDER = ".github/workflows"
_MAX_CELLS = 24
_EXPRESSION = re.compile(r"\$\{\{([^{}]*)\}\}")
_SERVICE_PORT = re.compile(r"job\.services\.[\w-]+\.ports(?:\[['\"]?|\.)(\d+)['\"]?\]?")
_SERVER_ACTION = re.compile(r"postgres|postgis|mysql|mariadb|mongo|redis|valkey")
_NOT_A_SERVER = re.compile(r"backup|dump|deploy|client|atlas|migrat|tools|cli\b")
# Each action has its own names for these inputs, but they end alike.
_INPUTS = {
    "version": re.compile(r"version$"),
    "port": re.compile(r"(?<!container.)port$"),
    "USER": re.compile(r"user(name)?$"),
    "ROOT_PASSWORD": re.compile(r"root.password$"),
    "PASSWORD": re.compile(r"(?<!root.)password$"),
    "DATABASE": re.compile(r"(db|database)(.name)?$"),
}


def jobs(root: Snapshot) -> Iterator[Job]:
    names = root.within(_FOLDER).paths
    paths = [f"{_FOLDER}/{name}" for name in names if re.fullmatch(r"[^/]+\.ya?ml", name)]
    for path in paths[:MAX_ITEMS]:
        workflow = document(root, path)
        for job in map(table, islice(table(workflow.get("jobs")).values(), MAX_ITEMS)):
            for cell in _cells(table(table(job.get("strategy")).get("matrix"))):
                runner = _fill(" ".join(texts(job.get("runs-on"))), cell)
                if not re.search(r"(?i)windows|macos", runner):
                    yield _job(root, path, workflow, job, cell)


def _cells(matrix: Mapping[str, Any]) -> list[dict[str, str]]:
    """For each combination, what its `matrix.` expressions stand for."""
    axes = {k: items(v) for k, v in matrix.items() if k not in ("include", "exclude") and items(v)}
    combined = islice(product(*axes.values()), _MAX_CELLS) if axes else ()
    cells = [dict(zip(axes, values, strict=True)) for values in combined]
    for extra in map(table, items(matrix.get("include"))[:_MAX_CELLS]):
        named = [key for key in extra if key in axes]
        fitting = [c for c in cells if axes and all(text(c.get(k)) == extra[k] for k in named)]
        for cell in fitting:
            cell.update(extra)
        cells += [] if fitting else [extra]
    return [_scoped("matrix", cell) for cell in cells] or [{}]


def _scoped(scope: str, values: Mapping[str, Any]) -> dict[str, str]:
    found = {f"{scope}.{key}": value for key, value in variables(values).items()}
    for key, inner in values.items():
        found |= {f"{scope}.{key}.{name}": value for name, value in variables(table(inner)).items()}
    return found


def _fill(value: object, known: Mapping[str, str]) -> str:
    def evaluate(match: re.Match[str]) -> str:
        for term in (term.strip() for term in match[1].split("||") if "&&" not in match[1]):
            if found := re.fullmatch(r"'([^']*)'", term) or _SERVICE_PORT.fullmatch(term):
                return found[1]
            if known.get(term, UNKNOWN) != UNKNOWN:
                return known[term][:1024]
        return UNKNOWN

    filled = _EXPRESSION.sub(evaluate, text(value))
    return filled.replace("${{", UNKNOWN)


def _filled(value: object, known: Mapping[str, str]) -> dict[str, str]:
    return {name: _fill(content, known) for name, content in variables(value).items()}


def _job(
    root: Snapshot, path: str, workflow: dict[str, Any], job: dict[str, Any], cell: dict[str, str]
) -> Job:
    container = table(job.get("container"))
    env: dict[str, str] = {}
    for level in (workflow, job, container):
        env |= _filled(level.get("env"), cell | _scoped("env", env))
    known = cell | _scoped("env", env)
    defaults = [table(table(level.get("defaults")).get("run")) for level in (workflow, job)]
    default_folder = (defaults[0] | defaults[1]).get("working-directory")
    node = node_of_image(_fill(container.get("image") or job.get("container"), known))
    node_files: tuple[str, ...] = ()
    containers = [
        Container(
            _fill(table(service).get("image") or service, known),
            path,
            (name,),
            _filled(table(service).get("env"), known),
            tuple(_fill(port, known) for port in texts(table(service).get("ports"))),
        )
        for name, service in table(job.get("services")).items()
    ]
    steps = []
    for step, inputs in islice(_steps(root, job, known), MAX_ITEMS):
        action, given = text(step.get("uses")).lower(), _filled(step.get("with"), known | inputs)
        if "node-version" in given or "node-version-file" in given:
            node = tuple(texts(given.get("node-version")))
            node_files = tuple(texts(given.get("node-version-file")))
        elif server := _server(action, given, path):
            containers.append(server)
        elif "run" in step:
            own = env | _filled(step.get("env"), known | inputs)
            here = known | inputs | _scoped("env", own)
            folder = _fill(step.get("working-directory") or default_folder, here)
            steps.append(Step(_fill(step["run"], here), own, folder))
    return Job(path, tuple(steps), node, node_files, tuple(containers))


def _steps(
    root: Snapshot, job: dict[str, Any], known: Mapping[str, str]
) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """Each step and its `inputs.`, with the repository's own composite actions spelled out."""
    for step in map(table, items(job.get("steps"))):
        if not (folder := text(step.get("uses"))).startswith("./"):
            yield step, {}
            continue
        paths = (posixpath.join(folder, name) for name in ("action.yml", "action.yaml"))
        action = next(filter(None, (document(root, path) for path in paths)), {})
        inputs = {k: table(v).get("default") for k, v in table(action.get("inputs")).items()}
        given = _scoped("inputs", inputs | _filled(step.get("with"), known))
        for inner in items(table(action.get("runs")).get("steps")):
            yield table(inner), given


def _server(action: str, given: Mapping[str, str], path: str) -> Container | None:
    """The database that an action such as `supercharge/mongodb-github-action` starts."""
    name = action.partition("@")[0].partition("/")[2]
    kind = _SERVER_ACTION.search(name)
    if not kind or _NOT_A_SERVER.search(name):
        return None
    found = {
        role: value
        for role, pattern in _INPUTS.items()
        for key, value in given.items()
        if pattern.search(key.lower())
    }
    version, ports = found.pop("version", ""), tuple(texts(found.pop("port", "")))
    image = given.get("distribution", kind[0])
    return Container(f"{image}:{version}", path, (), found, tuple(f"{p}:" for p in ports))
