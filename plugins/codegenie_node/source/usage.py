"""Every use that a project makes of some packages, also through its own modules' exports."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from codegenie_node.project.paths import COMPONENTS
from codegenie_node.source import syntax
from codegenie_node.source.chains import Chain, Step
from codegenie_node.source.components import only_scripts
from codegenie_node.source.flow import WHOLE, Flow, Mention, Role
from codegenie_node.source.graph import ImportGraph
from codegenie_node.source.guards import Guards, may_fail
from codegenie_node.source.syntax import field, text_of


@dataclass(frozen=True)
class Use:
    path: str
    line: int
    column: int
    """From 0, in UTF-16 units. For a call, the place is that of the name which is called."""
    chain: Chain
    role: Role
    guarded: bool = False
    """The code has another way if this one fails."""
    tested: frozenset[int] = frozenset()
    """The numbers of the chain's steps whose result the file checks for."""


class _File:
    def __init__(self, graph: ImportGraph, path: str) -> None:
        text = graph.snapshot.text(path)
        is_component = path.endswith(COMPONENTS)
        text = only_scripts(path, text) if is_component else text
        root = syntax.parse(f"{path}.ts" if is_component else path, text)
        self.lines = text.encode(errors="replace").split(b"\n")
        self.imports = [found for found in syntax.imports(root) if not _is_for_types(found.node)]
        self.flow = Flow(root)


def uses_in(graph: ImportGraph, wanted: Callable[[str, str], bool]) -> list[Use]:
    """`wanted` is given a file and the name of a package that it imports."""
    files: dict[str, _File] = {}
    pending = []
    for path, names in sorted(graph.packages.items()):
        if any(wanted(path, name) for name in names):
            files[path] = _File(graph, path)
            pending.append(path)
            for found in files[path].imports:
                if (name := syntax.package_name(found.specifier)) and wanted(path, name):
                    _follow_package(files[path].flow, path, found)
    passed_on: set[tuple[str, str, Chain]] = set()
    while pending:
        path = pending.pop()
        for name, chain, optional in list(files[path].flow.exports):
            if (path, name, chain) in passed_on:
                continue
            passed_on.add((path, name, chain))
            for importer in sorted(graph.importers.get(path, ())):
                file = files[importer] = files.get(importer) or _File(graph, importer)
                pending.append(importer)
                for found in file.imports:
                    if graph.resolve(importer, found.specifier) == path:
                        _follow_export(file.flow, found, name, chain, optional)
    return list(dict.fromkeys(use for path in sorted(files) for use in _uses(path, files[path])))


def _follow_package(flow: Flow, path: str, found: syntax.Import) -> None:
    is_statement = found.kind in ("import", "export")
    by_require = found.kind == "require" or any(syntax.find(found.node, ("import_require_clause",)))
    loader = "require" if by_require else "import" if is_statement else "dynamic"
    chain = Chain(found.specifier, path, loader)  # type: ignore[arg-type]
    optional = not is_statement and may_fail(found.node)
    flow.mentions.append(Mention(found.node, chain, "import", optional))
    if not is_statement:
        flow.follow(found.node, chain, optional)
        return
    for local, export in found.bindings.items():
        value = chain if export == WHOLE else chain.then(Step("get", export))
        for node in flow.scopes.reads(local, found.node):
            flow.follow(node, value)
    for node in syntax.find(found.node, ("export_specifier",)):
        value = chain.then(Step("get", syntax.name_of(node)))
        flow.exports.append((text_of(field(node, "alias")) or syntax.name_of(node), value, False))


def _follow_export(
    flow: Flow, found: syntax.Import, name: str, chain: Chain, optional: bool
) -> None:
    if name == WHOLE and found.kind == "require":
        flow.follow(found.node, chain, optional)
        return
    if found.kind == "require" and text_of(field(found.node.parent, "property")) == name:
        flow.follow(found.node.parent or found.node, chain, optional)
        return
    for local, export in found.bindings.items():
        for node in flow.scopes.reads(local, found.node):
            if export == name or (export, name) == ("default", WHOLE):
                flow.follow(node, chain, optional)
            elif export == WHOLE and text_of(field(node.parent, "property")) == name:
                flow.follow(node.parent or node, chain, optional)


def _uses(path: str, file: _File) -> Iterator[Use]:
    guards = Guards(file.flow.mentions)
    for mention in sorted(file.flow.mentions, key=lambda m: _place(m).start_byte):
        row, column = _place(mention).start_point
        column = len(file.lines[row][:column].decode(errors="replace").encode("utf-16-le")) // 2
        guarded, tested = guards.has_fallback(mention), guards.asked_about(mention)
        yield Use(path, row + 1, column, mention.chain, mention.role, guarded, tested)


def _place(mention: Mention) -> Node:
    node = mention.node
    if mention.role == "call":
        node = field(node, "function") or field(node, "constructor") or node
    return field(node, "property") or node


def _is_for_types(statement: Node) -> bool:
    return any(child.type == "type" for child in statement.children)
