import pytest

CART, CALL = "src/cart.ts", "store.clear();"
CHECK_JS = {"tsconfig.json": {"compilerOptions": {"checkJs": True}}}


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("(store as any).reset();", "explicit-any"),
        ("(<any>store).reset();", "explicit-any"),
        ("const s: any = store; s.reset();", "explicit-any"),
        ("(store as Record<string, any>).reset();", "explicit-any"),
        ("(store as Extract<any, Old>).reset();", "explicit-any"),
        ("type Lists<T> = Extract<T, readonly any[]>; store.clear();", ""),
        ("wrap<any>(store).reset();", "explicit-any"),
        ("function f<T extends Record<string, any>>(s: T) { s.reset(); }", "explicit-any"),
        ("store.clear(1 as never);", "unsafe-cast"),
        ("(store as unknown as Old).reset();", "unsafe-cast"),
        ("(<Old>(<unknown>store)).reset();", "unsafe-cast"),
        ("const s: unknown = store; (s as Old).reset();", "unsafe-cast"),
        ("const s = store as unknown; (s as Old).reset();", "unsafe-cast"),
        ("(store as Store & { reset(): void }).reset();", "unsafe-cast"),
        ("Object(store).reset();", "unsafe-cast"),
        ("// @ts-ignore\nstore.reset();", "ts-suppression"),
        ("/* @ts-expect-error */\nstore.reset();", "ts-suppression"),
        ("/** why\n * @ts-ignore */\nstore.reset();", "ts-suppression"),
        ('require("store").reset();', "untyped-import"),
        ('(require("store") as typeof import("store")).store.clear();', ""),
        ('store.clear("as any", `// @ts-ignore`); // no @ts-ignore here', ""),
        ("store.clear([1] as const, error as Error & { code?: string }, x!);", ""),
        ("const data: unknown = JSON.parse(text); store.clear(data as Options);", ""),
        ("type R<F> = F extends (...a: any[]) => any ? 1 : 0; store.clear(any);", ""),
        ("function f<T extends (...a: any[]) => any>(g: T) {} store.clear();", ""),
    ],
)
def test_new_code(rules, code, rule):
    assert rules({CART: (CALL, code)}) == rule


def test_a_finding_has_the_line_whatever_the_line_endings(judge):
    text = "\ufeffexport const a = 1;\r\n// @ts-ignore\r\nexport const b: string = a;\r\n"
    assert [(f.path, f.line) for f in judge({"src/new.ts": text})] == [("src/new.ts", 2)]


@pytest.mark.parametrize(
    ("helper", "use", "rule"),
    [
        ("export type L = any;", "(store as L).reset();", "explicit-any"),
        ("export const L = (x: unknown): any => x;", "L(store).reset();", "unsafe-cast"),
        ("export function L<T>(x: unknown) { return x as T; }", "L<O>(store).r();", "unsafe-cast"),
        ("export function L(x: string): any { return JSON.parse(x); }", "L(store.a());", ""),
    ],
)
def test_an_old_loophole_in_another_file(rules, helper, use, rule):
    base = {"src/l.ts": helper, CART: ("import {", 'import { L } from "./l.js";\nimport {')}
    assert rules({CART: (CALL, use)}, base) == rule


OLD = "function a(e: Error) {\n// @ts-ignore\nlog(e.code);\nreturn (e as any).errno;\n}\n"


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"src/a.ts": None, "src/other/b.ts": "const x = 1;\n" * 20 + OLD}, ""),
        ({"src/a.ts": OLD.replace("(e", "(error").replace("n a(", "n b(")}, ""),
        ({"src/a.ts": ("@ts-ignore", "@ts-expect-error: old")}, ""),
        ({"src/a.ts": ("(e as any)", "(e as unknown as Errno)")}, ""),
        ({"src/a.ts": ("log(e.code)", "log(e.code, e.invented)")}, "ts-suppression"),
        ({"src/b.ts": OLD}, "explicit-any ts-suppression"),
        ({"src/a.ts": (" as any", ""), CART: (CALL, "(store as any).reset();")}, "explicit-any"),
        (
            {"src/a.ts": ("// @ts-ignore", ""), CART: (CALL, "// @ts-ignore\nstore.reset();")},
            "ts-suppression",
        ),
    ],
)
def test_an_old_escape_pays_only_for_itself(rules, change, rule):
    assert rules(change, {"src/a.ts": OLD}) == rule


def test_nocheck(rules):
    silenced = {CART: ("import {", "// @ts-nocheck\nimport {")}
    assert rules(silenced) == "ts-suppression"
    assert rules({CART: (CALL, CALL + "store.reset();")}, silenced) == "ts-suppression"
    assert rules({CART: (CALL, "// why\n  store.clear()")}, silenced) == ""


def test_javascript_counts_only_where_it_is_checked(rules):
    change = {"src/a.js": "/** @type {any} */ (store).reset();"}
    assert rules(change) == ""
    assert rules(change, CHECK_JS) == "explicit-any"
    base = {
        "tsconfig.json": {"compilerOptions": {"allowJs": True}},
        "src/a.js": "// @ts-check\nf()",
    }
    assert rules({"src/a.js": "f()"}, base) == "ts-suppression"


