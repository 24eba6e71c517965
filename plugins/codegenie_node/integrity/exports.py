"""What a package offers to those who import it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from codegenie_node.integrity.side import SourceSide
from codegenie_node.project.manifest import Manifest
from codegenie_node.project.paths import is_within, join
from codegenie_node.project.tsconfig.load import leaves
from codegenie_node.source import syntax
from codegenie_node.source.syntax import name_of, parts, text_of

MAX_HOPS = 50
_BOUND_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier_pattern")


@dataclass
class ModuleExports:
    names: dict[str, tuple[str | None, str]] = field(default_factory=dict)
    """Each export, with the specifier that it comes from, if any, and its name there."""
    stars: list[str] = field(default_factory=list)
    types: set[str] = field(default_factory=set)
    """The names that are exported with `type`."""
    classes: dict[str, Node] = field(default_factory=dict)
    values: set[str] = field(default_factory=set)
    """The functions and variables that it declares."""
    opaque: bool = False
    """It may export more than can be seen."""


def entry_points(manifest: Manifest) -> dict[str, list[str]]:
    """The targets of each subpath, from the project's folder."""
    data, table = manifest.data, manifest.data.get("exports")
    if not isinstance(table, dict) or not any(key.startswith(".") for key in table):
        fields = [data.get(key) for key in ("source", "main", "module", "types", "typings")]
        table = {".": [table, fields] if table or any(fields) else "index.js"}
    targets = {key: [join(manifest.folder, t) for t in leaves(table[key])] for key in table}
    return {key: found for key, found in targets.items() if found}


def entry_source(side: SourceSide, manifest: Manifest, targets: list[str]) -> str | None:
    """The package's own source file behind the first of `targets` that has one."""
    found = [s for t in targets if (s := side.source_of(t)) and is_within(s, manifest.folder)]
    return next((source for source in found if "/dist/" not in f"/{source}"), None)


def surface(side: SourceSide, entry: str) -> tuple[dict[str, str], set[str]]:
    """Each export and public method with its file, and the modules whose exports are unknown."""
    names: dict[str, str] = {}
    unknown: set[str] = set()
    for path, module in _modules(side, entry, unknown):
        for name in module.names:
            if name in module.types and _is_value(side, path, name):
                continue  # it is not there at run time
            if name != "default" or path == entry:
                names.setdefault(name, path)
                if found := _class(side, path, name):
                    names |= {f"{name}.{m}": found[0] for m in methods(side, *found)}
    return names, unknown


def _modules(
    side: SourceSide, entry: str, unknown: set[str]
) -> Iterator[tuple[str, ModuleExports]]:
    """A file, and all from which it exports everything."""
    pending, seen = [entry], {entry}
    while pending:
        path = pending.pop()
        module = side.once(read_module, path)
        yield path, module
        unknown.update([path] if module.opaque else [])
        for specifier in module.stars:
            if (source := side.resolve(path, specifier)) is None:
                unknown.add(specifier)
            elif source not in seen:
                seen.add(source)
                pending.append(source)


def _class(side: SourceSide, path: str, name: str, local: bool = False) -> tuple[str, Node] | None:
    """The class that an export, or else a local name, stands for."""
    found = _origin(side, path, name, local)
    node = side.once(read_module, found[0]).classes.get(found[1]) if found else None
    return (found[0], node) if found and node else None


def _is_value(side: SourceSide, path: str, name: str) -> bool:
    found = _origin(side, path, name, local=False)
    return found is not None and found[1] in side.once(read_module, found[0]).values


def _origin(side: SourceSide, path: str, name: str, local: bool) -> tuple[str, str] | None:
    """The file that declares an export, or else a local name, and its name there."""
    for _ in range(MAX_HOPS):
        specifier = None
        if not local:
            holder = next((m for m in _modules(side, path, set()) if name in m[1].names), None)
            if holder is None:
                return None
            path, (specifier, name) = holder[0], holder[1].names[name]
        if specifier is None:
            found = next((i for i in side.imports(path) if name and name in i.bindings), None)
            if found is None:
                return path, name
            specifier, name = found.specifier, found.bindings[name].replace("*", "default")
        if (source := side.resolve(path, specifier)) is None:
            return None
        path, local = source, False
    return None


def own_methods(node: Node) -> set[str]:
    """The public methods that a class itself declares."""
    return {
        name_of(member)
        for member in parts(syntax.field(node, "body"))
        if not any(text_of(n) in ("private", "protected") for n in member.children[:2])
        and name_of(member) not in ("", "constructor")
        and not name_of(member).startswith(("#", "_"))
        and (member.type == "method_definition" or _holds_function(member))
    }


