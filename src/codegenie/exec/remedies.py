"""Why this machine refuses a jail, and what mends that."""

import sys
from pathlib import Path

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
