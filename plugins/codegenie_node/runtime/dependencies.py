"""Giving a checkout the downloaded dependencies, so that no write to them reaches the cache."""

import posixpath
import re
from contextlib import ExitStack

from codegenie import CodegenieError, Completed
from codegenie.ext import mount_overlays, run, tail
from codegenie_node.managers.download import Downloaded
from codegenie_node.runtime.checkout import Checkout

_REFUSED_IN_WORDS = re.compile(r"(?i)cross-device link|resource busy")
_REFUSED = re.compile(rf"{_REFUSED_IN_WORDS.pattern}|\b(EXDEV|EBUSY)\b")


def overlay_dependencies(downloaded: Downloaded, checkout: Checkout, stack: ExitStack) -> bool:
    """False where this machine has no overlays."""
    originals = {checkout.clear(path): downloaded.project / path for path in _paths(downloaded)}
    if not originals:
        return False
    for target in originals:
        target.mkdir()
    written = checkout.root.with_name(f"{checkout.root.name}.written")
    checkout.overlays = mount_overlays(originals, written, stack)
    return checkout.overlays is not None


def copy_dependencies(downloaded: Downloaded, checkout: Checkout) -> None:
    """Never hard links, which share their content with the original."""
    for path in _paths(downloaded):
        done = run(["cp", "-a", "--", str(downloaded.project / path), str(checkout.clear(path))])
        if not done.ok:
            raise CodegenieError(
                f"Can't copy the dependencies:\n{tail(done.output, 3)}",
                "Free some disk space, for example with `codegenie cache clear`.",
            )


def met_an_overlays_limits(done: Completed) -> bool:
    """An overlay refuses to move its folders, to link or move files across its edge, or to go."""
    # A passing test may well have the code of such an error in its title.
    return bool((_REFUSED_IN_WORDS if done.ok else _REFUSED).search(done.output))


def _paths(downloaded: Downloaded) -> list[str]:
    return [posixpath.join(folder, "node_modules") for folder in downloaded.folders]
