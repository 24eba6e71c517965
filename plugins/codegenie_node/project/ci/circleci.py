"""CircleCI."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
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

_PATH = ".circleci/config.yml"
_PARAMETER = re.compile(r"<< *(?:pipeline\.)?(?:parameters\.)?([\w.-]+) *>>")


def jobs(root: Snapshot) -> Iterator[Job]:
    config = document(root, _PATH)
    for name, declared in islice(table(config.get("jobs")).items(), MAX_ITEMS):
        job = table(declared)
        executor = text(table(job.get("executor")).get("name", job.get("executor")))
        shared = table(table(config.get("executors")).get(executor))
        defaults = {
            key: text(table(parameter).get("default", UNKNOWN))
            for level in (config, shared, job)
            for key, parameter in table(level.get("parameters")).items()
        }
        for given in list(islice(_calls(config, name), 24)) or [{}]:
            yield _job(config, shared, job, defaults | given)


def _calls(config: Mapping[str, Any], name: str) -> Iterator[dict[str, str]]:
    """The parameters that the workflows give the job: each value of a matrix at least once."""
    for workflow in islice(table(config.get("workflows")).values(), 8):
        for entry in items(table(workflow).get("jobs")):
            if call := table(table(entry).get(name)):
                axes = table(table(call.get("matrix")).get("parameters"))
                first = variables(call) | {k: v for k in axes for v in texts(axes[k])[:1]}
                yield first
                yield from (first | {key: v} for key in axes for v in texts(axes[key])[1:])


def _job(
    config: Mapping[str, Any], shared: dict[str, Any], job: dict[str, Any], given: dict[str, str]
) -> Job:
    def fill(value: object) -> str:
        return _PARAMETER.sub(lambda match: given.get(match[1], UNKNOWN)[:1024], text(value))

    def env_of(level: Mapping[str, Any]) -> dict[str, str]:
        return {name: fill(value) for name, value in variables(level.get("environment")).items()}

    primary, *others = [*map(table, items((shared | job).get("docker")))] or [{}]
    env = env_of(primary) | env_of(shared) | env_of(job)
    steps = [
        Step(fill(run.get("command")), env | env_of(run), fill(run.get("working_directory")))
        for run in islice(_runs(config, job.get("steps")), MAX_ITEMS)
    ]
    containers = [
        Container(
            fill(other.get("image")),
            _PATH,
            tuple(texts(other.get("name"))),
            env_of(other),
            command=" ".join(texts(other.get("command"))),
        )
        for other in others
    ]
    tag = texts(fill(table(job.get("executor")).get("tag")))  # of the Node orb's executor
    node = node_of_image(fill(primary.get("image"))) or tuple(tag)
    return Job(_PATH, tuple(steps), node, containers=tuple(containers))


def _runs(config: Mapping[str, Any], steps: object, depth: int = 1) -> Iterator[dict[str, Any]]:
    for step in items(steps):
        name = text(step) or next(iter(table(step)), "")
        if name == "run":
            run = table(step).get("run")
            yield table(run) or {"command": run}
        elif depth:
            command = table(table(config.get("commands")).get(name))
            yield from _runs(config, command.get("steps"), depth - 1)
