"""Folders that start as another folder's content at no cost, and keep every write to themselves."""

import os
import socket
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from codegenie.exec.job import Overlays
from codegenie.exec.process import execute_launcher
from codegenie.exec.transcript import Transcript


def mount_overlays(
    originals: Mapping[Path, Path], scratch: Path, stack: ExitStack
) -> Overlays | None:
    """Show, at each empty folder among the keys, the content of its value, until `stack` closes.

    Writes land under the new folder `scratch`. None if the kernel or the file system refuses.
    """
    mounts = []
    for number, (target, original) in enumerate(originals.items()):
        written, work = scratch / str(number), scratch / f"{number}.work"
        written.mkdir(parents=True)
        work.mkdir()
        mounts.append((str(target), str(original), str(written), str(work)))
    ours, theirs = socket.socketpair()
    with ours, theirs, Transcript(["python"], 1 << 16) as transcript:
        if not execute_launcher("overlay", mounts, [theirs.fileno()], transcript, timeout_s=60).ok:
            return None
        user, mount, root = descriptors = socket.recv_fds(ours, 1, 3)[1]
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
        stack.callback(os.close, descriptor)
    view = Path(f"/proc/self/fd/{root}")
    by_device = {os.stat(f"{view}{target}").st_dev: Path(upper) for target, _, upper, _ in mounts}
    return Overlays((user, mount), view, by_device)


def overlays_work(folder: Path) -> bool:
    """Try one in the empty `folder`."""
    target, original = folder / "target", folder / "original"
    target.mkdir()
    original.mkdir()
    with ExitStack() as stack:
        return mount_overlays({target: original}, folder / "written", stack) is not None
