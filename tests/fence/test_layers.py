"""The shape of the code, held in place."""

import ast

from codegenie.gate.plugins import installed_plugins
from support import ROOT

CORE = ROOT / "src/codegenie"
LAYERS = [
    "exec",
    "trust",
    "git",
    "advisories",
    "llm",
    "gate",
    "remediate",
    "report",
    "fleet",
    "cli",
]


def imports(path):
    """What the module imports when it runs."""
    pending = [ast.parse(path.read_text())]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            pending += ast.iter_child_nodes(node)


def test_a_folder_of_the_core_imports_only_from_those_before_it():
    wrong = []
    for path in CORE.rglob("*.py"):
        first = path.relative_to(CORE).parts[0]
        if first not in ("__init__.py", "__main__.py"):
            later = LAYERS if first.endswith(".py") else LAYERS[LAYERS.index(first) + 1 :]
            forbidden = ("codegenie_", *(f"codegenie.{layer}." for layer in later))
            wrong += [
                (path.name, name) for name in imports(path) if f"{name}.".startswith(forbidden)
            ]
    assert wrong == []


def test_the_scorer_the_runner_and_the_jail_name_no_signal():
    kinds = {signal.kind for loaded in installed_plugins() for signal in loaded.signals}
    assert "typecheck.typescript" in kinds
    for path in (CORE / "trust/scorer.py", CORE / "gate/runner.py", CORE / "exec/jail.py"):
        nodes = ast.walk(ast.parse(path.read_text()))
        assert not kinds & {node.value for node in nodes if isinstance(node, ast.Constant)}
