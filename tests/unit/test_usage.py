"""Following a package's values through a project, and telling which uses have a fallback."""

import pytest

from codegenie_node.source.graph import ImportGraph
from codegenie_node.source.usage import uses_in
from unit.memory import snapshot_of

TOP = 'const p = require("p");\n'
HANDLE = "(req, res) => res.old()"


def uses(files):
    graph = ImportGraph(snapshot_of({"package.json": {}, **files}))
    return uses_in(graph, lambda _, name: name == "p")


def calls(code, path="a.js", **others):
    files = {path: code} | {f"{name}{path[-3:]}": text for name, text in others.items()}
    return {str(use.chain) for use in uses(files) if use.role == "call"}


def old_call(code):
    (use,) = (u for u in uses({"a.js": TOP + code}) if u.role == "call" and "old" in u.chain.names)
    return use


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ('import p from "p"; p.a();', "p.a()"),
        ('import { a as b } from "p/sub"; b();', "p/sub.a()"),
        ('import * as p from "p"; new p.A().b();', "new p.A().b()"),
        ('const { a: { b } } = require("p"); b();', "p.a.b()"),
        ('const { a } = await import("p"); a();', "p.a()"),
        ('import("p").then((p) => p.a());', "p.a()"),
        (f'{TOP}p["a"]();', "p.a()"),
        (f"{TOP}let c; function open() {{ c = p.open(); }} c.end();", "p.open().end()"),
        (f"{TOP}class A {{ a() {{ this.c = p(); }} b() {{ this.c.end(); }} }}", "p().end()"),
        (f"{TOP}function use(c) {{ c.end(); }} use(p.open(x));", "p.open().end()"),
        (f"{TOP}p.get({HANDLE});", "res.old()"),
        (f"{TOP}function show(store) {{ return {HANDLE}; }} p.get(show(store));", "res.old()"),
        (f"{TOP}const open = () => p.createClient(url); open().end();", "p.createClient().end()"),
        (f"{TOP}p.get([auth, catchErrors({HANDLE})]);", "res.old()"),
        (
            f"{TOP}class A {{ a() {{ p(this.b.bind(this)); }} b(res) {{ res.old(); }} }}",
            "res.old()",
        ),
    ],
)
def test_a_call_is_found(code, call):
    assert call in calls(code)


@pytest.mark.parametrize(
    "code",
    [
        f"{TOP}function f(p) {{ p.a(); }}",
        f"{TOP}{{ const p = other; p.a(); }}",
        f'{TOP}other.p.a(); // p.a()\n"p.a()";',
        'import type p from "p"; p.a();',
    ],
)
def test_a_name_that_means_something_else_is_no_call(code):
    assert calls(code, "a.ts") == set()


@pytest.mark.parametrize(
    ("code", "other"),
    [
        ('p.get(require("./b"));', f"module.exports = {HANDLE};"),
        ('const b = require("./b"); p.get(b.show);', f"exports.show = {HANDLE};"),
        (
            'const { show } = require("./b"); p.get(show);',
            f"const show = {HANDLE}; module.exports = {{ show }};",
        ),
        ('import { show } from "./b"; p.get(show);', "export function show(q, res) { res.old(); }"),
        ('import * as b from "./b"; p.get(b.show);', f"export const show = wrap({HANDLE});"),
        ('import show from "./b"; p.get(show);', f"export default {HANDLE};"),
        ('import { a } from "./b"; p.get(a);', f"const b = {HANDLE}; export {{ b as a }};"),
        (
            'import { B } from "./b"; const b = new B(); p.get(b.show);',
            "export class B { show(req, res) { res.old(); } }",
        ),
        ('require("./b")(p());', f"module.exports = (app) => app.get({HANDLE});"),
        (
            'import { B } from "./b"; new B(p());',
            f"export class B {{ constructor(private app) {{}} a() {{ this.app.get({HANDLE}); }} }}",
        ),
        ("export const app = p();", f'import {{ app }} from "./a"; app.get({HANDLE});'),
        ("exports.make = () => { return p(); };", f'require("./a").make().get({HANDLE});'),
        ("module.exports = p();", f'require("./a").get({HANDLE});'),
    ],
)
def test_a_value_is_followed_into_another_file(code, other):
    found = uses({"a.ts": TOP + code, "b.ts": other})
    assert {use.path for use in found if str(use.chain) == "res.old()"} == {"b.ts"}


