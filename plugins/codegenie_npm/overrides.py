"""The root manifest's `overrides`, applied as npm applies them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from codegenie_node.ext import Edge, Manifest, intersects, parse_spec, split_name


@dataclass(eq=False)
class Override:
    """One rule, which is also the scope for all that lies below a package that it matched."""

    name: str = ""
    selector: str = ""
    """The range after the name in its key."""
    spec: str | None = None
    parent: "Override | None" = None
    children: list["Override"] = field(default_factory=list)

    def rule_for(self, edge: Edge) -> "Override | None":
        """The nearest rule that selects this dependency."""
        scope: Override | None = self
        while scope:
            for rule in (*scope.children, scope):
                if rule.name == edge.name and rule._selects(edge.spec):
                    return rule
            scope = scope.parent
        return None

    def specs(self) -> Iterator[str]:
        """Those of every rule below this one."""
        for child in self.children:
            yield from filter(None, (child.spec, *child.specs()))

    def _selects(self, wanted: str) -> bool:
        spec = parse_spec(wanted)
        if self.selector in ("", "*"):
            return True
        return (
            intersects(spec.target, self.selector) if spec.kind == "range" else spec.kind != "git"
        )


def read_overrides(root: Manifest) -> Override:
    """`$name` is replaced by the root's own range, and stays as it is where there is none."""
    direct = root.dependencies

    def fill(scope: Override, table: object) -> Override:
        for key, value in table.items() if isinstance(table, dict) else ():
            if key != ".":
                name, selector = split_name(key)
                given = value.get(".") if isinstance(value, dict) else value
                spec = given if isinstance(given, str) else selector
                spec = direct.get(spec[1:], spec) if spec.startswith("$") else spec
                rule = Override(name, selector, None if spec in ("", "*") else spec, scope)
                scope.children.append(fill(rule, value))
        return scope

    return fill(Override(), root.data.get("overrides"))
