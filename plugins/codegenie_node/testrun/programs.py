"""What a command of a test script is for, going by its program."""

import posixpath
import re
import shlex
from collections.abc import Sequence

_IDLE = frozenset({"echo", "printf", "true", ":", "exit", "cd", "sleep", "pwd", "ls", "cat"})
_IDLE_NODE = re.compile(
    r"-v|--version|(-[ep]|--eval|--print) (\d*|process\.exit\(0?\)|console\.log\([^()]*\));?"
)
_LINT = re.compile(
    r"(eslint|eslint_d|tslint|oxlint|biome|rome|prettier|dprint|stylelint|standard|semistandard"
    r"|ts-standard|xo|jshint|jscs|markdownlint(-cli2)?|cspell|knip|depcheck|publint|lockfile-lint"
    r"|(ng|next|vue-cli-service|expo|gts|tsdx) lint|gts (check|fix)"
    r"|(npm )?audit|audit-ci|snyk)( |$)"
)
_UPLOAD = re.compile(r"(codecov|coveralls|codeclimate-test-reporter)( |$)")
_OWN_BROWSER = re.compile(
    r"(cypress|cypress-\w+|test-storybook|detox|vue-cli-service test:e2e|ng e2e"
    r"|playwright (install\S*|test)|vitest .*--browser(?!\S*[= ]false)\S*)( |$)"
)
_ANY_BROWSER = re.compile(
    r"(karma|wdio|nightwatch|testcafe|protractor|wtr|web-test-runner|testem|ember (test|exam))( |$)"
)
_CONTAINERS = re.compile(
    r"docker[ -]compose( -\S+ \S+)* (up( \S+)* (-d|--detach|--wait)|down|stop|rm)( |$)"
)
_PREPARATION = re.compile(
    r"(rm|rimraf|del-cli|mkdir|mkdirp|cp|shx|export|kill|wait|wait-on|wait-port|tsc|vue-tsc|webpack"
    r"|rollup|tsup|esbuild|vite|serve|http-server|svelte-check|svelte-kit sync|webdriver-manager"
    r"|(next|nuxt|nuxi|astro|ng|gatsby|remix|react-scripts|vue-cli-service|storybook)"
    r" (build|start|dev|serve|preview))( |$)"
)
_RUNNER = re.compile(
    r"(jest|vitest|_?mocha|ts-mocha|ava|tape?|uvu|jasmine|test(:unit)?|--test)(\.js)?"
)
_WATCH = re.compile(r"""\s--(watch|watchAll|watch-all)(=true|\s+true)?(?=\s|$)""")
_PAGE = re.compile(r"\s--ui(=true)?(?=\s+-|\s*$)")
"""Vitest's. Mocha's option of that name takes a value."""
_SHORT_WATCH = re.compile(r"\s-w(?=\s|$)")
# A throw-away copy has no history to tell what a change affects.
_ONLY_AFFECTED = re.compile(r"\s--(affected|since(=\S+|\s+[^\s-]\S*)?|env-mode[= ]strict)(?=\s|$)")


def is_idle(words: Sequence[str]) -> bool:
    if words[0] == "node":
        return _IDLE_NODE.fullmatch(" ".join(words[1:])) is not None
    return posixpath.basename(words[0]) in _IDLE


def is_lint(words: Sequence[str]) -> bool:
    """Or another check of the sources that is no test."""
    return bool(_LINT.match(" ".join(words)))


def is_upload(words: Sequence[str]) -> bool:
    return bool(_UPLOAD.match(" ".join(words)))


def tends_containers(words: Sequence[str]) -> bool:
    """Whether it only starts some in the background, or stops them."""
    return bool(_CONTAINERS.match(" ".join(words)))


def downloads_a_browser(words: Sequence[str]) -> bool:
    return bool(_OWN_BROWSER.match(" ".join(words)))


def drives_a_browser(words: Sequence[str]) -> bool:
    """One that is installed on the machine."""
    return bool(_ANY_BROWSER.match(" ".join(words)))


def is_no_test(words: Sequence[str]) -> bool:
    """Whether it is known to build, serve, tidy, lint or idle."""
    return is_idle(words) or is_lint(words) or bool(_PREPARATION.match(" ".join(words)))


def names_a_runner(words: Sequence[str]) -> bool:
    return any(_RUNNER.fullmatch(posixpath.basename(word)) for word in words)


def run_once(text: str, words: Sequence[str], *, is_call: bool) -> str:
    """The command `text`, changed so that it runs all its tests once, and ends."""
    program = words[0]
    if program == "nodemon":
        return _without_nodemon(text, words)
    if program in ("turbo", "lerna", "nx"):
        text = re.sub(r"\bnx affected\b(?!:)", "nx run-many", _ONLY_AFFECTED.sub("", text))
    if is_call or program == "tsc" or names_a_runner(words):
        text = _PAGE.sub("", _WATCH.sub("", text))
    if program in ("vitest", "mocha", "ava", "tsc"):  # to Jest, it is the number of workers
        text = _SHORT_WATCH.sub("", text)
    if program == "vitest":
        text = re.sub(r"\s--ui(?=\s)", "", text)
        return re.sub(r"\bvitest\s+(watch|dev)(?=\s|$)", "vitest run", text)
    if tuple(words[:2]) == ("ng", "test") and not re.search(r"--(no-)?watch", text):
        return f"{text} --watch=false"
    return f"{text} --single-run" if tuple(words[:2]) == ("karma", "start") else text


def _without_nodemon(text: str, words: Sequence[str]) -> str:
    command, arguments, rest = "node", [], iter(words[1:])
    for word in rest:
        if word in ("-x", "--exec"):
            command = next(rest, command)
        elif word in ("-w", "--watch", "-e", "--ext", "-i", "--ignore", "-d", "--delay"):
            next(rest, None)
        elif word not in ("--", "-q", "--quiet", "-L", "--legacy-watch", "-V", "--verbose"):
            arguments.append(word)
    if command == "node" and not arguments:  # its own settings say what to run
        return text
    before = re.sub(r"(npx |\S*)nodemon.*", "", text)
    return f"{before}{command} {shlex.join(arguments)}".strip()