def test_parsed_data_and_what_a_test_hands_over_stay_in_their_file():
    other = "module.exports = (value) => value.old();"
    assert calls(f'{TOP}require("./b")(p.parse(text));', b=other) == {"p.parse()"}
    assert calls(f'{TOP}require("./b")(p);', "a.test.js", b=other) == set()


def test_modules_that_lead_round_in_a_circle_come_to_an_end():
    code = f'{TOP}module.exports = require("./b"); p(require("./b").a); let x = x; p(x);'
    assert calls(f"{TOP}const again = () => (x ? p() : again()); again();") == {"p()"}
    assert calls(code, b='module.exports = require("./a");') == {"p()"}


def test_a_function_that_is_handed_on_must_stay_one():
    found = uses({"a.js": f"{TOP}promisify(p);\nrows.map(p.a);\nObject.keys(p);"})
    assert [(u.line, str(u.chain)) for u in found if u.role == "pass"] == [(2, "p"), (3, "p.a")]


def test_only_arguments_that_stand_alone_are_kept():
    use = old_call('const path = "*"; p.old(path, { a: [1] }, (a, b) => x, other, `${x}`);')
    assert use.chain.steps[-1].arguments == (
        *('"*"', '{"a": [1]}', "function (p0, p1) {}"),
        *(None, None),
    )


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_call_is_placed_at_its_name(start, end):
    found = uses({"a.js": f'{start}{TOP}p{end}\t/*😀*/.old("a");{end}'})
    assert [(use.line, use.column) for use in found if use.role == "call"] == [(3, 8)]


@pytest.mark.parametrize(
    "code",
    [
        "p.old?.();",
        "(p.old || p.fresh)();",
        "const { old = other } = p; old();",
        "if (p.old) p.old();",
        "p.old && p.old();",
        'if ("old" in p) p.old();',
        'function f() { if (typeof p.fresh === "function") return p.fresh(); p.old(); }',
        "const isNew = !!p.fresh; isNew ? p.fresh() : p.old();",
        'typeof p === "function" ? p(1).old() : p.fresh();',
        'if (p.VERSION.startsWith("3")) p.old();',
        'const { version } = require("p/package.json"), old = version < "4"; if (old) p.old();',
        "try { p.old(); } catch { p.fresh(); }",
        'function f(rows) { try { return p.old(rows, "a"); } catch { return rows.map(a); } }',
    ],
)
def test_a_use_with_a_fallback_is_guarded(code):
    assert old_call(code).guarded


@pytest.mark.parametrize(
    "code",
    [
        "if (wanted) p.old();",
        "if (p) p.old();",
        "if (p.fresh) p.fresh(); p.old();",
        "p.get((req) => { if (req.user) req.old(); });",
        'const cli = p.version("1"); if (cli) p.old();',
        "const shown = p.version; if (wanted) p.old();",
        "try { p.old(); } catch (error) { console.error(error); }",
        "function f(text) { try { return p.old(text); } catch { return null; } }",
        'function f(text) { try { return p.old(text); } catch { return fail("bad", text); } }',
        "function f(text) { try { return p.old(text); } catch (e) { return fail(text, e); } }",
    ],
)
def test_other_conditions_and_handlers_guard_nothing(code):
    assert not old_call(code).guarded


def test_an_export_that_decides_a_use_is_named_with_it():
    assert list(map(str, old_call("if (p.LEGACY) p.old();").switches)) == ["p.LEGACY"]
    assert old_call("if (p.LEGACY) other(); p.old();").switches == ()


def test_an_import_that_may_fail_is_guarded():
    code = 'try { require("p/a"); } catch {}\nimport("p/b").catch(other);\nrequire("p/c");'
    assert [u.guarded for u in uses({"a.js": code}) if u.role == "import"] == [True, True, False]
