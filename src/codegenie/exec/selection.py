"""Choosing a jail by trying it: an installed program says nothing of what the kernel allows."""

import functools
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from codegenie.errors import CodegenieError
from codegenie.exec.allowed import BinaryNotFound
from codegenie.exec.jail import JailFailed, SubprocessJail
from codegenie.exec.job import Job
from codegenie.exec.macos import SandboxExecJail
from codegenie.exec.namespaces import BubblewrapJail, UnshareJail
from codegenie.exec.weaker import FilesJail, NoJail
from codegenie.text import one_line

_FULL = (BubblewrapJail(), UnshareJail(), SandboxExecJail())
_JAILS: dict[str, SubprocessJail] = {jail.name: jail for jail in (*_FULL, FilesJail(), NoJail())}
JAIL_NAMES: tuple[str, ...] = tuple(_JAILS)
_SYSCTLS = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0", "AppArmor restricts"),
    ("kernel.unprivileged_userns_clone", "0", "1", "The kernel forbids"),
    ("user.max_user_namespaces", "0", "15000", "The kernel allows no"),
)
_UNCONFINED = "--security-opt seccomp=unconfined --security-opt apparmor=unconfined"
_CONTAINERS = (
    (
        "run/secrets/kubernetes.io",
        "The pod blocks namespaces. In its securityContext, set `seccompProfile` and "
        "`appArmorProfile` to `type: Unconfined`, and `procMount: Unmasked`.",
    ),
    (
        "run/.containerenv",
        "The container blocks namespaces. Start it with "
        f"`podman run {_UNCONFINED} --security-opt unmask=ALL`.",
    ),
    (
        ".dockerenv",
        "Docker blocks namespaces by default. Start the container with "
        f"`docker run {_UNCONFINED} --security-opt systempaths=unconfined`.",
    ),
)

INSTALL_BUBBLEWRAP = "Install the `bubblewrap` package, such as with `sudo apt install bubblewrap`."
ENABLE_LANDLOCK = (
    "Landlock needs Linux 5.19 or later with `landlock` in the `lsm=` boot option, and in a "
    "container, a seccomp profile that allows it (Docker 23 or later)."
)


class JailProbe(NamedTuple):
    name: str
    works: bool
    full: bool
    """Whether it may be chosen without being asked for."""
    problem: str = ""
    remedy: str = ""


def probe_jails() -> list[JailProbe]:
    """Try every jail, strongest first."""
    return [_probe(name) for name in JAIL_NAMES]


def select_jail(name: str | None = None) -> SubprocessJail:
    """The jail that `name` or CODEGENIE_JAIL names, or else the first full one that runs here."""
    name = name or os.environ.get("CODEGENIE_JAIL") or None
    if name is not None and name not in _JAILS:
        raise CodegenieError(
            f"There is no jail called `{one_line(name)}`.", f"Use one of {', '.join(JAIL_NAMES)}."
        )
    failed = []
    for candidate in [name] if name else [jail.name for jail in _FULL if _native(jail.name)]:
        if (probe := _probe(candidate)).works:
            return _JAILS[candidate]
        failed.append(probe)
    headline = f"The {name} jail does not run here." if name else "No full jail runs here."
    # The last one tried needs nothing installed, so its remedy is the shortest way.
    remedy = failed[-1].remedy if failed else namespace_remedy()
    raise CodegenieError(
        "\n".join([headline, *(f"  {probe.name}: {probe.problem}" for probe in failed)]),
        f"{remedy}\n{_alternatives()}".strip(),
    )


def _alternatives() -> str:
    for jail in _FULL:
        if _probe(jail.name).works:
            return f"Or leave out `--jail`, to use {jail.name}."
    files = "keeps project code from your files, but leaves the network open"
    return (
        "Or accept a weaker jail:\n"
        f"  --jail files  {files if _probe('files').works else 'does not run here either'}\n"
        "  --jail none   confines nothing; for code that you trust, or a throw-away machine"
    )


def _native(name: str) -> bool:
    return name == "none" or sys.platform == ("darwin" if name == "sandbox-exec" else "linux")


@functools.cache
def _probe(name: str) -> JailProbe:
    jail = _JAILS[name]
    failed = functools.partial(JailProbe, name, False, jail in _FULL)
    if not _native(name):
        return failed(f"It needs {'macOS' if name == 'sandbox-exec' else 'Linux'}.")
    try:
        problem = _try(jail)
    except JailFailed as error:
        problem = error.cause
    except BinaryNotFound as error:
        return failed(error.problem, INSTALL_BUBBLEWRAP if jail is _FULL[0] else "")
    except OSError as error:
        return failed(str(error), "Set TMPDIR to a folder that can be written to.")
    if problem is None:
        return JailProbe(name, True, jail in _FULL)
    if jail in _FULL:
        return failed(problem, namespace_remedy())
    return failed(problem, ENABLE_LANDLOCK if name == "files" else "")


def _try(jail: SubprocessJail) -> str | None:
    with tempfile.TemporaryDirectory(prefix="codegenie-") as folder:
        root = Path(folder)
        (root / "original").touch()
        completed = jail.run(Job(argv=["cp", "original", "copy"], root=root, timeout_s=60))
        if completed.ok and os.path.exists(root / "copy"):
            return None
        return one_line(completed.output) or f"`cp` ended with exit code {completed.exit_code}."


def namespace_remedy(root: Path = Path("/")) -> str:
    """Every step that it takes to allow namespaces on the machine whose files are at `root`."""
    if sys.platform != "linux":
        return "Run codegenie on Linux, or on macOS outside any other sandbox."
    steps = [remedy for marker, remedy in _CONTAINERS if _read(root / marker) is not None][:1]
    where = " on the host" if steps else ""
    steps += [
        f"{cause} user namespaces. Run `sudo sysctl -w {name}={good}`{where}, "
        "and put that setting in /etc/sysctl.d to keep it."
        for name, bad, good, cause in _SYSCTLS
        if _read(root / "proc/sys" / name.replace(".", "/")) == bad
    ]
    return "\n".join(steps) or (
        "Something blocks user namespaces here, such as a seccomp filter, a chroot or another "
        "sandbox. Run codegenie where `unshare --user --map-root-user --net true` succeeds."
    )


def _read(path: Path) -> str | None:
    try:
        return "" if path.is_dir() else path.read_text(errors="replace").strip()
    except OSError:
        return None
