"""`typecheck.projects`, where it names a config that would not be found."""

import pytest

from projects import OPTIONS, gate, locked, manifest, places, signal, typecheck

CHOSEN = 'typecheck.projects=["config/check.json"]'


def test_the_only_config_is_checked_whatever_its_name(repo):
    config = {"compilerOptions": {**OPTIONS, "checkJs": True}, "include": ["../src"]}
    files = {"config/check.json": config, "src/a.js": "exports.a = 1;\n"}
    repo.commit(locked({"package.json": manifest()}) | files)
    broken = typecheck(repo.write({"src/a.js": "exports.a = [1].frobnicate();\n"}), CHOSEN)
    assert (broken.status, places(broken)) == ("failed", [("TS2339", "src/a.js", 1)])
    assert typecheck(repo.write({"config/check.json": None}), CHOSEN).passed is False


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"compilerOptions": {**OPTIONS, "strict": False}}, "tsconfig-loosened"),
        ({"include": ["../src/a.ts"]}, "source-unchecked"),
    ],
)
def test_a_patch_may_not_weaken_it(repo, change, rule):
    config = {"compilerOptions": OPTIONS, "include": ["../src"]}
    sources = dict.fromkeys(["src/a.ts", "src/b.ts"], "export const a = 1;\n")
    repo.commit({"package.json": manifest(), "config/check.json": config} | sources)
    result = gate(repo.write({"config/check.json": config | change}), CHOSEN, only=["integrity"])
    assert {finding.rule for finding in signal(result, "integrity").findings} == {rule}
