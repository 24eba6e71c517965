"""Every use that a project makes of some packages, also through its own modules' exports."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from codegenie_node.source import syntax
from codegenie_node.source.chains import Chain, Step
from codegenie_node.source.definitions import WHOLE, Definitions
from codegenie_node.source.flow import Flow, Mention, Role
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
    switches: tuple[Chain, ...] = ()
    """The exports whose presence decides whether it runs. One may tell two releases apart."""


def uses_in(graph: ImportGraph, wanted: Callable[[str, str], bool]) -> list[Use]:
    """`wanted` is given a file and the name of a package that it imports."""
    definitions = Definitions(graph)
    flows: dict[str, Flow] = {}

    def flow_of(path: str) -> Flow:
        if path not in flows:
            flows[path] = Flow(definitions.file(path), definitions, flow_of)
        return flows[path]

    for path, names in sorted(graph.packages.items()):
        if any(wanted(path, name) for name in names):
            for found in flow_of(path).file.imports:
                if (name := syntax.package_name(found.specifier)) and wanted(path, name):
                    _follow_package(flows[path], path, found)
    passed_on: set[tuple[str, str, Chain]] = set()
    while pending := {
        (path, name, chain): optional
        for path, flow in flows.items()
        for name, chain, optional in flow.exports
        if (path, name, chain) not in passed_on
    }:
        passed_on.update(pending)
        for (path, name, chain), optional in pending.items():
            for importer in sorted(graph.importers.get(path, ())):
                for found in flow_of(importer).file.imports:
                    if graph.resolve(importer, found.specifier) == path:
                        _follow_export(flows[importer], found, name, chain, optional)
    return list(dict.fromkeys(use for path in sorted(flows) for use in _uses(flows[path])))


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


def _uses(flow: Flow) -> Iterator[Use]:
    guards = Guards(flow.mentions, flow.scopes)
    lines = flow.file.text.encode(errors="replace").split(b"\n")
    for mention in sorted(flow.mentions, key=lambda m: _place(m).start_byte):
        row, column = _place(mention).start_point
        column = len(lines[row][:column].decode(errors="replace").encode("utf-16-le")) // 2
        guarded, tested = guards.has_fallback(mention), guards.asked_about(mention)
        place = flow.file.path, row + 1, column
        yield Use(*place, mention.chain, mention.role, guarded, tested, guards.switches(mention))


def _place(mention: Mention) -> Node:
    node = mention.node
    if mention.role == "call":
        node = field(node, "function") or field(node, "constructor") or node
    return field(node, "property") or node
