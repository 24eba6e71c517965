import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie_node.project.formats import parse_jsonc
from codegenie_node.project.tsconfig import load_tsconfig, loosenings


def load(files, path="tsconfig.json"):
    texts = {name: v if isinstance(v, str) else json.dumps(v) for name, v in files.items()}
    return load_tsconfig(path, texts.get)


def with_options(**options):
    return load({"tsconfig.json": {"compilerOptions": options}})


def test_comments_and_trailing_commas_are_read_but_strings_are_kept():
    text = '\ufeff// a\n{"include": ["src/**/*", "a//b", ",]",], /* "x": 1, */\t"b": 2, // c\n}'
    assert parse_jsonc(text) == {"include": ["src/**/*", "a//b", ",]"], "b": 2}


@given(st.dictionaries(st.text(), st.lists(st.text() | st.integers())))
def test_plain_json_is_read_unchanged(value):
    assert parse_jsonc(json.dumps(value, ensure_ascii=False)) == value


@pytest.mark.parametrize("text", ["{", "[]", "[" * 5000, '{"extends": "./tsconfig.json"}'])
def test_a_fault_shows_as_broken(text):
    assert load({"tsconfig.json": text}).broken


def test_values_of_the_wrong_type_are_passed_over():
    data = {"extends": 1, "include": "x", "references": [1], "compilerOptions": {"outDir": []}}
    assert load({"tsconfig.json": data}).root_files(["a.ts"]) == {"a.ts"}


def test_later_bases_win_and_paths_start_at_the_file_that_holds_them():
    config = load(
        {
            "p/tsconfig.json": {
                "extends": ["../cfg/a", "../cfg/b.json", "gone"],
                "compilerOptions": {"noEmit": None},
                "references": [{"path": "../q"}, {"path": "./tsconfig.test.json"}],
            },
            "cfg/a.json": {"compilerOptions": {"strict": True, "noEmit": True, "rootDir": "s"}},
            "cfg/b.json": {
                "compilerOptions": {
                    "strict": False,
                    "outDir": "${configDir}/out",
                    "paths": {"~/*": ["./*"]},
                },
                "references": [{"path": "not-inherited"}],
            },
        },
        "p/tsconfig.json",
    )
    paths = {"~/*": ["cfg/*"]}
    assert config.options == {
        "strict": False,
        "rootDir": "cfg/s",
        "outDir": "p/out",
        "paths": paths,
    }
    assert config.references == ("q/tsconfig.json", "p/tsconfig.test.json")
    assert config.chain == ("p/tsconfig.json", "cfg/a.json", "cfg/b.json")
    assert (config.unresolved, config.broken) == (("gone",), False)


@pytest.mark.parametrize(
    ("name", "manifest", "file"),
    [
        ("@a/b", {}, "tsconfig.json"),
        ("@a/b/strict", {}, "strict.json"),
        ("@a/b", {"tsconfig": "main.json"}, "main.json"),
        ("@a/b/x", {"exports": {"./*": {"require": "./c/*.json"}}}, "c/x.json"),
    ],
)
def test_a_package_is_found_in_node_modules_above(name, manifest, file):
    files = {
        "p/tsconfig.json": {"extends": name},
        "node_modules/@a/b/package.json": manifest,
        f"node_modules/@a/b/{file}": {"compilerOptions": {"strict": True}},
    }
    assert load(files, "p/tsconfig.json").options == {"strict": True}


PATHS = "a.ts a.d.ts b.js b.min.js out/c.ts src/d.ts src/e/f.tsx src/.g.ts node_modules/h/i.ts"


@pytest.mark.parametrize(
    ("data", "roots"),
    [
        ({}, "a.ts out/c.ts src/d.ts src/e/f.tsx"),
        ({"compilerOptions": {"outDir": "out", "checkJs": True}}, "a.ts b.js src/d.ts src/e/f.tsx"),
        ({"files": []}, ""),
        ({"include": ["."], "exclude": ["**/e", "out/**"]}, "a.ts src/d.ts"),
        (
            {"include": ["./src/"], "files": ["a.ts"], "exclude": ["*.ts"]},
            "a.ts src/d.ts src/e/f.tsx",
        ),
        ({"include": ["src/*", "src/.g.ts"]}, "src/d.ts src/.g.ts"),
        ({"include": ["**/?.tsx"]}, "src/e/f.tsx"),
    ],
)
def test_root_files(data, roots):
    assert load({"tsconfig.json": data}).root_files(PATHS.split()) == set(roots.split())


def test_many_wildcards_end():
    config = load({"tsconfig.json": {"include": ["**/a/" * 30 + "*a" * 30 + "b.ts"]}})
    assert not config.root_files(["a/" * 60 + "a" * 90 + ".ts"])


def test_jsconfig_takes_javascript():
    assert load({"jsconfig.json": ""}, "jsconfig.json").root_files(["a.js"]) == {"a.js"}


@pytest.mark.parametrize(
    ("before", "after", "majors", "lost"),
    [
        ({"strict": True}, {}, (5, 5), ["strict"]),
        ({"strict": True}, {}, (5, 6), []),
        ({}, {}, (6, 5), ["strict", "noUncheckedSideEffectImports"]),
        ({"strict": True}, {"strict": True, "noImplicitAny": False}, (5, 5), ["noImplicitAny"]),
        ({"noImplicitAny": True}, {"strict": True}, (5, 5), []),
        ({}, {"noCheck": True, "noUnusedLocals": True}, (5, 5), ["noCheck"]),
        ({"allowUnreachableCode": False}, {}, (5, 5), ["allowUnreachableCode"]),
    ],
)
def test_loosenings(before, after, majors, lost):
    found = loosenings(with_options(**before), with_options(**after), typescript_majors=majors)
    assert [sentence.split()[0] for sentence in found] == lost
