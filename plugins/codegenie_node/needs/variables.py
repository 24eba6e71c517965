"""Variables from the env files that a project commits, and which variables may be taken at all."""

import posixpath
import re

from codegenie_node.needs.project import Project, Value, Variables
from codegenie_node.project.ci.shape import UNKNOWN, expand, small_text

_MARK = r"(example|sample|template|dist|defaults?|tpl)"
_FOR_TESTS = r"(test|testing|ci)"
_EXAMPLE = re.compile(
    rf"\.?env([._-](local|dev|development))?[._-]{_MARK}([._-](local|dev|development))?"
    rf"|\.?{_MARK}[._-]env"
)
_VARIANT = re.compile(rf"\.?env[._-]{_MARK}[._-](?!prod|stag)[\w-]+")
_CONTAINER = re.compile(r"Dockerfile|(docker-)?compose\.ya?ml")
_TEST = re.compile(
    rf"\.env([._-]{_MARK})?[._-]{_FOR_TESTS}([._-]{_MARK})?|\.?{_FOR_TESTS}\.env([._-]{_MARK})?"
)
_PRIVATE = re.compile(r"(.*/)?\.env(\.\w+)?(?<!\.example)(?<!\.sample)\.local|(.*/)?\.env")
_LINE = re.compile(
    r"""(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|([^#\n]*))"""
)
_MAX_VARIABLES = 300
_NAME = re.compile(r"[A-Za-z_]\w{0,99}", re.ASCII)
# These load code, or steer the shell, a package manager, the jail or a service of CI's.
_BARRED = re.compile(
    r"""(?ix) path|home|pwd|shell|shellopts|bashopts|ifs|cdpath|ps4|prompt_command|te?mp(dir)?
    | user|logname|cc|cxx|make(flags)?|\w*flags|editor|pager|browser|force_color|gconv_path
    | (https?|all|no|ftp|socks)_proxy | global_agent_\w+ | \w+_(binary|binary_path|library|mirror)
    | (ld|dyld|npm|yarn|pnpm|bun|corepack|volta|nvm|git|bash|xdg|openssl|codegenie|glibc)_\w*
    | ssl_cert_\w+ | (python|perl|ruby|java_)\w* | \w+_executable_path | \w*_?preload
    | node_(?!env$|config_env$|app_instance$|no_warnings$|options$|port$)\w+
    | ts_node_(compiler|project) | tsc_\w+ | (jest|vitest|mocha)_\w+ | (nyc|c8)_\w+
    | github_(actions|token|env|path|output|workspace|step_summary) | gh_token
    | (codecov|coveralls|cc_test|sonar|snyk|turbo|nx|docker|actions|runner)_\w+"""
)
_PLAIN_FLAG = re.compile(
    r"--max[-_](old|semi)[-_]space[-_]size=\d+|--openssl-legacy-provider"
    r"|--experimental-vm-modules|--no-warnings"
)
_PLACEHOLDER = re.compile(r"(?i)<[^>]*>|\{\{|\byour[-_ ]|\[[a-z_ -]{3,}\]|^x{3,}$|^\.\.\.$")
_ADDRESS = re.compile(r"(?i)(url|uri|host|port|dsn|endpoint|string)$")


def allowed(env: Variables) -> Variables:
    """Those that are known, and can't change how the project is run."""
    kept = {}
    for name, value in env.items():
        if name == "NODE_OPTIONS":
            flags = " ".join(filter(_PLAIN_FLAG.fullmatch, value.text.split()))
            value = Value(flags or UNKNOWN, value.source)
        is_off_switch = name.endswith("_INSTALL_BINARY") and value.text == "0"
        barred = _BARRED.fullmatch(name) and not is_off_switch
        if _NAME.fullmatch(name) and UNKNOWN not in value.text and not barred:
            kept[name] = value
    return kept


def is_blank(name: str, value: Value) -> bool:
    """Whether it waits to be filled in. Any text will do for a key, but not for an address."""
    unfilled = _ADDRESS.search(name) and _PLACEHOLDER.search(value.text[:1024])
    return not value.text or UNKNOWN in value.text or bool(unfilled)


def read_env_file(project: Project, path: str) -> Variables:
    """Nothing comes from a `.env`, which is someone's own even where it has been committed."""
    if _PRIVATE.fullmatch(path):
        return {}
    known: dict[str, str] = {}
    for name, double, single, bare in _lines(project, path):
        value = double.replace("\\n", "\n") or bare.strip()
        known[name] = single or (expand(value, known) if "${" in value else value)
    return {name: Value(text, path) for name, text in known.items()}


def names_in(project: Project, *files: str) -> set[str]:
    """What the project's own loader will set, unless the environment gets there first."""
    return {line[0] for name in files for line in _lines(project, project.path(name))}


def example_file(project: Project) -> str | None:
    """The project's own; else a workspace's; else that of a folder above, or of its settings."""
    folders = [*project.packages, *project.folders, project.path("config"), project.path("env")]
    found = (p for folder in folders for p in project.files(folder, _EXAMPLE))
    variants = [p for p in project.files(project.folder, _VARIANT) if not _is_for_tests(p)]
    if len(variants) > 1:  # the one that the application's container is made with
        plain = project.files(project.folder, _CONTAINER)
        text = "".join(small_text(project.root, path) for path in plain)
        variants = [path for path in variants if posixpath.basename(path) in text]
    return next(found, variants[0] if len(variants) == 1 else None)


def file_for_tests(project: Project) -> str | None:
    folders = [project.folder, *map(project.path, ("test", "tests", "config", "env"))]
    found = [path for folder in folders for path in project.files(folder, _TEST)]
    return min(found, key=lambda path: ("ci" in re.split(r"\W", path), len(path)), default=None)


def _is_for_tests(path: str) -> bool:
    return _TEST.fullmatch(posixpath.basename(path)) is not None


def _lines(project: Project, path: str) -> list[tuple[str, str, str, str]]:
    return _LINE.findall(small_text(project.root, path))[:_MAX_VARIABLES]
