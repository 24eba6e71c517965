"""The shape of the code, where the import rules in pyproject.toml can't hold it."""

import ast

from codegenie.plugins.loading import installed_plugins
from support import ROOT

CORE = ROOT / "src/codegenie"


def test_the_scorer_the_runner_and_the_jail_name_no_signal():
    kinds = {signal.kind for loaded in installed_plugins() for signal in loaded.signals}
    assert "typecheck.typescript" in kinds
    for path in (CORE / "trust/scorer.py", CORE / "gate/runner.py", CORE / "exec/jail.py"):
        nodes = ast.walk(ast.parse(path.read_text()))
        assert not kinds & {node.value for node in nodes if isinstance(node, ast.Constant)}
