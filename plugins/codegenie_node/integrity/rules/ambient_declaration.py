"""New declarations that invent a module, or members of code that lacks them."""

import re

from codegenie_node.integrity.declarations import Declaration, declarations
from codegenie_node.integrity.patch import Fault, Faults, Patch
from codegenie_node.project.paths import TYPESCRIPT, is_declaration
from codegenie_node.project.typings import types_of
from codegenie_node.source import syntax

_ASSET = re.compile(r"\*.*[.?!](?![cm]?[jt]sx?$)\w+$|^(?!node:)[\w-]+[:!]|\.(s?css|json|svg|wasm)$")
_BUILT_IN = re.compile(
    r"(Readonly)?(Object|Array|String|Number|Boolean|Function|Date|RegExp|Error|Promise|Map|Set)"
    r"(Constructor)?|JSON|Math"
)
# What a host supplies, and a project without its types may have to declare.
_HOST = re.compile(
    r"(set|clear)(Timeout|Interval|Immediate)|require|fetch|structuredClone|queueMicrotask"
    r"|atob|btoa|gc|__\w+"
)


def check(patch: Patch) -> Faults:
    code = patch.code + patch.components
    new = [(c.new, d) for c in code if c.new for d in declarations(patch.head, c.new)]
    if not new:
        return
    old = [d for change in code if change.old for d in declarations(patch.base, change.old)]
    known = {(d.form, d.module, d.owner, d.code) for d in old}
    shipped = {change.new for change in patch.shipped}
    for path, declared in new:
        if (declared.form, declared.module, declared.owner, declared.code) in known:
            continue
        # A declaration beside the tests still counts for all the code that is compiled with it.
        spreads = declared.module or declared.owner or is_declaration(path)
        counts = path in shipped or (
            spreads and (_is_upgraded(patch, declared) or _is_used(patch, declared))
        )
        if counts and (problem := _problem(patch, declared, old)):
            advice = "Remove the declaration, and use what really exists."
            yield Fault(f"{problem} {advice}", path, declared.line)


def _problem(patch: Patch, declared: Declaration, old: list[Declaration]) -> str | None:
    module = declared.module
    if _ASSET.search(module):
        return None
    if declared.form == "shorthand":
        return f'`declare module "{module}"` makes all of its exports `any`.'
    member = ".".join(filter(None, (declared.owner, declared.name)))
    if declared.form != "module":
        invented = _is_invented(patch, declared) and not _is_implemented(patch, declared.name)
        where = f' of "{module}"' if declared.form == "augmentation" else ""
        return f"`{member}`{where} is declared, but nothing defines it." if invented else None
    if any(d.module == module and d.form in ("shorthand", "module") for d in old):
        return None
    if not member and not declared.code and _has_types(patch, module):
        return f'`declare module "{module}"` takes the place of that module\'s own types.'
    return None


def _has_types(patch: Patch, module: str) -> bool:
    base, package = patch.base, syntax.package_name(module) or ""
    if "*" in module:
        return True
    if package not in base.dependencies:
        return module.startswith("node:") and "@types/node" in base.dependencies
    for path in base.mentioning(module, [p for p in base.sources if p.endswith(TYPESCRIPT)]):
        lines = ["", "", *base.text(path).split("\n")]
        for found in base.imports(path):
            ignored = "@ts-" in lines[syntax.line_of(found.node)]
            if found.specifier == module and found.kind != "require" and not ignored:
                return True
    return False


def _is_invented(patch: Patch, declared: Declaration) -> bool:
    if declared.form == "subclass":
        # Without an upgrade it most likely narrows a method that the parent really has.
        return _is_upgraded(patch, declared)
    if declared.form == "augmentation":
        return declared.callable or _is_upgraded(patch, declared) or _is_used(patch, declared)
    if declared.owner:
        relied_on = patch.touches("package.json") or _is_used(patch, declared)
        required = declared.callable or (relied_on and not declared.optional)
        return required and _BUILT_IN.fullmatch(declared.owner) is not None
    if declared.code[0] == "type" or _HOST.fullmatch(declared.name):
        return False
    return (declared.callable and _is_used(patch, declared)) or _was_real(patch, declared.name)


def _is_upgraded(patch: Patch, declared: Declaration) -> bool:
    package = syntax.package_name(declared.module) or ""
    return any(
        name in patch.base.dependencies
        and patch.base.dependencies[name] != patch.head.dependencies.get(name)
        for name in (package, types_of(package))
    )


def _is_used(patch: Patch, declared: Declaration) -> bool:
    word = declared.name or declared.module
    paths = [c.new for c in patch.shipped if c.new and not is_declaration(c.new)]
    return bool(word) and any(
        syntax.text_of(node) == word
        for path in patch.head.mentioning(word, paths)
        for node in syntax.walk(patch.head.tree(path), skip=("ambient_declaration",))
        if not node.child_count
    )


def _was_real(patch: Patch, name: str) -> bool:
    """Whether the patch takes away an import or a function of that name."""
    paths = [c.old for c in patch.shipped if c.old and not is_declaration(c.old)]
    return any(
        any(name in found.bindings for found in patch.base.imports(path))
        or name in map(syntax.name_of, syntax.find(patch.base.tree(path), ["function_declaration"]))
        for path in patch.base.mentioning(name, paths)
    )


def _is_implemented(patch: Patch, name: str) -> bool:
    """Whether the project sets a member of that name, as a polyfill or a plugin does."""
    head = patch.head
    for path in head.mentioning(name, head.sources) if name else ():
        for node in syntax.find(head.tree(path), (*syntax.ASSIGNMENTS, "call_expression")):
            if syntax.text_of(syntax.field(syntax.field(node, "left"), "property")) == name:
                return True
            callee = syntax.text_of(syntax.field(syntax.field(node, "function"), "property"))
            adds = callee.startswith(("decorate", "defineProper", "extend", "assign", "addMethod"))
            if adds and {name, f'"{name}"'} & set(syntax.tokens(node)):
                return True
    return False
