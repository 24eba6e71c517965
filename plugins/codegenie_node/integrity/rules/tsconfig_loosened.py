"""Files are checked under looser options than at the base."""

from codegenie_node.integrity.patch import Fault, Faults, Patch, is_test_code
from codegenie_node.integrity.projects import judged_configs, may_change_checking, typescript_major
from codegenie_node.integrity.side import SourceSide
from codegenie_node.project.manager_settings import table
from codegenie_node.project.paths import is_declaration
from codegenie_node.project.tsconfig import TsConfig, loosenings


def check(patch: Patch) -> Faults:
    if not may_change_checking(patch):
        return
    base, head = patch.base, patch.head
    majors = (typescript_major(base), typescript_major(head))
    if base.configs == head.configs and majors[0] == majors[1] and not patch.moves_files:
        return
    judged = judged_configs(head)
    for path in judged_configs(base):
        before = base.configs[path]
        lost = {other: _lost(before, head.configs[other], majors) for other in judged}
        if not any(lost.values()):
            continue
        files = {patch.moved(file) for file in base.roots(path)}
        files = {file for file in files if file and (file in base or not is_test_code(file))}
        successor = patch.moved(path)
        culprits = []
        if successor in lost and files & head.roots(successor):
            culprits.append(successor)
            files -= head.roots(successor)
        for other in (other for other in judged if not lost[other]):
            files -= head.roots(other)
        shipped = {f for f in files if f and not is_test_code(f) and not is_declaration(f)}
        culprits += [other for other in judged if shipped & head.roots(other)]
        for culprit in culprits:
            for sentence in lost[culprit]:
                place = _place(patch, head.configs[culprit], sentence.split()[0])
                yield Fault(f"{sentence} Restore it, and fix the errors that it shows.", *place)


def _lost(before: TsConfig, after: TsConfig, majors: tuple[int, int]) -> list[str]:
    if before.broken or after.broken:
        return []
    found = loosenings(before, after, typescript_majors=majors)
    # A base that is installed later may set what the file leaves out, or may have set what it adds.
    if after.unresolved:
        found = [sentence for sentence in found if sentence.split()[0] in after.options]
    if before.unresolved:
        known = {*before.options, "noCheck"}
        found = [s for s in found if s.split()[0] in known or "turned on" not in s]
    return found


def _place(patch: Patch, config: TsConfig, option: str) -> tuple[str, int | None]:
    head = patch.head
    for path in config.chain:
        if _sets(head, path, option):
            return path, head.line_with(path, *option.split("."))
    changed = [path for path in config.chain if head.text(path) != patch.base.text(path)]
    path = next(iter([p for p in changed if _sets(patch.base, p, option)] or changed), config.path)
    return path, head.line_with(path, "compilerOptions")


def _sets(side: SourceSide, path: str, option: str) -> bool:
    section, _, name = option.rpartition(".")
    return name in table(side.json(path), section or "compilerOptions")
