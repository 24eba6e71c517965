"""Programs from conda-forge, such as Node and database servers, installed into the cache."""

import importlib.util
import json
import os
import platform
import sys
import tempfile
from pathlib import Path
from typing import Any

from codegenie import Completed
from codegenie.ext import RunContext, cache_key, cached_folder, run
from codegenie_node.managers.toolchain import StepFailed

MIRROR_VARIABLE = "CODEGENIE_CONDA_MIRROR"
RATTLER_VERSION = "0.30.0"
_CLIENT = Path(__file__).with_name("conda_client.py")
_TIMEOUT_S = 900


def install(context: RunContext, spec: str) -> Path:
    """The prefix of a package such as "postgresql 15.*", with all it needs. Raises StepFailed.

    Nothing may write to it. It stays until the run ends, and works only at this path.
    """

    def fill(prefix: Path) -> None:
        context.progress(f"Downloading {spec} from conda-forge")
        with tempfile.TemporaryDirectory(dir=context.scratch) as packages:
            _ask(context, spec, prefix=str(prefix), packages=packages)

    prefixes = context.shared(_prefixes)
    if spec not in prefixes:
        entry = cached_folder("programs", cache_key(spec, *origin()), fill, movable=False)
        prefixes[spec] = context.cleanup.enter_context(entry)
    return prefixes[spec]


def versions(context: RunContext, name: str) -> list[str]:
    """Those that the channel lists for this machine, in no order. Raises StepFailed."""
    return list(_ask(context, name))


def origin() -> tuple[str, str, str]:
    """All but the spec that decides what gets installed. The channel comes first."""
    return os.environ.get(MIRROR_VARIABLE) or "conda-forge", sys.platform, platform.machine()


def _prefixes(_: RunContext) -> dict[str, Path]:
    return {}


def _ask(context: RunContext, spec: str, **more: str) -> Any:
    # A spec can also name another channel, or the address of a package.
    if any(mark in spec for mark in ":/[\\"):
        raise _unavailable(f"{spec} is not a name and a version")
    request = {
        "library": str(_library(context, spec)),
        "work": str(context.scratch / "conda"),
        "channel": origin()[0],
        "spec": spec,
        **more,
    }
    done = _python(context, str(_CLIENT), json.dumps(request))
    if not done.ok:
        if b"Cannot solve" in done.stderr:
            raise _unavailable(f"conda-forge has no {spec} for this machine", done.output)
        summary = f"{spec} could not be downloaded from conda-forge"
        raise _unavailable(f"{summary}: go online, or set {MIRROR_VARIABLE}", done.output)
    return json.loads(done.stdout)


def _library(context: RunContext, wanted: str) -> Path:
    """The folder that holds py-rattler. It is large, so it is fetched when first needed."""
    if (installed := importlib.util.find_spec("rattler")) and installed.origin:
        return Path(installed.origin).parent.parent
    requirement = f"py-rattler=={RATTLER_VERSION}"

    def fill(folder: Path) -> None:
        context.progress(f"Downloading {requirement}, which installs {wanted}")
        options = ["--no-deps", "--only-binary=:all:", "--no-compile", "--no-input", "--retries=1"]
        done = _python(context, *_pip(), "install", *options, f"--target={folder}", requirement)
        if not done.ok:
            summary = f"{wanted} is needed, and pip could not download {requirement} to get it"
            raise _unavailable(f"{summary}: go online, or install codegenie[conda]", done.output)

    key = cache_key(requirement, *origin()[1:])
    return context.cleanup.enter_context(cached_folder("tools", key, fill))


def _pip() -> list[str]:
    """An environment that uv made has no pip, but Python ships one as a wheel."""
    if not importlib.util.find_spec("pip") and (ships := importlib.util.find_spec("ensurepip")):
        for wheel in Path(ships.origin or "").parent.glob("_bundled/pip-*.whl"):
            return [str(wheel / "pip")]
    return ["-m", "pip"]


def _python(context: RunContext, *arguments: str) -> Completed:
    # -B, since nothing may write to a cache entry.
    argv = ["python", "-B", "-P", *arguments]
    return run(argv, cwd=context.scratch, timeout_s=_TIMEOUT_S)


def _unavailable(summary: str, output: str = "") -> StepFailed:
    return StepFailed("no_tool", summary, output, patch_may_be_at_fault=False)
