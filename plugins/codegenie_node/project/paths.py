"""What a path in a Node project says about its file."""

import fnmatch
import posixpath
import re

TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
COMPONENTS = (".vue", ".svelte", ".astro")
EXTENSION = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")

_DECLARATION = re.compile(r"\.d(\.[^./]+)?\.[cm]?ts$")
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|specs?|e2e|test-d|type-?tests?|__(tests?|mocks|fixtures|snapshots)__)/"
)
_TEST_NAME = re.compile(r"(^|[/._-])(tests?|spec)(-d)?\.[cm]?[jt]sx?$|(^|/)test-[^/]*\.[cm]?[jt]s$")
_SAMPLE = re.compile(
    r"(?:^|/)_*(?:examples?|samples?|demos?|templates?|fixtures?|testdata|tests?|bench(?:marks?)?"
    r"|playgrounds?)_*/"
)
TEST_PATH = f"{_TEST_FOLDER.pattern}|{_TEST_NAME.pattern}"
"""A pattern that JavaScript reads in the same way."""
_TOOL_CONFIG = re.compile(
    r"(?i)(^|/)([\w-]+\.conf(ig)?(\.\w+)?|\.[\w.-]+|g(ulp|runt)file)\.[cm]?[jt]s$"
)
_BRACES = re.compile(r"\{([^{}]*)\}")
_MAX_ALTERNATIVES = 256


def is_declaration(path: str) -> bool:
    return _DECLARATION.search(path) is not None


def is_test_path(path: str) -> bool:
    """Whether the name or the folder marks a test, or something that only tests use."""
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.search(path))


def is_sample(path: str) -> bool:
    """Whether a folder on the way is called `examples`, `fixtures`, `test` or the like."""
    return _SAMPLE.search(path) is not None


def is_tool_config(path: str) -> bool:
    """Such as `vite.config.ts`. Under `src/`, a name like that is the application's own."""
    return bool(_TOOL_CONFIG.search(path)) and not {"src", "lib", "app", "config"} & set(
        path.split("/")
    )


def join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def is_within(path: str, folder: str) -> bool:
    return folder in ("", ".") or f"{path}/".startswith(f"{folder}/")


def glob_matches(pattern: str, path: str) -> bool:
    """Match as npm's workspace patterns do: `*`, `?`, `[ab]`, `{a,b}` and `**`."""
    pending, parts = [pattern], path.split("/")
    for _ in range(_MAX_ALTERNATIVES):
        if not pending:
            break
        glob = pending.pop()
        if braces := _BRACES.search(glob):
            before, after = glob[: braces.start()], glob[braces.end() :]
            pending += [before + choice + after for choice in braces[1].split(",")]
        elif _parts_match(posixpath.normpath(glob).split("/"), parts):
            return True
    return False


def _parts_match(globs: list[str], parts: list[str]) -> bool:
    reached = {0}  # how many parts the globs so far can have consumed
    for glob in globs:
        if glob == "**":
            reached = set(range(min(reached), len(parts) + 1)) if reached else reached
        else:
            reached = {
                n + 1 for n in reached if n < len(parts) and fnmatch.fnmatchcase(parts[n], glob)
            }
    return len(parts) in reached
