import json

import pytest

from codegenie_node.project.tsconfig.choose import choose_projects

STRICT = {"compilerOptions": {"strict": True}}


def chosen(configs, sources, **options):
    texts = {path: json.dumps(config) for path, config in configs.items()}
    return [p.config.path for p in choose_projects([*configs, *sources], texts.get, **options)]


def test_a_config_that_adds_nothing_is_left_out_and_one_that_adds_files_is_not():
    configs = {
        "tsconfig.json": {**STRICT, "include": ["src"]},
        "tsconfig.esm.json": {"extends": "./tsconfig.json"},
        "tsconfig.test.json": {"extends": "./tsconfig.json", "include": ["test"]},
        "tsconfig.eslint.json": {"include": ["."]},
    }
    sources = ["src/a.ts", "test/a.ts", "tools/a.ts"]
    assert chosen(configs, sources) == ["tsconfig.json", "tsconfig.test.json"]
    assert "tsconfig.esm.json" in chosen(configs, sources, unusable=["tsconfig.json"])


def test_a_stricter_view_of_the_same_files_is_checked_too():
    configs = {"tsconfig.json": {}, "tsconfig.strict.json": STRICT}
    assert chosen(configs, ["a.ts"]) == list(configs)


@pytest.mark.parametrize(("more", "root"), [([], []), (["tools/a.ts"], ["tsconfig.json"])])
def test_a_shared_base_at_the_root_is_checked_only_for_files_of_its_own(more, root):
    configs = {"tsconfig.json": STRICT, "p/tsconfig.json": {"extends": "../tsconfig.json"}}
    assert chosen(configs, ["p/a.ts", *more]) == ["p/tsconfig.json", *root]


def test_references_come_first_and_a_cycle_ends():
    configs = {
        "tsconfig.json": {"files": [], "references": [{"path": "a"}]},
        "a/tsconfig.json": {"references": [{"path": "../b/custom.json"}]},
        "b/custom.json": {"references": [{"path": "../a"}]},
    }
    assert chosen(configs, ["a/a.ts", "b/b.ts"]) == ["b/custom.json", "a/tsconfig.json"]
