"""Source files that the type check covered are left out of it."""

import posixpath
from collections.abc import Iterable

from codegenie_node.integrity.checked import is_type_checked
from codegenie_node.integrity.patch import Fault, Faults, Patch, is_test_code, listing
from codegenie_node.integrity.projects import active_configs, judged_configs, may_change_checking
from codegenie_node.integrity.side import SourceSide
from codegenie_node.project.paths import JAVASCRIPT, TYPESCRIPT, is_declaration
from codegenie_node.source.components import scripts


def check(patch: Patch) -> Faults:
    yield from _new_javascript(patch)
    yield from _language_dropped(patch)
    if may_change_checking(patch):
        yield from _left_out(patch)


def _new_javascript(patch: Patch) -> Faults:
    """Unchecked code that TypeScript imports, in a folder that had none."""
    head = patch.head
    typed = [c.new for c in patch.production if c.new and c.old and _is_typescript(c.new)]
    for path in (c.new for c in patch.production if c.new and not c.old and typed):
        importer = None if is_type_checked(head, path) else next(head.importers(path, typed), None)
        folder = posixpath.dirname(path)
        beside = (other for other in patch.base.sources if posixpath.dirname(other) == folder)
        the_first = importer and not any(other.endswith(JAVASCRIPT) for other in beside)
        if the_first and active_configs(patch.base):
            yield Fault(f"{importer} now relies on unchecked code. Write it in TypeScript.", path)


def _language_dropped(patch: Patch) -> Faults:
    base, head = patch.base, patch.head
    for old, new in ((c.old, c.new) for c in patch.components if c.old and c.new):
        had_script = any(script.typed for script in scripts(old, base.text(old)))
        script = next(scripts(new, head.text(new)), None)
        if had_script and script and not is_type_checked(head, new):
            message = 'Without lang="ts", this component is not type-checked. Put it back.'
            yield Fault(message, new, head.text(new).count("\n", 0, script.start) + 1)


def _left_out(patch: Patch) -> Faults:
    base, head = patch.base, patch.head
    before, after = active_configs(base), active_configs(head)
    if base.configs == head.configs and before == after and not patch.moves_files:
        return
    if any(head.configs[path].broken for path in after):
        return  # the compiler says what is wrong with it
    by_the_project = set().union(*map(head.roots, after))
    by_the_gate = set().union(*map(head.roots, judged_configs(head)))
    added = [c.new for c in patch.production if c.new and not c.old and _is_typescript(c.new)]
    added += [c.new for c in patch.components if c.new and not c.old]
    reported: set[str] = set()
    for path in judged_configs(base):
        old = [f for f in base.roots(path) if not is_declaration(f) and is_type_checked(base, f)]
        origins = {new: file for file in old if (new := patch.moved(file))}
        for new in sorted(origins.keys() - reported):
            if _is_typescript(origins[new]) and (
                is_declaration(new) or not is_type_checked(head, new)
            ):
                reported.add(new)
                message = f"{origins[new]} was type-checked; this file is not. Keep it TypeScript."
                yield Fault(message, new)
        shipped = {new for new, file in origins.items() if not is_test_code(file)}
        # A test may move to where its runner wants it, whether or not a tsconfig reaches there.
        left = {new for new, file in origins.items() if new in shipped or new == file}
        left |= base.configs[path].root_components(added, *base.checked_extensions)
        left = (left | base.configs[path].root_files(added)) - by_the_gate
        left |= shipped - by_the_project if path in before else set()
        if left := _not_imported(head, left - reported, by_the_project):
            reported |= left
            yield _fault(patch, path, sorted(left), origins)


def _is_typescript(path: str) -> bool:
    return path.endswith(TYPESCRIPT) and not is_declaration(path)


def _not_imported(side: SourceSide, files: set[str], checked: Iterable[str]) -> set[str]:
    """The compiler also checks whatever its root files import."""
    pending = [path for path in checked if files]
    side.snapshot.preload(pending)
    seen = set(pending)
    while pending and not files <= seen:
        path = pending.pop()
        found = (i.specifier for i in side.imports(path) if i.kind != "require")
        # An import of a workspace or of built output reads declarations, and checks no source.
        for specifier in found:
            target = side.resolve(path, specifier)
            built = specifier in side.workspaces or "/dist" in specifier
            if target and target not in seen and not built:
                seen.add(target)
                pending.append(target)
    return files - seen


def _fault(patch: Patch, config: str, files: list[str], origins: dict[str, str]) -> Fault:
    what = f"{listing(files)} {'is' if len(files) == 1 else 'are'}"
    path = patch.moved(config)
    if path is None or path not in patch.head.configs:
        return Fault(f"Without this file, {what} no longer type-checked. Put it back.", config)
    if all(origins.get(file, file) != file for file in files):
        return Fault(f"Here, {what} out of reach of {path}. Move it back, or include it.", files[0])
    if config in active_configs(patch.base) and path not in active_configs(patch.head):
        advice = "Restore its reference or its workspace."
        return Fault(f"Nothing leads to this file any more, so {what} unchecked. {advice}", path)
    line = patch.head.line_with(path, "exclude") or patch.head.line_with(path, "include")
    advice = "Restore `include`, `exclude` and `files`."
    return Fault(f"{what} no longer type-checked. {advice}", path, line)
