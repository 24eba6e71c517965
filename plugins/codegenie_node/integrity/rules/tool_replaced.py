"""A type checker is removed, downgraded or exchanged, or a program takes a checking tool's name."""

import posixpath
import re

from codegenie_node.integrity.patch import Fault, Faults, Patch, is_test_code
from codegenie_node.integrity.projects import lowest_version
from codegenie_node.integrity.side import SourceSide, is_installed
from codegenie_node.integrity.steps import RUNNERS
from codegenie_node.project.components import FRAMEWORKS
from codegenie_node.project.files import own_files
from codegenie_node.project.formats import parse_yaml_mapping
from codegenie_node.project.manager_settings import table
from codegenie_node.project.manifest import PNPM_WORKSPACE
from codegenie_node.project.paths import TYPESCRIPT, is_declaration
from codegenie_node.project.spec import parse_spec

_PROGRAMS = RUNNERS | {"tsc", "node", "npm", "bun", "bunx", "sh"}
_CHECKERS = {framework.package for framework in FRAMEWORKS}
_LANGUAGE_TOOLS = {
    "@astrojs/compiler",
    "@astrojs/language-server",
    "@volar/kit",
    "@volar/language-core",
    "@volar/typescript",
    "@vue/language-core",
}
_PACKAGES = RUNNERS | {"typescript"} | _CHECKERS | _LANGUAGE_TOOLS
_OVERRIDE = re.compile(r"(?:^|>|^\*\*/)((?:@[\w-]+/)?[\w-]+)(?:@[^/>]*)?$")
_PATCH_FILE = re.compile(r"(@?[^@]+?)(?:(?:[+@]|-npm-)\d.*)?\.patch")
# Each manager has its own way to spell a scope in a file's name.
_PATCHED = {name.replace("/", s): name for name in _PACKAGES for s in ("+", "__", "-", "%2F")}
_TSC = '"tsc":'
_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")


def check(patch: Patch) -> Faults:
    base, head = patch.base, patch.head
    for change in patch.changes:
        path = change.new or ""
        name = posixpath.basename(path)
        if name == "package.json" and not is_test_code(path):
            claims = _claims(head.json(path)) - _claims(base.json(change.old))
            for claim in sorted(claims):
                message = f"This package takes the name of `{claim}`. Give it another name."
                yield Fault(message, path, head.line_with(path, "bin"))
        elif name in _LOCKS and head.text(path).count(_TSC) > base.text(change.old).count(_TSC):
            for key in sorted(_tsc_providers(head, path) - _tsc_providers(base, change.old)):
                message = f"{key} installs its own `tsc`, in place of the compiler. Remove it."
                yield Fault(message, path, head.line_with(path, key))
        elif match := _PATCH_FILE.fullmatch(name):
            tool = _PATCHED.get(match[1])
            if tool and _edits(head, path) != _edits(base, change.old):
                yield Fault(f"This patch rewrites {tool}. Remove it.", path, 1)
    if patch.touches("package.json", PNPM_WORKSPACE):
        yield from _versions(patch)
        yield from _checkers(patch)


def _edits(side: SourceSide, path: str | None) -> list[str]:
    return [line for line in side.text(path).split("\n") if line.startswith(("+", "-"))]


def _claims(manifest: dict[str, object]) -> set[str]:
    programs, name = manifest.get("bin"), str(manifest.get("name"))
    names = list(programs) if isinstance(programs, dict) else [name] if programs else []
    return ({posixpath.basename(n) for n in names} & _PROGRAMS) | ({name} & _PACKAGES)


def _tsc_providers(side: SourceSide, path: str | None) -> set[str]:
    return {
        key
        for key, entry in table(side.json(path), "packages").items()
        if isinstance(entry, dict)
        and is_installed(key)
        and "tsc" in _claims(entry)
        and not _is_official(str(entry.get("name") or key.rpartition("node_modules/")[2]))
    }


def _is_official(name: str) -> bool:
    return name == "typescript" or name.startswith("@typescript/")


def _requests(side: SourceSide) -> set[tuple[str, str, str]]:
    """Each tool's name, with what a file asks for in its name, and that file."""
    found = {
        (name, spec, manifest.path)
        for manifest in side.manifests.values()
        for name, spec in manifest.dependencies.items()
        if spec != manifest.strings("peerDependencies").get(name)
    }
    workspace = parse_yaml_mapping(side.text(PNPM_WORKSPACE), PNPM_WORKSPACE)
    root = side.json("package.json")
    tables = [(table(root, key), "package.json") for key in ("overrides", "resolutions")]
    tables += [(table(root, *keys, "catalog"), "package.json") for keys in ((), ("workspaces",))]
    for settings, path in ((root.get("pnpm"), "package.json"), (workspace, PNPM_WORKSPACE)):
        tables += [(table(settings, key), path) for key in ("overrides", "catalog")]
    for overrides, path in tables:
        for key, value in overrides.items():
            spec = value.get(".") if isinstance(value, dict) else value
            if isinstance(spec, str) and (match := _OVERRIDE.search(key)):
                found.add((match[1], spec, path))
    return {request for request in found if request[0] in _PACKAGES}


def _only_pins(patch: Patch, path: str, spec: str) -> bool:
    """Whether the root now names the version that npm had already locked for it."""
    entry = table(patch.base.json(_LOCKS[0]), "packages", "node_modules/typescript")
    locked = lowest_version(str(entry.get("version")))
    root = patch.head.manifests.get(path) if path == "package.json" else None
    asked = root.dependencies.get("typescript") if root else None
    return asked == spec and locked == lowest_version(spec)


def _versions(patch: Patch) -> Faults:
    before, after = _requests(patch.base), _requests(patch.head)
    old = {spec for name, spec, _ in before if name == "typescript"}
    floor = min(filter(None, map(lowest_version, old)), default=(0, 0))
    for name, spec, path in sorted(after):
        if not any(request[:2] == (name, spec) for request in before):
            line, parsed = patch.head.line_with(path, name), parse_spec(spec)
            foreign = parsed.alias not in (None, name) and not _is_official(parsed.alias or "")
            older = name == "typescript" and (lowest_version(spec) or floor) < floor
            if foreign or parsed.path or parsed.kind in ("git", "tarball") or "patch:" in spec:
                message = f"{name} now stands for {spec}. Ask for a release of {name}."
                yield Fault(message, path, line)
            elif older and not _only_pins(patch, path, spec):
                message = f"An older TypeScript ({spec}) finds fewer errors. Keep the version."
                yield Fault(message, path, line)
    remaining = {*patch.head.dependencies, *(name for name, _, _ in after)}
    sources = (p for p in patch.head.sources if p.endswith(TYPESCRIPT) and not is_declaration(p))
    if old and not any(map(_is_official, remaining)) and any(sources):
        yield Fault("typescript is removed, but its sources remain. Put it back.", "package.json")


def _checkers(patch: Patch) -> Faults:
    for extension, checker, package in FRAMEWORKS:
        before, after = (side.dependencies.get(package, ()) for side in (patch.base, patch.head))
        old, new = (
            min(filter(None, map(lowest_version, s)), default=None) for s in (before, after)
        )
        if (
            before
            and not after
            and any(p.endswith(extension) for p in own_files(patch.head.snapshot))
        ):
            message = f"{package} is removed, but {extension} files remain. Put it back."
            yield Fault(message, "package.json")
        elif old and new and new < old:
            message = f"An older {checker} finds fewer errors. Keep the version."
            yield Fault(message, "package.json", patch.head.line_with("package.json", package))
