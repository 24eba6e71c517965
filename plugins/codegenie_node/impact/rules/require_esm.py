"""The project `require`s what is now only an ES module, on a Node that can't do so."""

from collections.abc import Iterator

from codegenie.ext import one_line
from codegenie_node.impact.change import Impact
from codegenie_node.impact.environment.nodes import promised, shown, versions_in
from codegenie_node.impact.loading.breaks import faults_of
from codegenie_node.impact.loading.survey import Survey
from codegenie_node.impact.outcome import Fault, Outcome
from codegenie_node.project.semver import satisfies
from codegenie_node.runtime.side import Sides

_CAN_REQUIRE_ESM = "^20.19.0 || >=22.12.0"
_LIKE_AN_OLD_NODE = ["--no-experimental-require-module"]


def check(impact: Impact) -> Iterator[Outcome]:
    yield from faults_of(impact.context, "require-esm")
    survey = impact.context.shared(Survey)
    if any(answer.required_esm for answer in survey.head.values()):
        node = impact.context.shared(Sides).head.downloaded.node
        if satisfies(node.version, _CAN_REQUIRE_ESM):
            yield from _on_an_older_node(survey)


def _on_an_older_node(survey: Survey) -> Iterator[Fault]:
    suspects = {
        use: (task, old)
        for use, task in survey.tries.items()
        if use.role == "import" and "import" not in task.loaders
        if survey.head[task].status == "ok" and (old := _too_old(survey, use.path))
    }
    tasks = list(dict.fromkeys(task for task, _ in suspects.values()))
    head = survey.prober.head(tasks, flags=_LIKE_AN_OLD_NODE)
    failed = [task for task in tasks if head[task].code == "ERR_REQUIRE_ESM"]
    base = survey.prober.base(failed, flags=_LIKE_AN_OLD_NODE)
    for use, (task, old) in suspects.items():
        if task in base and base[task].status == "ok":
            subject = survey.subject(use.path, use.chain.package, head[task].message)
            what = (
                f"`{one_line(task.specifier)}` can be required at the base. At the head that "
                f"throws ERR_REQUIRE_ESM on Node {shown(old)}, which the project's engines allow"
            )
            yield Fault(f"{subject}: {what}", use.path, use.line)


def _too_old(survey: Survey, path: str) -> str | None:
    promise = promised(survey.impact.context.head, survey.modules.manifest_of(path))
    versions = versions_in(promise[1]) if promise else []
    return next((v for v in versions if not satisfies(v, _CAN_REQUIRE_ESM)), None)
