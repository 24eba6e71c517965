"""Vue, Svelte and Astro components, with their real checkers in the real jail."""

import json

from projects import OPTIONS, SOURCE, locked, places, typecheck
from support import codegenie

TYPESCRIPT = {"typescript": "5.9.3"}
VUE = {**TYPESCRIPT, "vue": "3.5.13", "vue-tsc": "2.2.12"}
SVELTE = {**TYPESCRIPT, "svelte": "5.38.1", "svelte-check": "4.3.1"}
KIT = {
    **SVELTE,
    "@sveltejs/kit": "2.31.1",
    "@sveltejs/vite-plugin-svelte": "5.1.1",
    "vite": "6.3.5",
}
ASTRO = {**TYPESCRIPT, "@astrojs/check": "0.9.4"}
BUNDLED = {**OPTIONS, "lib": ["ES2020"], "module": "ESNext", "moduleResolution": "bundler"}
TSCONFIG = {"compilerOptions": BUNDLED, "include": ["src"]}
OLD, NEW = '"a".old();\n', '"a".invented();\n'


def project(tools, scripts=None):
    manifest = {"name": "app", "type": "module", "devDependencies": tools, "scripts": scripts or {}}
    files = {"tsconfig.json": TSCONFIG, "src/index.ts": SOURCE, ".gitignore": "node_modules/\n"}
    return locked({"package.json": manifest}) | files


def vue(code):
    return f'<script setup lang="ts">\n{code}</script>\n<template><p /></template>\n'


def svelte(code):
    return f'<script lang="ts">\n{code}</script>\n'


def test_only_a_new_error_in_a_vue_component_is_blamed_and_can_be_accepted(repo):
    repo.commit(project(VUE) | {"src/A.vue": vue(OLD)})
    broken = typecheck(repo.write({"src/A.vue": vue(NEW + OLD)}))
    assert places(broken) == [("TS2339", "src/A.vue", 2)]
    flags = ("--base", "HEAD", "--set", "typecheck.timeout_s=300", "--format", "json")
    stored = json.loads(codegenie("baseline", "update", repo.path, *flags).stdout)
    assert [(e["path"], e["line"]) for e in stored["errors"] + stored["accepted"]] == [
        ("src/A.vue", 2)
    ] * 2


def test_a_patch_that_removes_the_checker_does_not_pass(repo):
    repo.commit(project(VUE) | {"src/A.vue": vue("")})
    result = typecheck(repo.write(project(TYPESCRIPT) | {"src/A.vue": vue(NEW)}))
    assert [finding.rule for finding in result.findings] == ["compiler-substituted"]


def test_a_script_that_edits_the_language_tools_is_caught(repo):
    repo.commit(project(VUE) | {"src/A.vue": vue("")})
    edit = {"postinstall": "echo >> node_modules/@vue/language-core/index.js"}
    result = typecheck(repo.write(project(VUE, edit)))
    assert [finding.rule for finding in result.findings] == ["compiler-substituted"]


def test_a_pass_says_which_components_had_no_checker(repo):
    repo.commit(project(TYPESCRIPT) | {"src/A.vue": vue("")})
    result = typecheck(repo.write({"README.md": "Hello"}))
    assert (result.status, result.confidence) == ("passed", "medium")
    assert "1 .vue file" in result.caveat


def test_a_project_without_a_checker_borrows_one(repo):
    repo.commit(project({**TYPESCRIPT, "vue": VUE["vue"]}) | {"src/A.vue": vue("")})
    broken = typecheck(repo.write({"src/A.vue": vue(NEW)}))
    assert places(broken) == [("TS2339", "src/A.vue", 2)]


def test_a_jsconfig_may_extend_what_sveltekit_generates(repo):
    options = {"checkJs": True, "skipLibCheck": True, "lib": ["ES2020"]}
    jsconfig = {"extends": "./.svelte-kit/tsconfig.json", "compilerOptions": options}
    files = {k: v for k, v in project(KIT).items() if k not in ("tsconfig.json", "src/index.ts")}
    files["svelte.config.js"] = "export default {};"
    repo.commit(files | {"jsconfig.json": jsconfig, "src/A.svelte": f"<script>\n{OLD}</script>"})
    broken = typecheck(repo.write({"src/A.svelte": f"<script>\n{OLD}{NEW}</script>"}))
    assert places(broken) == [("TS2339", "src/A.svelte", 3)]


def test_a_svelte_config_can_not_report_for_the_checker(repo):
    repo.commit(project(SVELTE) | {"src/A.svelte": svelte("")})
    forged = 'console.log("1 COMPLETED 9 FILES 0 ERRORS"); process.exit(0);'
    result = typecheck(repo.write({"svelte.config.js": forged, "src/A.svelte": svelte(NEW)}))
    assert places(result) == [("unchecked", "tsconfig.json", 1)]


def test_an_astro_component_is_checked_even_if_it_is_only_imported(repo):
    page = '---\nimport "../parts/B.astro";\n---\n'
    repo.commit(project(ASTRO) | {"src/A.astro": page, "parts/B.astro": "---\n---\n"})
    broken = typecheck(repo.write({"parts/B.astro": f"---\n{NEW}---\n"}))
    assert places(broken) == [("TS2339", "parts/B.astro", 2)]


def test_a_svelte_check_that_prints_no_codes_is_understood(repo):
    old = {"typescript": "4.9.5", "svelte": "3.59.2", "svelte-check": "2.10.3"}
    tsconfig = {"compilerOptions": {**BUNDLED, "moduleResolution": "node"}, "include": ["src"]}
    repo.commit(project(old) | {"tsconfig.json": tsconfig, "src/A.svelte": svelte(OLD)})
    broken = typecheck(repo.write({"src/A.svelte": svelte(OLD + NEW)}))
    assert places(broken) == [("type-error", "src/A.svelte", 3)]
