"""Copies of the downloaded dependencies, for trees to use up."""

import posixpath
from pathlib import Path

from codegenie.cache import give_folder, take_folder
from codegenie.errors import CodegenieError
from codegenie.exec import run
from codegenie.text import tail
from codegenie_node.checkout import Checkout
from codegenie_node.download import Pristine

_SPARES = "spares"


def copy_dependencies(pristine: Pristine, checkout: Checkout) -> None:
    """Never hard links: a test that writes to node_modules must not reach the cache."""
    spare = _staging(checkout, "taken")
    has_spare = take_folder(_SPARES, pristine.key, spare)
    for number, folder in enumerate(pristine.folders):
        path = posixpath.join(folder, "node_modules")
        target = checkout.clear(path)
        if has_spare:
            (spare / str(number)).rename(target)
        elif not (done := run(["cp", "-a", "--", str(pristine.project / path), str(target)])).ok:
            raise CodegenieError(
                f"Can't copy the dependencies:\n{tail(done.output, 3)}",
                "Free some disk space, for example with `codegenie cache clear`.",
            )


def keep_spare(pristine: Pristine, checkout: Checkout) -> None:
    """Save the next run a copy, and this one a deletion. Nothing may have written to it."""
    spare = _staging(checkout, "kept")
    spare.mkdir()
    for number, folder in enumerate(pristine.folders):
        (checkout.project / folder / "node_modules").rename(spare / str(number))
    give_folder(_SPARES, pristine.key, spare)


def _staging(checkout: Checkout, name: str) -> Path:
    return checkout.root.with_name(f"{checkout.root.name}.{name}")
