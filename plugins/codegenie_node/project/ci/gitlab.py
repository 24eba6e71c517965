"""GitLab CI."""

from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any

from codegenie import Snapshot
from codegenie_node.project.ci.shape import (
    MAX_ITEMS,
    Container,
    Job,
    Step,
    document,
    expand,
    expand_all,
    items,
    node_of_image,
    table,
    text,
    texts,
    variables,
)

_PATH = ".gitlab-ci.yml"
_INHERITED = ("image", "services", "before_script")
_MAX_CELLS = 24


def jobs(root: Snapshot) -> Iterator[Job]:
    own = document(root, _PATH)
    pipeline: dict[str, Any] = {}
    for include in items(own.get("include")):
        local = text(table(include).get("local") or include)
        pipeline |= document(root, local.lstrip("/"))
    pipeline |= own
    defaults = {key: pipeline.get(key) for key in _INHERITED} | table(pipeline.get("default"))
    for name in islice(pipeline, MAX_ITEMS):
        job = defaults | _extended(pipeline, name)
        if name.startswith(".") or "script" not in job:
            continue
        declared = _variables(pipeline.get("variables")) | _variables(job.get("variables"))
        for cell in list(islice(_cells(job), _MAX_CELLS)) or [{}]:
            # A value may refer to one that is written after it.
            yield _job(job, expand_all(declared | cell, expand_all(declared | cell, cell)))


def _extended(pipeline: Mapping[str, Any], name: str, depth: int = 3) -> dict[str, Any]:
    job = table(pipeline.get(name))
    parents = texts(job.get("extends"))[:8] if depth else []
    merged: dict[str, Any] = {}
    for part in (*(_extended(pipeline, parent, depth - 1) for parent in parents), job):
        merged |= part | {
            "variables": table(merged.get("variables")) | table(part.get("variables"))
        }
    return merged


def _variables(value: object) -> dict[str, str]:
    return {name: text(table(entry).get("value", entry)) for name, entry in table(value).items()}


def _cells(job: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    for axes in map(table, items(table(job.get("parallel")).get("matrix"))):
        for values in product(*map(texts, axes.values())):
            yield dict(zip(axes, values, strict=True))


def _job(job: Mapping[str, Any], env: dict[str, str]) -> Job:
    script = "\n".join([*texts(job.get("before_script")), *texts(job.get("script"))])
    return Job(
        _PATH,
        (Step(script, env),),
        node_of_image(_image(job.get("image"), env)),
        containers=tuple(_service(entry, env) for entry in items(job.get("services"))),
    )


def _image(entry: object, env: Mapping[str, str]) -> str:
    return expand(text(table(entry).get("name", entry)), env)


def _service(entry: object, env: dict[str, str]) -> Container:
    image, service = _image(entry, env), table(entry)
    aliases = text(service.get("alias")).replace(",", " ").split()
    return Container(
        image,
        _PATH,
        (image.partition(":")[0].replace("/", "-"), *aliases),
        env | expand_all(variables(service.get("variables")), env),
        command=" ".join(texts(service.get("command"))),
    )
