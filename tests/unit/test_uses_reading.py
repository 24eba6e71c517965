"""The two readers behind `codegenie uses`: of imports, and of a SCIP index."""

from contextlib import suppress
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie_node.impact.uses.scip import Document, Reference, parse_symbol, read_documents
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.source.uses import Target, imported_uses

TARGET = Target("p", frozenset({"p"}))


@pytest.mark.parametrize(
    ("code", "symbols"),
    [
        ("import {a as b} from 'p'; b(); c.b()", ["a", "p", "a"]),
        ("import * as p from 'p/x'; p.a(); let t: p.T; f(p)", ["p/x", "a", "T", "p/x"]),
        ("import p from 'p'; p(); p?.a; f({p})", ["p", "default", "a", "default"]),
        ("import p = require('p'); p.a", ["p", "a"]),
        ("const {a, b: c} = require('p'); c()", ["a", "b", "p", "b"]),
        ("require('p').a()", ["p", "a"]),
        ("const p = await import('p'); p.a", ["p", "a"]),
        ("export {a as b} from 'p'; export * from 'p'", ["a", "p", "p"]),
        ("jest.mock('p'); log('p')", ["p"]),
        ("import {a} from 'p'; (a => a)(); function f({a}) { a }; { let a; a }", ["a", "p"]),
        ("function f() { const p = require('p'); p.a }; p.b", ["p", "a"]),
        ("import a from 'pp'; import b from './p' // import c from 'p'", []),
    ],
)
def test_imports_show(code, symbols):
    found = imported_uses("a.ts", code, TARGET).symbols
    assert [found[position] for position in sorted(found)] == symbols


def test_columns_count_as_the_compilers_do():
    assert imported_uses("a.js", "'😀é'; require('p')", TARGET).symbols == {(0, 15): "p"}


@pytest.mark.parametrize(
    ("descriptors", "names"),
    [
        ("lib/`a.d.ts`/", ()),
        ("`v1.2`/`a.d.ts`/Client#send().", ("Client", "send")),
        ("`a.d.ts`/Client#`<constructor>`().", ("Client", "constructor")),
        ("`a.d.ts`/Client#`<get>size`().", ("Client", "size")),
        ("`a.d.ts`/f().(options)typeLiteral3:`'a b'`.", ("f", "options", "a b")),
        ("`a.d.ts`/`'p'`/f().", ("f",)),
    ],
)
def test_a_symbol_is_named_without_its_file(descriptors, names):
    symbol = parse_symbol(f"scip-typescript npm @s/p 1.0.0 {descriptors}")
    assert (symbol.package, symbol.names) == ("@s/p", names)


def test_an_index_is_read_and_a_cut_off_one_refused():
    index = b'{"relative_path": "a.ts", "occurrences": [{"range": [300, 4, 7], "symbol": "s"}]}'
    assert list(read_documents(BytesIO(index))) == [Document("a.ts", [Reference((300, 4), 7, "s")])]
    with pytest.raises(StepFailed, match="truncated"):
        list(read_documents(BytesIO(index[:-1])))


@given(st.binary(min_size=1, max_size=40))
def test_any_bytes_are_a_document_or_a_bad_index(data):
    with suppress(StepFailed):
        assert len(list(read_documents(BytesIO(b'{"relative_path": "%s"}' % data)))) == 1