def _holds_function(member: Node) -> bool:
    value = syntax.field(member, "value")
    return value is not None and value.type in syntax.FUNCTIONS


def methods(side: SourceSide, path: str, node: Node) -> set[str]:
    """With those that it inherits. `*` stands for those of a class from outside the project."""
    found: set[str] = set()
    for _ in range(MAX_HOPS):
        found |= own_methods(node)
        heritage = [c for n in parts(node) if n.type == "class_heritage" for c in parts(n)]
        extends = next((clause for clause in heritage if clause.type == "extends_clause"), None)
        parent = text_of(syntax.field(extends, "value"))
        above = _class(side, path, parent, local=True) if parent else None
        if above is None:
            return found | ({f"*{parent}"} if parent else set())
        path, node = above
    return found


def read_module(side: SourceSide, path: str) -> ModuleExports:
    module, types = ModuleExports(), set()
    for statement in parts(side.tree(path)):
        declared = syntax.field(statement, "declaration") or syntax.field(statement, "value")
        inner = declared or statement
        if inner.type in (*syntax.CLASS_DECLARATIONS, "class"):
            module.classes[name_of(inner) or "default"] = inner
        elif inner.type in ("function_declaration", "lexical_declaration"):
            module.values.update(filter(None, map(name_of, (inner, *parts(inner)))))
        elif inner.type in syntax.TYPE_DECLARATIONS:
            types.add(name_of(inner))
        if statement.type == "export_statement":
            _read_export(module, statement, inner)
        elif statement.type == "expression_statement":
            for node in syntax.walk(statement, skip=syntax.FUNCTIONS):
                _read_commonjs(module, node)
    module.values -= types
    return module


def _read_export(module: ModuleExports, statement: Node, inner: Node) -> None:
    source = syntax.string_value(syntax.field(statement, "source"))
    kinds = {child.type: child for child in statement.children}
    if "default" in kinds or "=" in kinds:
        local = text_of(inner) if inner.type == "identifier" else name_of(inner)
        module.names["default"] = (None, local or "default")
    elif "export_clause" in kinds:
        for specifier in parts(kinds["export_clause"]):
            name = text_of(syntax.field(specifier, "alias")) or name_of(specifier)
            module.names[name] = (source, name_of(specifier))
            if "type" in kinds or specifier.children[0].type == "type":
                module.types.add(name)
    elif "namespace_export" in kinds:
        module.names[syntax.tokens(kinds["namespace_export"])[-1]] = (None, "")
    elif source:
        module.stars.append(source)
    else:
        inner = parts(inner)[0] if inner.type == "ambient_declaration" and parts(inner) else inner
        declarators = [node for node in parts(inner) if node.type == "variable_declarator"]
        for target in filter(None, (syntax.field(n, "name") for n in (inner, *declarators))):
            for name in map(text_of, syntax.find(target, _BOUND_NAMES)):
                module.names[name] = (None, name)


def _read_commonjs(module: ModuleExports, node: Node) -> None:
    if node.type == "call_expression":
        targets = [text_of(n) for n in syntax.arguments(node)[:1] if n.type != "string"]
        module.opaque |= targets in (["exports"], ["module.exports"])
    value = syntax.field(node, "right") if node.type == "assignment_expression" else None
    target = text_of(syntax.field(node, "left")).removeprefix("module.") if value else ""
    if value is None or target.partition(".")[0] != "exports" or target.count(".") > 1:
        return
    if "." in target:
        module.names[target.partition(".")[2]] = (None, _local(value))
        return
    for item in parts(value) if value.type == "object" else [value]:
        spread = item.type == "spread_element" or item == value
        inner = parts(item)[0] if item.type == "spread_element" and parts(item) else item
        if spread and (found := _required(inner)):
            module.stars.append(found)
            module.opaque |= item == value
        elif spread:
            module.opaque = True
            module.names |= {"default": (None, _local(value))} if item == value else {}
        else:
            local = _local(syntax.field(item, "value") or item)
            module.names[name_of(item) or text_of(item)] = (None, local)


def _local(value: Node) -> str:
    return text_of(value) if value.type.endswith("identifier") else ""


def _required(node: Node) -> str | None:
    is_require = text_of(syntax.field(node, "function")) == "require"
    return syntax.string_value(syntax.first_argument(node)) if is_require else None
