"""The files of a Plug'n'Play install that no script has a reason to change."""

import os

from codegenie_node.managers.download import Downloaded, MappedToolchain
from codegenie_node.managers.package_map import read_downloaded
from codegenie_node.runtime.checkout import Checkout


class SealedFiles:
    """A loader runs in every process, and the archives hold the compiler and the test runner."""

    def __init__(self, checkout: Checkout, downloaded: Downloaded) -> None:
        self._checkout, self._downloaded = checkout, downloaded
        paths: list[str] = []
        if isinstance(toolchain := downloaded.toolchain, MappedToolchain):
            paths += toolchain.loaders
            for folder in toolchain.folders:
                paths += (f"{folder}/{f.name}" for f in (downloaded.project / folder).glob("*.zip"))
        self._stamps = {path: self._stamp(path) for path in paths}

    def altered(self) -> list[str]:
        touched = (path for path, stamp in self._stamps.items() if self._stamp(path) != stamp)
        return [path for path in touched if not self._is_as_downloaded(path)]

    def _is_as_downloaded(self, path: str) -> bool:
        content = read_downloaded(self._downloaded, path)
        return content is not None and content == self._checkout.read(path)

    def _stamp(self, path: str) -> tuple[int, int] | None:
        try:
            status = os.lstat(self._checkout.seen(self._checkout.project / path))
        except OSError:
            return None
        return status.st_ctime_ns, status.st_size
