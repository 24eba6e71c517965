"""Which casts and which uses of `any` switch the checker off."""

from collections.abc import Container, Iterable
from itertools import islice

from tree_sitter import Node

from codegenie_node.integrity.side import SourceSide
from codegenie_node.source import syntax
from codegenie_node.source.syntax import field, name_of, parts, text_of

_TOP_TYPES = (("unknown",), ("{", "}"), ("object",), ("Object",))
_ANY_TYPES = (("any",), ("ReturnType", "<", "typeof", "JSON", ".", "parse", ">"))
_PLAIN_VALUES = ("identifier", "member_expression", "this", "new_expression")
_EXTENDING = ("extends_type_clause", "intersection_type")
_KEYWORDS = ("type", "function", "const")


def is_harmless_any(node: Node) -> bool:
    """Whether it only describes a pattern of types, so that no value gets the type `any`."""
    if _is_of_an_unused_parameter(node):
        return True
    opens_members = False
    for holder in syntax.ancestors(node):
        kind = holder.type
        if kind == "index_type_query" or (
            kind == "conditional_type" and field(holder, "right") == node
        ):
            return True
        if kind == "type_arguments" and _is_filter(holder, node):
            return True
        if kind == "constraint":
            owner = holder.parent.parent.parent if holder.parent and holder.parent.parent else None
            return not (opens_members and owner and owner.type in syntax.FUNCTIONS)
        if kind == "required_parameter" and text_of(holder).startswith("..."):
            owner = holder.parent.parent if holder.parent else None
            if owner and owner.type in ("function_type", "constructor_type"):
                return True
        if kind.endswith(("_expression", "_statement", "_declaration")):
            break
        opens_members |= kind == "object_type" or name_of(holder) == "Record"
        node = holder
    return False


def _is_filter(arguments: Node, argument: Node) -> bool:
    """The second argument of these only selects among the members of the first."""
    is_second = parts(arguments)[1:] == [argument]
    return is_second and name_of(arguments.parent) in ("Extract", "Exclude")


def _is_of_an_unused_parameter(node: Node) -> bool:
    holders = list(islice(syntax.ancestors(node), 4))
    if len(holders) < 4 or not holders[1].type.endswith("_parameter"):
        return False
    name, function = text_of(field(holders[1], "pattern")), holders[3]
    unused = name.startswith("_") and function.type in syntax.FUNCTIONS
    return unused and syntax.tokens(function).count(name) == 1


def forced(node: Node, helpers: Container[str]) -> str | None:
    """A description, if the node gives a value a type that the checker would not."""
    if node.type == "call_expression":
        return _forcing_call(node, helpers)
    if node.type not in syntax.CASTS:
        return None
    value, target = _sides(node)
    if value is None or target is None:
        return None
    words = syntax.tokens(target)
    if words in (("never",), ("Function",), _ANY_TYPES[1]):
        return f"a cast to `{text_of(target)}`"
    if words in (("any",), ("unknown",)):
        return None
    if value.type in syntax.CASTS and syntax.tokens(_sides(value)[1]) in _TOP_TYPES:
        return "a double cast"
    if value.type == "identifier" and _was_widened(value):
        return f"a double cast by way of `{text_of(value)}`"
    if text_of(target) in helpers or (target.type == "intersection_type" and _has_method(target)):
        return "a cast that adds a method"
    return None


def is_callable(member: Node) -> bool:
    declared = parts(field(member, "type"))
    return member.type in ("method_signature", "function_signature") or any(
        node.type == "function_type" or text_of(node) == "Function" for node in declared
    )


def is_optional(member: Node) -> bool:
    return any(child.type == "?" for child in member.children)


def _has_method(type_: Node) -> bool:
    members = (node for node in syntax.walk(type_) if node.type.endswith("_signature"))
    return any(is_callable(member) and not is_optional(member) for member in members)


def _adds_methods(declaration: Node, foreign: set[str]) -> bool:
    """Whether a type is one of a dependency's with more methods."""
    bases = [node for node in parts(declaration) if node.type in _EXTENDING]
    return any(foreign & set(syntax.tokens(n)) for n in bases) and _has_method(declaration)


