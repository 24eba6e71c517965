"""A second checker gets the comparison and a baseline of its own."""

from codegenie.gate.judge import GateOptions, gate_context
from codegenie.git import open_repository
from codegenie_node.typecheck.checker import Checked, Diagnostic
from codegenie_node.typecheck.comparison import TypeComparison
from projects import javascript_project


class Forbids:
    def __init__(self, name):
        self.name = name

    def versions(self, downloaded):
        return {self.name: "1.0.0"}

    def verify(self, sandbox):
        pass

    def keeps_state(self, downloaded):
        return False

    def check(self, sandbox, states, *, can_build):
        words = sandbox.snapshot.text("words.txt").split()
        found = [word for word in words if word.startswith(self.name)]
        errors = (
            Diagnostic(path="words.txt", line=1, column=1, code="X1", message=w) for w in found
        )
        return Checked(projects=("words.txt",), errors=tuple(errors))


def test_two_checkers_each_keep_their_own_old_errors(repo):
    base = repo.commit(javascript_project() | {"words.txt": "tsc-old vue-old"})
    head = repo.commit({"words.txt": "tsc-old vue-old vue-new"})
    with open_repository(repo.path) as repository:
        sides = repository.snapshot(base), repository.snapshot(head)
        for origin in ("computed", "cached"):
            with gate_context(repository, *sides, GateOptions()) as context:
                tsc, vue = (TypeComparison(context, Forbids(name)) for name in ("tsc", "vue"))
                assert tsc.introduced(()) == []
                assert [error.message for error in vue.introduced(())] == ["vue-new"]
                assert (tsc.origin, vue.origin) == (origin, origin)
    stored = {path.name for path in (repo.path / ".codegenie/typecheck").iterdir()}
    assert stored == {f"baseline-{base}.json", f"baseline-{base}-vue.json"}
