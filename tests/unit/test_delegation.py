"""Root scripts that only call the projects in subfolders."""

import pytest

from codegenie_node.project.delegation import only_delegates
from unit.memory import snapshot_of

FILES = {
    "package.json": '{"workspaces": ["member"]}',
    **{f"{name}/package.json": "{}" for name in ("api", "web", "member", "loose", "examples/a")},
    **{f"{name}/yarn.lock": "" for name in ("api", "web", "member", "examples/a")},
}


@pytest.mark.parametrize(
    ("command", "delegates"),
    [
        ("cd api && npm test", True),
        ("npm ci --prefix api && CI=false npm --prefix=./web run build", True),
        ("cd api; yarn; cd ../web && yarn build", True),
        ("cd api && npm test && cd .. && npm run own", False),
        ("npm test --prefix api && jest", False),
        ("npm test --prefix api || jest", False),
        ("cd member && npm test", False),
        ("cd loose && npm test", False),
        ("cd examples/a && npm test", False),
        ("cd api", False),
    ],
)
def test_only_work_that_another_gate_does_is_left_to_it(command, delegates):
    assert only_delegates(snapshot_of(FILES), "", command) == delegates
