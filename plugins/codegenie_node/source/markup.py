"""The code and the directives in a component's markup."""

import html
import re
from collections.abc import Iterator

from codegenie_node.source.components import blank, scripts

_NOT_MARKUP = re.compile(r"<!--.*?(?:-->|\Z)|<style[\s>].*?(?:</style|\Z)", re.DOTALL)
_DIRECTIVE = re.compile(
    r"<!--\s*(@(?:vue-(?:ignore|skip|expect-error)|ts-(?:ignore|expect-error|nocheck)"
    r"|skipTemplateCodegen\s+true|(?:strict|checkUnknown)\w+\s+false))\b"
    # The checker passes over a template in a language that it has no plugin for.
    r"""|<template\s+(lang=["'](?!html)\w+["'])"""
)
_VUE = re.compile(
    r"""\{\{(?P<text>.*?)(?:\}\}|\Z)|\s(?P<name>(?:v-|[:@#.])[^\s=<>"']*+)\s*=\s*"""
    r"""(?P<quote>["'])(?P<value>.*?)(?P=quote)""",
    re.DOTALL,
)
_IN_BRACES = re.compile(r"""[{}]|"[^"\n]*"|(?<!\w)'[^'\n]*'""")
_SVELTE_BLOCK = re.compile(r"\A\s*(?:[#:@](?:else\s+if|\w+))")


def directives(path: str, text: str) -> Iterator[tuple[str, int, str]]:
    """Each that turns checks off, with its line and the line of markup that follows."""
    markup = _without_scripts(path, text)
    for match in _DIRECTIVE.finditer(markup):
        after = markup[match.end() : match.end() + 1000].partition(">")[2]
        following = after.strip().partition("\n")[0]
        yield match[1] or match[2], markup.count("\n", 0, match.start()) + 1, following


def expressions(path: str, text: str) -> Iterator[tuple[int, str]]:
    """The offset of each, and a statement that holds it on the same lines."""
    markup = _NOT_MARKUP.sub(lambda match: blank(match[0]), _without_scripts(path, text))
    if path.endswith(".vue"):
        return _in_vue(markup)
    return ((start, _statement(code)) for start, code in _in_braces(markup))


def _without_scripts(path: str, text: str) -> str:
    pieces, position = [], 0
    for script in scripts(path, text):
        pieces += [text[position : script.start], blank(text[script.start : script.end])]
        position = script.end
    return "".join(pieces) + text[position:]


def _in_vue(markup: str) -> Iterator[tuple[int, str]]:
    for match in _VUE.finditer(markup):
        name, group = match["name"] or "", "value" if match["name"] else "text"
        code = html.unescape(match[group])
        if name.startswith(("#", "v-slot")):
            code = f"({code}) => 0"
        elif name == "v-for":
            code = f"[{re.sub(r'(?<=[ )])of(?= )', 'in', code, count=1)}]"
        elif not name.startswith(("@", "v-on:")):
            code = f"[{code}]"
        yield match.start(group), code


def _in_braces(markup: str) -> Iterator[tuple[int, str]]:
    position = 0
    while start := markup.find("{", position) + 1:
        depth, position = 1, len(markup)
        for token in _IN_BRACES.finditer(markup, start):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if not depth:
                position = token.start()
                break
        yield start, markup[start:position]


def _statement(code: str) -> str:
    bare = _SVELTE_BLOCK.sub("", code)
    if code.startswith("#snippet"):
        return f"function {bare} {{}}"
    return f"const {bare}" if code.startswith("@const") else f"[{bare}\n]"
