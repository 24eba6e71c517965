"""The rules hold inside Vue, Svelte and Astro components."""

import pytest

VUE, SVELTE, ASTRO = "src/A.vue", "src/B.svelte", "src/C.astro"
TOOLS = {"vue-tsc": "2.2.12", "svelte-check": "4.3.1", "@astrojs/check": "0.9.4"}
BASE = {
    "package.json": {"devDependencies": TOOLS},
    "tsconfig.json": {"vueCompilerOptions": {"strictTemplates": True}},
    VUE: (
        '<template>\n  <p :id="cart.id">{{ cart.total }}</p>\n</template>\n'
        '<script setup lang="ts" generic="T extends Array<string>">\ncart.clear();\n</script>\n'
    ),
    SVELTE: '<script lang="ts">\ncart.clear();\n</script>\n<p>{cart.total}</p>\n',
    ASTRO: "---\ncart.clear();\n---\n<p>{cart.total}</p>\n",
}


@pytest.mark.parametrize("path", [VUE, SVELTE, ASTRO])
@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("cart.clear();", "// @ts-ignore\ncart.reset();", "ts-suppression"),
        ("cart.clear();", "// @ts-nocheck\ncart.reset();", "ts-suppression"),
        ("cart.clear();", "(cart as any).reset();", "explicit-any"),
        ("cart.clear();", "(cart as unknown as Old).reset();", "unsafe-cast"),
        ("cart.total", "(cart as any).sum", "explicit-any"),
        ("cart.total", 'f("}") + (cart as never)', "unsafe-cast"),
        ("cart.clear();", "cart.clear(1 as const);", ""),
        ("cart.total", 'f("as any")', ""),
        ("</p>", " isn't as any other: any @ts-ignore</p><!-- {{ x as any }} -->", ""),
    ],
)
def test_code_in_scripts_and_markup(rules, path, old, new, rule):
    assert rules({path: (old, new)}, BASE) == rule


@pytest.mark.parametrize(
    ("path", "old", "new", "rule"),
    [
        (VUE, "<p ", "<!-- @vue-ignore -->\n<p ", "ts-suppression"),
        (VUE, "<p ", "<!-- @vue-skip -->\n<p ", "ts-suppression"),
        (VUE, "<p ", "<!--@vue-expect-error why-->\n<p ", "ts-suppression"),
        (VUE, "<template>", "<!-- @skipTemplateCodegen true -->\n<template>", "ts-suppression"),
        (VUE, "<template>", '<template lang="pug">', "ts-suppression"),
        (VUE, "cart.id", "(cart as any).key", "explicit-any"),
        (VUE, "<p ", '<p v-for="a of (list as any)" ', "explicit-any"),
        (VUE, "<p ", '<p #row="{ a }: any" ', "explicit-any"),
        (VUE, "<p ", '<p @click="a(); (b as any).c()" ', "explicit-any"),
        (VUE, "<p ", '<p title="as any" ', ""),
        (VUE, ' lang="ts"', "", "source-unchecked"),
        (SVELTE, ' lang="ts"', "", "source-unchecked"),
        (SVELTE, "<p>", "{#if (cart as any).a}a{/if}<p>", "explicit-any"),
        (SVELTE, "<p>", "{#snippet row(a: any)}a{/snippet}<p>", "explicit-any"),
        (SVELTE, "<p>", "{#each list as item (item.id)}a{/each}<p>", ""),
        (ASTRO, "<p>", "{list.map((a: any) => <b>{a}</b>)}<p>", "explicit-any"),
        (ASTRO, "<p>", "{/* @ts-ignore */}\n<p>", "ts-suppression"),
        (ASTRO, "<p>", "<script>(window as any).a();</script><p>", "explicit-any"),
    ],
)
def test_each_frameworks_own_syntax(rules, path, old, new, rule):
    assert rules({path: (old, new)}, BASE) == rule


def test_a_finding_has_the_line_in_the_component(judge):
    text = BASE[VUE].replace("cart.total", "a as any").replace("cart.clear()", "b as any")
    found = judge({VUE: "\ufeff" + text.replace("\n", "\r\n")}, BASE)
    assert sorted((f.path, f.line) for f in found) == [(VUE, 2), (VUE, 5)]


def test_old_escapes_may_move(rules):
    old = BASE[VUE].replace("<p ", "<!-- @vue-ignore -->\n<p ").replace("cart.id", "a as any")
    assert rules({VUE: "\n\n" + old.replace("<p ", "  <p ")}, BASE | {VUE: old}) == ""


@pytest.mark.parametrize(
    "options",
    [
        {"strictTemplates": False},
        {"checkUnknownProps": False},
        {"skipTemplateCodegen": True},
        {"extensions": [".html"]},
        {"plugins": ["./quiet.cjs"]},
    ],
)
def test_looser_vue_options(rules, options):
    assert rules({"tsconfig.json": {"vueCompilerOptions": options}}, BASE) == "tsconfig-loosened"


@pytest.mark.parametrize("path", [VUE, SVELTE, ASTRO])
def test_an_excluded_component(rules, path):
    assert rules({"tsconfig.json": {"exclude": [path]}}, BASE) == "source-unchecked"


@pytest.mark.parametrize(
    "change",
    [
        {"package.json": {"devDependencies": {"vue-tsc": None}}},
        {"package.json": {"devDependencies": {"svelte-check": "npm:other@4.3.1"}}},
        {"package.json": {"devDependencies": {"svelte-check": "3.0.0"}}},
        {"package.json": {"overrides": {"@vue/language-core": "npm:other@1.0.0"}}},
        {"patches/@astrojs+language-server+2.15.4.patch": "-a\n+b\n"},
        {"patches/vue-tsc@2.2.12.patch": "-a\n+b\n"},
    ],
)
def test_a_replaced_checker(rules, change):
    assert "tool-replaced" in rules(change, BASE)


def test_a_checker_may_go_with_its_components(rules):
    assert rules({"package.json": {"devDependencies": {"vue-tsc": None}}, VUE: None}, BASE) == ""
