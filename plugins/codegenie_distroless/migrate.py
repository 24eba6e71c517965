"""Plan the move, put it through the gate, and write the branch."""

import difflib
import posixpath
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from codegenie import CodegenieError, Finding, Snapshot, VerifyResult, ext
from codegenie_distroless import TASK, is_dockerfile
from codegenie_distroless.images import is_distroless
from codegenie_distroless.plan import make_plan
from codegenie_distroless.settings import DistrolessSettings
from codegenie_distroless.stages import Dockerfile

Outcome = Literal["verified", "unverified", "failed", "refused", "nothing_to_do"]
_ISOLATION = "Images are built and started under the engine's isolation, not in the jail."


@dataclass(frozen=True)
class Migration:
    outcome: Outcome
    dockerfile: str
    """From the repository's root, as are the paths of `refusals`."""
    notes: tuple[str, ...] = ()
    refusals: tuple[Finding, ...] = ()
    diff: str = ""
    gate: VerifyResult | None = None
    branch: str | None = None

    @property
    def exit_code(self) -> int:
        return {"verified": 0, "nothing_to_do": 0, "unverified": 3}.get(self.outcome, 1)


def migrate(repo: Path, vendor: str, branch: str | None, options: ext.GateOptions) -> Migration:
    """With no `branch`, everything is done but the writing."""
    with ext.open_repository(repo) as repository:
        base = repository.snapshot("HEAD")
        settings = ext.load_settings(base, options.settings)[DistrolessSettings]
        path = _find(repository, base, settings.dockerfile)
        name = base.repository_path(path)
        dockerfile = Dockerfile(base, path, settings.build_args)
        notes = []
        if repository.working_tree().commit != base.commit:
            notes.append("This starts from HEAD: changes that are not committed are left out.")
        if is_distroless(dockerfile.final.root.image, settings.reference):
            return Migration("nothing_to_do", name, tuple(notes))
        if branch:
            ext.check_branch(repository, base, branch)
        plan = make_plan(dockerfile, vendor, settings.reference, options.waive)
        if plan.content is None:
            refusals = tuple(_placed(finding, base) for finding in plan.refusals)
            return Migration("refused", name, tuple(notes), refusals)

        files = {path: plan.content}
        message = "\n\n".join([f"Move {name} to a distroless image", *plan.notes])
        head = repository.edit(base, files, message)
        chosen = [f"distroless.dockerfile={path}"] if path != settings.dockerfile else []
        options = replace(options, task=TASK, settings=[*options.settings, *chosen])
        gate = ext.judge(repository, base, head, options)
        gate = replace(gate, notes=(*gate.notes, _ISOLATION))
        diff = _diff(name, base.text(path), ext.decode(plan.content))
        result = Migration("failed", name, (*notes, *plan.notes), (), diff, gate)
        if gate.verdict == "fail":
            return result
        if not gate.passed:
            why = "; ".join(r.signal.summary for r in gate.signals if r.signal.status == "degraded")
            head = repository.edit(base, files, f"{message}\n\nUnverified: {why}.")
        if branch:
            gate = replace(gate, head=ext.write_branch(repository, base, head, branch))
        outcome: Outcome = "verified" if gate.passed else "unverified"
        return replace(result, outcome=outcome, gate=gate, branch=branch)


def _find(repository: ext.Repository, base: Snapshot, wanted: str) -> str:
    path = posixpath.normpath(wanted.removeprefix(f"{repository.project}/"))
    found = [name for name in base.paths if is_dockerfile(name)]
    at_the_top = [name for name in found if "/" not in name]
    if path not in base and wanted == DistrolessSettings.dockerfile and len(at_the_top) == 1:
        path = at_the_top[0]
    if path not in base:
        others = f", such as {', '.join(found[:5])}" if found else ""
        raise CodegenieError(
            f"{wanted} is not a committed file of {repository.project}.",
            f"Commit it, or name another with --dockerfile{others}.",
        )
    if (repository.project / path).is_symlink():
        raise CodegenieError(f"{path} is a symbolic link.", "Name its target with --dockerfile.")
    return path


def _placed(finding: Finding, base: Snapshot) -> Finding:
    assert finding.path
    assert finding.line
    source = base.text(finding.path).split("\n")[finding.line - 1][:300]
    return replace(finding, path=base.repository_path(finding.path), source=source)


def _diff(name: str, old: str, new: str) -> str:
    before, after = (text.removesuffix("\n").split("\n") for text in (old, new))
    return "\n".join(difflib.unified_diff(before, after, f"a/{name}", f"b/{name}", lineterm=""))
