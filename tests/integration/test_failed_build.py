"""A build that fails at the base too, with the real compiler."""

import pytest

from projects import BAD_LINE, OLD_LINE, SOURCE, gate, places, signal, typescript_project

BUILD_ONLY = {"only": ["build"]}


def project(build="tsc", old=OLD_LINE):
    return typescript_project(scripts={"build": build}) | {"src/index.ts": SOURCE + old}


def test_old_errors_pass_and_the_tests_run_on_what_was_emitted(repo):
    repo.commit(project("rm -rf dist && tsc --pretty"))
    result = gate(repo.write({"src/index.ts": f"\n{SOURCE}{OLD_LINE}"}), only=["tests"])
    assert (result.verdict, result.confidence) == ("pass", "medium")
    assert signal(result, "build").summary.endswith("with no new errors (1 old)")
    assert signal(result, "tests").summary == "1 test passed"


def test_a_new_error_fails_with_its_place(repo):
    repo.commit(project("tsc && node bundle.js"))
    build = signal(gate(repo.write({"src/new.ts": BAD_LINE}), **BUILD_ONLY), "build")
    assert (build.status, places(build)) == ("failed", [("TS2339", "src/new.ts", 1)])


@pytest.mark.parametrize(
    ("base", "change", "why"),
    [
        (("tsc && node bundle.js",), {"README.md": "Words.\n"}, "`node bundle.js` never ran"),
        (("tsc", "const = ;\n"), {"src/new.ts": BAD_LINE}, "may hide others"),
    ],
)
def test_what_the_old_errors_hide_is_never_passed(repo, base, change, why):
    repo.commit(project(*base))
    build = signal(gate(repo.write(change), **BUILD_ONLY), "build")
    assert (build.status, why in build.summary) == ("degraded", True)
