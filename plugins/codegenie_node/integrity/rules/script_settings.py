"""A package manager's settings newly change what scripts run, or how."""

import posixpath
import re

from codegenie_node.integrity.patch import Fault, Faults, Patch, is_test_code
from codegenie_node.integrity.side import SourceSide
from codegenie_node.project.formats import parse_toml, parse_yaml_mapping
from codegenie_node.project.npmrc import parse_npmrc
from codegenie_node.project.tsconfig.load import leaves

_HOOKS = (".pnpmfile.cjs", ".pnpmfile.mjs", "pnpmfile.js")
_ALWAYS = (
    "git|globalconfig|(global)?pnpmfile|onloadscript|userconfig|workspace|prefix|cwd|.*npmconfig.*"
)
# By key, in lower case and without punctuation: the values that make a difference.
_RISKY = {
    _ALWAYS: r".*",
    "scriptshell": r"(?!(/usr)?(/bin/)?(ba|da|z)?sh$).*",
    "(env)?nodeoptions": r"(.*\s)?(-r\b|--(require|import|(experimental-)?loader|test|env-file)).*",
    "ifpresent|dryrun|workspaces": "true",
    "binlinks|bail": "false",
    "yarnpath": r"(?!(\./)?\.yarn/releases/yarn-[\w.-]+\.c?js$).*",
    "plugins": r"(?!.*@yarnpkg/plugin-).*\.c?js",
    "injectenvironmentfiles|preload": r".*",
}
_SKIPS_HOOKS = {("ignorescripts", "true"), ("enableprepostscripts", "false")}
_YARN_1 = re.compile(r"""^\s*"?([^\s"#]+)"?\s+"?(.*?)"?\s*$""", re.MULTILINE)


def check(patch: Patch) -> Faults:
    for change in patch.all_changes:
        path = change.new
        if path is None or is_test_code(path):
            continue
        if posixpath.basename(path) in _HOOKS:
            yield Fault("pnpm runs this file, and it can rewrite any package. Remove it.", path, 1)
        for key, value in sorted(_entries(patch.head, path) - _entries(patch.base, change.old)):
            plain = re.sub(r"[-_.]", "", key.lower()).removeprefix("run").removeprefix("install")
            risky = any(
                re.fullmatch(k, plain) and re.fullmatch(v, value) for k, v in _RISKY.items()
            )
            if risky or ((plain, value) in _SKIPS_HOOKS and _has_hooks(patch.head)):
                lines = enumerate(patch.head.text(path).split("\n"), 1)
                line = next((number for number, text in lines if key in text), None)
                yield Fault(f"`{key}` changes how scripts run. Remove the setting.", path, line)


def _has_hooks(side: SourceSide) -> bool:
    hooks = {"pretest", "posttest", "prebuild", "postbuild"}
    return any(hooks & manifest.scripts.keys() for manifest in side.manifests.values())


def _entries(side: SourceSide, path: str | None) -> set[tuple[str, str]]:
    name = posixpath.basename(path or "")
    if name == ".npmrc":
        entries = parse_npmrc(side.text(path)).items()
        return {(key.removesuffix("[]"), value) for key, values in entries for value in values}
    if name == "bunfig.toml":  # a preload under [test] is judged as test code
        preload = parse_toml(side.text(path), name).get("preload", [])
        return {("preload", value) for value in leaves(preload)}
    if name == ".yarnrc":
        return set(_YARN_1.findall(side.text(path)))
    if name in (".yarnrc.yml", "pnpm-workspace.yaml"):
        table = parse_yaml_mapping(side.text(path), name)
        return {(key, value) for key in table for value in leaves(table[key])}
    return set()
