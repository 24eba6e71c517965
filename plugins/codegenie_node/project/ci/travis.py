"""Travis CI."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from codegenie import Snapshot
from codegenie_node.project.ci.shape import (
    Container,
    Job,
    Step,
    document,
    expand_all,
    items,
    table,
    text,
    texts,
    variables,
)

_PATH = ".travis.yml"
_PHASES = {
    "before_install": "",
    "install": "npm install",
    "before_script": "",
    "script": "npm test",
}
_ASSIGNMENT = re.compile(r"""(?<!\S)(\w+)=(?:"([^"]*)"|'([^']*)'|(\S*))""")


def jobs(root: Snapshot) -> Iterator[Job]:
    if not (config := document(root, _PATH)):
        return
    yield _job(config, _env(config.get("env")))
    listed = table(config.get("jobs") or config.get("matrix")).get("include")
    for job in map(table, items(listed)):
        yield _job(config | job, _env(config.get("env")) | _env(job.get("env")))


def _env(value: object) -> dict[str, str]:
    """The global variables, and those of the matrix's first row. Encrypted ones are left out."""
    env = table(value)
    if env.keys() & {"global", "jobs", "matrix"}:
        rows = [*items(env.get("global")), *items(env.get("jobs") or env.get("matrix"))[:1]]
    else:
        rows = items(value)[:1]
    found: dict[str, str] = {}
    for row in rows:
        found |= variables(table(row))
        found |= {name: "".join(forms) for name, *forms in _ASSIGNMENT.findall(text(row))}
    found.pop("secure", None)
    return found


def _job(job: Mapping[str, Any], env: Mapping[str, str]) -> Job:
    addons = table(job.get("addons"))
    names = [*texts(job.get("services")), *(n for n in ("postgresql", "mariadb") if n in addons)]
    script = "\n".join(line for k, usual in _PHASES.items() for line in texts(job.get(k, usual)))
    return Job(
        _PATH,
        (Step(script, expand_all(env, {})),),
        tuple(texts(job.get("node_js"))),
        containers=tuple(
            Container(f"{name}:{text(addons.get(name))}", _PATH) for name in dict.fromkeys(names)
        ),
    )
