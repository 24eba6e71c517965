"""Keeping the install's committed files, a zero-install cache or an offline mirror, in step.

The gate never uses them: it downloads its own. But those who check the branch out will.
"""

from collections.abc import Callable, Mapping

from codegenie import Snapshot
from codegenie.ext import one_line
from codegenie_node import ext
from codegenie_yarn import mirror, zero_install
from codegenie_yarn.download import install
from codegenie_yarn.faults import Fault
from codegenie_yarn.lockfile import LOCKFILE
from codegenie_yarn.version import choose_version, is_classic

_LISTED = 10


def check(head: ext.Downloaded, base: Snapshot, at_base: Callable[[], ext.Downloaded]) -> None:
    if not (found := _faults(head, base)):
        return
    try:
        old = set(_faults(at_base(), base)) if LOCKFILE in base else set()
    except ext.StepFailed:
        old = set()
    if not (new := [fault for fault in found if fault not in old]):
        return
    # Where the base is wrong in the same way, the project's own Yarn may write other files.
    usual = {_kind(fault) for fault in old}
    sure = [fault for fault in new if _kind(fault) not in usual]
    lines = [one_line(f"{fault.path} {fault.problem}") for fault in (sure or new)[:_LISTED]]
    summary = f"the committed {lines[0]}" + ("" if sure else ", and the base has such faults too")
    remedy = (
        f"Run `yarn install` with Yarn {head.toolchain.manager_version}, and commit the result."
    )
    output = "\n".join([*lines[1:], remedy])
    raise ext.StepFailed("stale_install_files", summary, output, patch_may_be_at_fault=bool(sure))


def updates(job: ext.Relock, lockfile: bytes) -> Mapping[str, bytes | None]:
    snapshot, version = job.edited, choose_version(job.edited)
    if is_classic(version) and (folder := mirror.folder_of(snapshot, snapshot)):
        download = job.skeleton({LOCKFILE: lockfile})
        (filled := download.root / ".codegenie-mirror").mkdir()
        job.check(install(download, mirror=filled))
        return mirror.changes(download.snapshot, folder, filled)
    if not is_classic(version) and zero_install.is_kept(snapshot, version):
        download = job.skeleton({LOCKFILE: lockfile})
        job.check(install(download))
        return zero_install.changes(download)
    return {}


def _faults(downloaded: ext.Downloaded, base: Snapshot) -> list[Fault]:
    if is_classic(downloaded.toolchain.manager_version):
        return list(mirror.faults(downloaded.snapshot, base))
    return list(zero_install.faults(downloaded, base))


def _kind(fault: Fault) -> tuple[str, str]:
    return fault.problem, fault.path.rpartition(".")[2]
