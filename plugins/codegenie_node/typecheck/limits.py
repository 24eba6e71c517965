"""What a passing type check has not covered."""

from collections.abc import Iterator

from codegenie.ext import plural
from codegenie_node.project.components import FRAMEWORKS, package_of
from codegenie_node.project.files import own_files
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import COMPONENTS, JAVASCRIPT, TYPESCRIPT, is_declaration
from codegenie_node.typecheck.comparison import TypeComparison
from codegenie_node.typecheck.generators import generate_types


def without_a_checker(types: TypeComparison) -> Iterator[str]:
    head = types.context.head
    if not any(path.endswith(COMPONENTS) for path in head.paths):
        return
    checked, packages, paths = types.scope.frameworks(head), manifests(head), own_files(head)
    for framework in FRAMEWORKS:
        left = [
            path
            for path in paths
            if path.endswith(framework.extension)
            and framework not in checked.get(package_of(path, packages), ())
        ]
        if left:
            count = plural(len(left), f"{framework.extension} file")
            why = types.set_aside or f"the base does not depend on {framework.package}"
            yield f"the types of {count} were not checked: {why}"


def caveats(types: TypeComparison, unchecked: list[str]) -> Iterator[str]:
    """Raises StepFailed if only the head's generator fails."""
    if failures := types.sides.head.once(generate_types):
        if not types.sides.base.once(generate_types):
            raise failures[0]
        yield f"generated types are missing: {failures[0].summary}, at the base too"
    yield from without_a_checker(types)
    head = types.context.head
    if unchecked:
        who = "the checker did not check" if types.scope.frameworks(head) else "tsc did not see"
        yield f"{who} {plural(len(unchecked), 'changed file')}: {unchecked[0]}"
    elif types.scope.frameworks(head):
        sources = (p for p in types.head.files if p.endswith(TYPESCRIPT + JAVASCRIPT + COMPONENTS))
        if not any(path in head and not is_declaration(path) for path in sources):
            yield "no source is checked, since checkJs is off"