def _forcing_call(call: Node, helpers: Container[str]) -> str | None:
    callee = field(call, "function")
    if callee is None or callee.end_byte - callee.start_byte > 100:
        return None
    name = text_of(callee)
    if name in helpers:
        return f"`{name}`, which only casts,"
    if name not in ("Object", "Reflect.get") or (user := call.parent) is None:
        return None
    if name == "Object":
        return "`Object(...)`, which gives `any`," if user.type == "member_expression" else None
    named = any(map(syntax.string_value, syntax.arguments(call)[1:2]))
    used = user.type == "member_expression" or field(user, "function") == call
    return "`Reflect.get`, which gives `any`," if named and used else None


def _sides(cast: Node) -> tuple[Node | None, Node | None]:
    """The value and the type. `as const` has no type."""
    both = parts(cast)
    if len(both) != 2:
        return None, None
    value, target = both
    if cast.type == "type_assertion":
        value, target = target, next(iter(parts(value)), value)
    while value.type in ("parenthesized_expression", "non_null_expression") and parts(value):
        value = parts(value)[0]
    return value, target


def _was_widened(name: Node) -> bool:
    """Whether a variable holds a typed value as `unknown`, and nothing has examined it since."""
    for block in syntax.ancestors(name):
        for statement in parts(block) if block.type in ("statement_block", "program") else ():
            for declarator in parts(statement) if statement.type.endswith("declaration") else ():
                value = field(declarator, "value")
                if value and name_of(declarator) == text_of(name):
                    declared = syntax.tokens(field(declarator, "type"))[1:]
                    cast = syntax.tokens(_sides(value)[1]) if value.type in syntax.CASTS else ()
                    return (
                        ("unknown",) in (declared, cast)
                        and syntax.unwrap(value).type in _PLAIN_VALUES
                        and not _is_examined(block, text_of(name))
                    )
    return False


def _is_examined(block: Node, name: str) -> bool:
    choices = syntax.find(block, ("if_statement", "ternary_expression"))
    return any(name in syntax.tokens(field(choice, "condition")) for choice in choices)


def loopholes(side: SourceSide, path: str) -> tuple[set[str], set[str]]:
    """The names in a file, imported ones too, of aliases of `any`, and of helpers for casts."""
    aliases, helpers = map(set, side.once(_own_loopholes, path))
    sources = [(i, side.resolve(path, i.specifier)) for i in side.imports(path) if i.bindings]
    side.snapshot.preload(source for _, source in sources if source)
    for found, source in sources:
        if source and _may_declare(side.text(source), found.bindings.values()):
            theirs = side.once(_own_loopholes, source)
            for names, exported in zip((aliases, helpers), theirs, strict=True):
                names.update(local for local, name in found.bindings.items() if name in exported)
    return aliases, helpers


def _may_declare(text: str, names: Iterable[str]) -> bool:
    declares = any(f"{word} {name}" in text for name in names for word in _KEYWORDS)
    return declares and ("any" in text or "unknown" in text)


def _own_loopholes(side: SourceSide, path: str) -> tuple[set[str], set[str]]:
    aliases, helpers = set(), set()
    foreign = set(side.names_from_dependencies(path))
    for node in syntax.walk(side.tree(path), skip={*syntax.FUNCTIONS, "class_body"}):
        if node.type.endswith("_declaration") and _adds_methods(node, foreign):
            helpers.add(name_of(node))
        if node.type == "type_alias_declaration":
            words = syntax.tokens(field(node, "value"))
            if words in _ANY_TYPES or (len(words) == 1 and words[0] in aliases):
                aliases.add(name_of(node))
        elif node.type in syntax.FUNCTIONS and _only_casts(node):
            helpers.add(syntax.given_name(node))
    return aliases, helpers - {""}


def _only_casts(function: Node) -> bool:
    parameters, body = parts(field(function, "parameters")), field(function, "body")
    if len(parameters) != 1 or body is None:
        return False
    if body.type == "statement_block":
        statements = parts(body)
        if [node.type for node in statements] != ["return_statement"] or not parts(statements[0]):
            return False
        body = parts(statements[0])[0]
    if text_of(syntax.unwrap(body)) != text_of(field(parameters[0], "pattern")):
        return False
    takes = syntax.tokens(field(parameters[0], "type"))[1:]
    gives = syntax.tokens(field(function, "return_type"))[1:]
    casts = body.type in syntax.CASTS
    loose = takes in (("unknown",), ("any",)) and field(function, "type_parameters") is not None
    return gives == ("any",) or (casts and (loose or syntax.tokens(body)[-1] == "any"))
