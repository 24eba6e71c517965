"""Which of the host's files a job gets to see."""

import os
import pwd
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from codegenie.errors import CodegenieError
from codegenie.exec.job import Job
from codegenie.files import follow_links

# Not all of /usr: its etc folders hold registry tokens, and images keep checkouts in /usr/src.
_PROGRAM_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include")
_SETTINGS = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release", "fonts"),
    *("localtime", "timezone", "locale.alias", "mime.types", "protocols", "services"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "pki/ca-trust"),
)
SYSTEM = (
    *(f"{prefix}/{name}" for prefix in ("", "/usr", "/usr/local") for name in _PROGRAM_FOLDERS),
    *(f"/etc/{name}" for name in _SETTINGS),
    *("/var/lib/ca-certificates", "/sys/devices/system/cpu"),
    *("/nix/store", "/run/current-system/sw"),
)
_RESOLVER = ("/etc/resolv.conf", "/etc/hosts", "/etc/host.conf", "/etc/gai.conf")
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO")


class View(NamedTuple):
    """Real paths, none inside another of its kind, and the symbolic links that lead to them."""

    readable: tuple[str, ...]
    writable: tuple[str, ...]
    links: dict[str, str]


def view_of(job: Job, system: Iterable[str] = SYSTEM) -> View:
    """What the job may see of this machine's files."""
    links: dict[str, str] = {}
    trees = [os.path.realpath(path) for path in (job.root, *job.writable)]

    def follow(paths: Iterable[Path | str]) -> Iterator[str]:
        for path in filter(os.path.exists, paths):
            real, crossed = follow_links(os.path.abspath(path))
            if any(_within(link, trees) for link in crossed) and not _within(real, trees[:1]):
                raise CodegenieError(
                    f"{path} is a link that leads out of the tree.", "Remove the link."
                )
            links.update(crossed)
            yield real

    homes = _homes()
    writable = _outermost(follow([job.root, *job.writable]))
    shared = [part for path in follow(system) for part in _without(path, homes, links)]
    granted = follow([*job.readable, *(_network_files(job) if job.network else ())])
    readable = [path for path in _outermost([*shared, *granted]) if not _within(path, writable)]
    shown = (*readable, *writable)
    return View(
        tuple(readable),
        writable,
        {link: target for link, target in links.items() if not _within(link, shown)},
    )


def _network_files(job: Job) -> list[str]:
    named = (job.env.get(name, "").split(os.pathsep) for name in _CERTIFICATE_VARIABLES)
    return [*_RESOLVER, *(path for paths in named for path in paths if os.path.isabs(path))]


def _homes() -> list[str]:
    homes = [os.path.expanduser("~")]
    with suppress(KeyError):
        homes.append(pwd.getpwuid(os.getuid()).pw_dir)
    # Service accounts have homes such as /bin or /usr/sbin, which no program can do without.
    return [os.path.realpath(home) for home in homes if home.rstrip("/") not in SYSTEM]


def _without(path: str, hidden: list[str], links: dict[str, str]) -> Iterator[str]:
    """`path`, or its parts if something hidden lies inside it: Landlock has no way to deny."""
    if path in hidden:
        return
    if not any(_within(secret, [path]) for secret in hidden):
        yield path
        return
    with os.scandir(path) as entries:
        for entry in entries:
            if entry.is_symlink():
                links[entry.path] = os.readlink(entry.path)
            else:
                yield from _without(entry.path, hidden, links)


def _within(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(folder.rstrip("/") + "/") for folder in folders)


def _outermost(paths: Iterable[str]) -> tuple[str, ...]:
    kept: list[str] = []
    for path in sorted(paths):
        if not _within(path, kept):
            kept.append(path)
    return tuple(kept)