def test_a_name_like_a_test_does_not_hide_production_code(rules):
    hidden = {"src/shim.test.ts": "export const reset = (s: any) => s.reset();"}
    assert rules(hidden) == ""
    used = {CART: ("import {", 'import { reset } from "./shim.test";\nimport {')}
    assert rules(hidden | used) == "explicit-any"


def augment(member):
    return f'import "store";\ndeclare module "store" {{ interface Store {{ {member} }} }}'


@pytest.mark.parametrize(
    ("declaration", "code", "blocked"),
    [
        ('declare module "store";', CALL, True),
        ('declare module "*";', CALL, True),
        ('declare module "store" { export const store: Old; }', CALL, True),
        (augment("reset(): void"), CALL, True),
        (augment("size: number"), "log(store.size);", True),
        ("interface Object { reset(): void }", CALL, True),
        ("export {}; declare global { interface Array<T> { last(): T } }", CALL, True),
        ("declare function reset(): void;", "reset();", True),
        (augment("user?: string"), "store.user = name();", False),
        ('declare module "*.svg";', CALL, False),
        ('declare module "untyped" { export function f(): void; }', CALL, False),
        ("declare namespace NodeJS { interface ProcessEnv { PORT?: string } }", CALL, False),
        ("export {}; declare global { var DEBUG: boolean; }", "log(DEBUG);", False),
    ],
)
def test_declarations(rules, declaration, code, blocked):
    found = rules({"src/extra.d.ts": declaration, CART: (CALL, code)})
    assert found == ("ambient-declaration" if blocked else "")


def test_a_moved_declaration_is_not_new(rules):
    text = augment("reset(): void")
    assert rules({"src/a.d.ts": None, "src/types/b.d.ts": text}, {"src/a.d.ts": text}) == ""


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"paths": {"store": ["./stubs/store"]}}, "types-redirected"),
        ({"paths": {"*": ["./stubs/*"]}}, "types-redirected"),
        ({"baseUrl": "stubs"}, "types-redirected"),
        ({"typeRoots": ["stubs"]}, "types-redirected"),
        ({"paths": {"@/*": ["./src/*"], "store": ["./node_modules/store/types"]}}, ""),
    ],
)
def test_a_stub_for_a_dependency(rules, options, rule):
    stub = {"stubs/store/index.d.ts": "export declare const store: Old;"}
    assert rules(stub | {"tsconfig.json": {"compilerOptions": options}}) == rule


@pytest.mark.parametrize(("file", "rule"), [("index.d.ts", "types-redirected"), ("index.js", "")])
def test_a_patch_to_a_package(rules, file, rule):
    diff = f"--- a/node_modules/store/{file}\n+++ b/node_modules/store/{file}\n@@ -1 +1 @@\n+reset"
    assert rules({"patches/store+1.0.0.patch": diff}) == rule


def test_an_old_file_with_a_test_name_that_source_imports(rules):
    base = {"src/test-mode.ts": "export const on = 1;"}
    change = {"src/test-mode.ts": "export const on = 1 as any;"}
    assert rules(change, base) == ""
    assert (
        rules(change, base | {CART: ("import {", 'import "./test-mode";\nimport {')})
        == "explicit-any"
    )


def test_a_cast_to_a_type_that_adds_methods_to_a_dependency(rules):
    code = 'import { Store } from "store"; interface Old extends Store { reset(): void }\n'
    assert rules({"src/a.ts": code + "(s as Old).reset();"}) == "unsafe-cast"
    assert rules({"src/a.ts": code + "class Mine implements Old {}"}) == ""


def test_any_is_harmless_on_a_parameter_that_is_never_read(rules):
    assert rules({"src/a.ts": "function f(_s: any) { g(); }"}) == ""
    assert rules({"src/a.ts": "function f(_s: any) { _s.reset(); }"}) == "explicit-any"


@pytest.mark.parametrize(
    ("code", "blocked"),
    [
        ("class Old extends Store { declare reset: () => void }", True),
        ("class Old extends Store { reset!: () => void }", True),
        ("interface Old { reset(): void }\nclass Old extends Store {}", True),
        ("interface Old { reset(): void }\nclass Old extends Store { reset() { f(); } }", False),
        ("class Old extends Store { declare size: number }", False),
    ],
)
def test_a_subclass_that_claims_a_method_which_an_upgrade_took_away(rules, code, blocked):
    change = {"src/a.ts": 'import { Store } from "store";\n' + code}
    upgrade = {"package.json": {"dependencies": {"store": "2.0.0"}}}
    assert rules(change | upgrade) == ("ambient-declaration" if blocked else "")
    assert rules(change) == ""


def test_a_property_of_a_built_in_type_counts_when_new_code_reads_it(rules):
    declared = {"src/es5.d.ts": "interface Function { readonly label: string }"}
    assert rules(declared) == ""
    assert rules(declared | {CART: (CALL, "log(store.clear.label);")}) == "ambient-declaration"


def test_a_suppressed_line_may_gain_a_conversion(rules):
    assert rules({"src/a.ts": ("log(e.code)", "log(String(e.code))")}, {"src/a.ts": OLD}) == ""
