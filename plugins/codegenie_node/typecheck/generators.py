"""What a framework generates before its types can be checked."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from codegenie import Snapshot
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.formats import parse_jsonc
from codegenie_node.project.manifest import manifests
from codegenie_node.project.scripts import Script
from codegenie_node.project.semver import is_newer, is_version
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.runtime.side import Side
from codegenie_node.runtime.steps import run_scripts
from codegenie_node.settings import InstallSettings, StepSettings, TypecheckSettings


class Generator(NamedTuple):
    package: str
    since: str
    """The first release that has the command."""
    command: str
    output: str
    marks: tuple[str, ...]
    """How a path starts, in the package or its `src`, that shows an application, not a library."""


_NEXT = Generator("next", "15.5.0", "next typegen", ".next", ("app/", "pages/"))
GENERATORS = (
    Generator(
        "@sveltejs/kit",
        "1.0.0-next.292",
        "svelte-kit sync",
        ".svelte-kit",
        ("svelte.config.", "app.html"),
    ),
    Generator("astro", "2.0.0", "astro sync", ".astro", ("astro.config.", "pages/")),
    Generator(
        "nuxt", "3.0.0-0", "nuxt prepare", ".nuxt", ("nuxt.config.", "app.vue", "app/app.vue")
    ),
    _NEXT,
)
_NEXT_TYPES = ("next", "next/image-types/global")
_QUIET = {f"{name}_TELEMETRY_DISABLED": "1" for name in ("ASTRO", "NEXT", "NUXT")}


def generators_of(snapshot: Snapshot) -> Iterator[tuple[str, Generator]]:
    """Each with the folder to run it in."""
    packages = manifests(snapshot)
    for package in packages:
        names = package.dependencies.keys() | packages[0].dependencies.keys()
        prefix = posixpath.join(package.folder, "")
        for generator in (g for g in GENERATORS if g.package in names):
            inside = (p.removeprefix(prefix) for p in snapshot.paths if p.startswith(prefix))
            if any(path.removeprefix("src/").startswith(generator.marks) for path in inside):
                yield package.folder, generator


def is_generated(path: str) -> bool:
    return any(f"/{generator.output}/" in f"/{path}" for generator in GENERATORS)


def generate_types(side: Side) -> list[StepFailed]:
    """Ask for it with `side.once`. Raises if `prepare` fails, and returns generators' failures."""
    installed, settings = side.installed, side.context.settings[TypecheckSettings]
    if installed.failure and not installed.failure.is_type_error:
        raise installed.failure
    sandbox, limit = installed.sandbox, side.context.settings[InstallSettings].timeout_s
    step = StepSettings(env=_QUIET | settings.env, timeout_s=limit, hosts=settings.hosts)
    if settings.prepare is not None:
        if failure := run_scripts(sandbox, [Script("", None, settings.prepare)], "prepare", step):
            raise failure
        return []
    failures = []
    for folder, generator in generators_of(side.snapshot):
        if _has_command(sandbox, folder, generator):
            script = Script(folder, None, generator.command)
            failures.append(run_scripts(sandbox, [script], "prepare", step))
        if generator is _NEXT:
            _declare_next(sandbox, folder)
    return list(filter(None, failures))


def _has_command(sandbox: Sandbox, folder: str, generator: Generator) -> bool:
    path = f"node_modules/{generator.package}/package.json"
    places = (posixpath.join(f, path) for f in (folder, ""))
    manifest = parse_jsonc(next(filter(None, map(sandbox.text_or_none, places)), "")) or {}
    version = str(manifest.get("version"))
    return is_version(version) and not is_newer(generator.since, version)


def _declare_next(sandbox: Sandbox, folder: str) -> None:
    """Without `typegen`, only a whole build or a server would write this file."""
    path = posixpath.join(folder, "next-env.d.ts")
    if sandbox.checkout.read(path) is None:
        lines = (f'/// <reference types="{name}" />\n' for name in _NEXT_TYPES)
        sandbox.checkout.write(path, "".join(lines).encode())
