"""Which scripts are the tests."""

import re
from collections.abc import Mapping, Sequence

from codegenie_node.needs.calls import LAUNCHERS, full_text, reached
from codegenie_node.needs.pipeline import Call
from codegenie_node.needs.project import Project
from codegenie_node.project.scripts import scripts_for

_RUNNER = re.compile(
    r"(?<![\w.-])(jest|vitest|_?mocha|ts-mocha|ava|tap|tape|jasmine|uvu|borp|lab)(\.js)?(?![\w.-])"
    r"|\b(node|tsx)\b.* --test\b|\b(bun|react-scripts|craco|ace) test\b|\btest:unit\b"
)
_TEST_NAME = re.compile(r"(^|[:._-])(tests?|e2e|specs?|unit|integration|cover(age)?)($|[:._-])")
_TEST_FILE = re.compile(r"(.*/)?(run[_-])?tests?\.sh")
CANNOT_RUN = re.compile(
    r"cypress|playwright|karma|wdio|nightwatch|testcafe|protractor|puppeteer|storybook|detox"
    r"|\bng (test|e2e)|--browser|\bdocker\b|\bdeno\b|\bk6\b|artillery|newman|stryker"
)
_NO_SUITE = re.compile(
    r"watch|debug|\bui\b|update|browser|lint|types?\b|format|bench|perf|load|report|coveralls"
    r"|codecov|setup|prepare|migrat|seed|\bdb\b|build|clean|serve|start|^(pre|post)"
)
_WHOLE_APP = re.compile(r"e2e|integ|\bint\b|\bapi\b|functional|acceptance|feature")
_HTTP_TESTERS = {"supertest", "chai-http", "pactum", "light-my-request", "@japa/api-client"}


def is_test_call(project: Project, call: Call) -> bool:
    scripts, name = project.packages[call.folder].scripts, call.script
    if name is not None and name in scripts:
        return name == "test" or is_suite(name, scripts)
    if any(map(_TEST_FILE.fullmatch, call.words[:2])):
        return True
    if call.words[0] not in LAUNCHERS and not _RUNNER.search(call.words[0]):
        return bool(re.search(r"turbo|nx|lerna|make", call.words[0])) and "test" in call.words
    if name in ("install", "add") or CANNOT_RUN.search(line := " ".join(call.words)):
        return False
    return bool(_RUNNER.search(line) or any(re.match(r"test($|[:.])", w) for w in call.words))


def is_suite(name: str, scripts: Mapping[str, str]) -> bool:
    """Whether the script runs tests, and could do so in the jail."""
    text = full_text(name, scripts)
    if _NO_SUITE.search(name) or CANNOT_RUN.search(f"{name} {text}"):
        return False
    return bool(_RUNNER.search(text) or (name.startswith("test") and _TEST_NAME.search(name)))


def has_any(project: Project) -> bool:
    scripts = project.manifest.scripts
    return bool(scripts_for(project.base, "test")) or any(
        name != "test" and is_suite(name, scripts) for name in scripts
    )


def plain_name(name: str, scripts: Mapping[str, str]) -> str:
    """`test` for a script that adds coverage or other checks to it, or uploads the result."""
    wraps = ("cov" in name or not _TEST_NAME.search(name)) and "test" in reached(name, scripts)
    uploads = re.search("codecov|coveralls", full_text(name, scripts))
    return "test" if "test" in scripts and (wraps or uploads) else name


def is_like_test(name: str, scripts: Mapping[str, str]) -> bool:
    """Whether what this script needs in CI says something about what `test` needs."""
    return name not in scripts or "ci" in name or bool(_RUNNER.search(full_text(name, scripts)))


def chosen_scripts(project: Project, in_ci: Sequence[str], has_servers: bool) -> list[str]:
    """`test` stays, unless CI shows what is to be run against the servers."""
    scripts = project.manifest.scripts
    # A call with no name, such as `make test` or the runner itself, stands for `test`.
    in_ci = [name or "test" for name in in_ci if (name or "test") in scripts]
    whole_app = [name for name in in_ci if _WHOLE_APP.search(name)]
    if not scripts_for(project.base, "test"):
        return _without_repeats(in_ci, scripts)
    if "test" not in scripts:
        return []
    if has_servers and in_ci != whole_app:
        return _without_repeats(in_ci, scripts)
    tests_over_http = has_servers or _HTTP_TESTERS & project.dependencies
    return _without_repeats(["test", *(whole_app if tests_over_http else [])], scripts)


def other_scripts(project: Project, chosen: Sequence[str]) -> list[str]:
    """Suites that may hold tests that the chosen ones don't run."""
    scripts = project.manifest.scripts
    covered = {name for script in chosen or ["test"] for name in reached(script, scripts)}
    return [
        name
        for name in scripts
        if name not in covered
        and (_WHOLE_APP.search(name) or "unit" in name)
        and "test" not in reached(name, scripts)
        and not re.search(r"cov|\bci\b", name)
        and is_suite(name, scripts)
    ]


def _without_repeats(names: Sequence[str], scripts: Mapping[str, str]) -> list[str]:
    kept: list[str] = []
    for name in names:
        if not any(name in reached(other, scripts) for other in kept):
            kept = [other for other in kept if other not in reached(name, scripts)] + [name]
    return kept
