import pytest

TEST, OPENING = "test/price.test.js", 'test("doubles", (t) => {'
IMPORT = ('const { test } = require("node:test");', 'import { test } from "bun:test";')
UNSCRIPTED = {
    "package.json": {"packageManager": "bun@1.3.0", "scripts": {"test": None}},
    TEST: IMPORT,
}


def script(text):
    return {"package.json": {"scripts": {"test": text, "unit": "bun test"}}}


BASE = script("bun test") | {TEST: IMPORT}


@pytest.mark.parametrize(
    ("modifier", "rule"),
    [
        ("if(false)", "test-skipped"),
        ("todoIf(true)", "test-skipped"),
        ("skipIf(process.env.CI)", "test-skipped"),
        ("only", "test-skipped"),
        ("if(true)", ""),
        ('skipIf(process.platform === "win32")', ""),
    ],
)
def test_how_a_bun_test_is_declared(rules, modifier, rule):
    assert rules({TEST: (OPENING, OPENING.replace("test", f"test.{modifier}"))}, BASE) == rule


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("bun test || true", "script-hollowed"),
        ("bun --version", "script-hollowed"),
        ("bun -e 0", "script-hollowed"),
        ("bun test -t zero", "tests-deselected"),
        ("bun test cart", "tests-deselected"),
        ("bun test --timeout 9000 price", ""),
        ("bun run unit", ""),
        ("bunx tsc && bun --bun test ./test", ""),
    ],
)
def test_how_the_script_starts_bun(rules, text, rule):
    assert rules(script(text), BASE) == rule


@pytest.mark.parametrize("base", [BASE, UNSCRIPTED], ids=["script", "none"])
@pytest.mark.parametrize(
    ("settings", "setup", "rule"),
    [
        ('[test]\nroot = "src"', "", "tests-deselected"),
        ('[test]\npathIgnorePatterns = ["test/**"]', "", "tests-deselected"),
        ('[test]\npreload = ["./setup.js"]', "process.exit(0);", "tests-bypassed"),
        ('preload = ["./setup.js"]', "", "script-settings"),
        ('[test]\nroot = "./test"\npreload = "./setup.js"', "globalThis.dom = {};", ""),
    ],
)
def test_what_bunfig_says_about_the_tests(rules, base, settings, setup, rule):
    assert rules({"bunfig.toml": settings, "setup.js": setup}, base) == rule
