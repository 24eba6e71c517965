"""A throw-away copy of a snapshot and its dependencies. No write to it reaches the cache."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from codegenie import CodegenieError, Completed, Snapshot, ext
from codegenie_node.managers.download import Downloaded, MappedToolchain

_SETTINGS_FILES = (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml")
_CREDENTIAL_LINE = re.compile(
    r"(?m)^.*(?:_auth|_password|npmAuth(?:Token|Ident)|\b(?:token|password) *=).*\n?"
)
_REFUSED_IN_WORDS = re.compile(r"(?i)cross-device link|resource busy")
_REFUSED = re.compile(rf"{_REFUSED_IN_WORDS.pattern}|\b(EXDEV|EBUSY)\b")


class Checkout:
    """Project code may have replaced anything in it by a link, so no write follows one."""

    def __init__(self, snapshot: Snapshot, root: Path) -> None:
        self.snapshot = snapshot
        self.root = root
        self.overlays: ext.Overlays | None = None
        self._installed: tuple[str, ...] = ()
        self._scrubbed = _without_credentials(snapshot)
        self.project = snapshot.checkout(root, withheld=self._scrubbed)
        self._stamps = {path: self._stamp(path) for path in snapshot.paths}
        for path, content in self._scrubbed.items():
            self.write(path, content)

    @property
    def view(self) -> Path:
        return self.overlays.view if self.overlays else ext.ROOT

    def seen(self, path: Path) -> Path:
        """Where this process finds what jobs find at `path`. Follow links there with `view`."""
        return self.view / path.relative_to(ext.ROOT)

    def write(self, path: str, content: bytes) -> None:
        target = self.seen(self.clear(path))
        target.write_bytes(content)
        if content.startswith(b"#!"):
            target.chmod(0o755)
        self._stamps[path] = self._stamp(path)

    def clear(self, path: str) -> Path:
        """Make room at `path`, under real folders, and return its place."""
        target, inside = self.seen(self.root), self.snapshot.repository_path(path)
        for part in inside.split("/"):
            if target.is_symlink() or not target.is_dir():
                ext.remove(target)
                target.mkdir()
            target /= part
        ext.remove(target)
        return self.root / inside

    def give_to_install(self, path: str) -> None:
        """Remove what is committed at `path` for good: the download's files take its place."""
        self.clear(path)
        self._installed += (f"{path}/",)

    def read(self, path: str) -> bytes | None:
        root, file = self.seen(self.root), self.seen(self.project / path)
        return ext.read_within(root, file, ext.MAX_FILE_BYTES, self.view)

    def text_or_none(self, path: str) -> str | None:
        content = self.read(path)
        return None if content is None else ext.decode(content)

    def restore(self, wanted: Callable[[str], bool] = lambda _: True) -> None:
        """Put back the committed files, among those `wanted`, that were changed or deleted."""
        changed = [
            path
            for path in self.snapshot.paths
            if self._stamp(path) != self._stamps[path] and wanted(path) and path in self.snapshot
        ]
        changed = [path for path in changed if "node_modules" not in path.split("/")]
        changed = [path for path in changed if not f"{path}/".startswith(self._installed)]
        self.snapshot.preload(changed)
        for path in changed:
            content = self._scrubbed.get(path, self.snapshot.read(path))
            if self.read(path) != content:
                self.write(path, content)

    def _stamp(self, path: str) -> tuple[int, int] | None:
        try:
            status = os.lstat(f"{self.project}/{path}")
        except OSError:
            return None
        return status.st_ino, status.st_ctime_ns


def _without_credentials(snapshot: Snapshot) -> dict[str, bytes]:
    """The settings files that hold a credential, as project code may see them."""
    above = ["../" * depth for depth in range(1, snapshot.repository_path("x").count("/") + 1)]
    paths = [path for path in snapshot.paths if path.endswith(_SETTINGS_FILES)]
    paths += [folder + name for folder in above for name in _SETTINGS_FILES]
    texts = {path: snapshot.text(path) for path in paths if path in snapshot}
    scrubbed = {path: _CREDENTIAL_LINE.sub("", text) for path, text in texts.items()}
    return {path: text.encode() for path, text in scrubbed.items() if text != texts[path]}


def add_dependencies(downloaded: Downloaded, checkout: Checkout, mounts: ExitStack | None) -> None:
    """As overlays, given `mounts` on a machine that has them, or else as copies."""
    if isinstance(toolchain := downloaded.toolchain, MappedToolchain):
        for path in (*toolchain.folders, *toolchain.loaders):
            checkout.give_to_install(path)
    for path in downloaded.loaders:
        checkout.write(path, (downloaded.project / path).read_bytes())
    paths = downloaded.trees
    if mounts is not None and paths:
        originals = {checkout.clear(path): downloaded.project / path for path in paths}
        for target in originals:
            target.mkdir()
        written = checkout.root.with_name(f"{checkout.root.name}.written")
        checkout.overlays = ext.mount_overlays(originals, written, mounts)
    # Never hard links, which share their content with the original.
    for path in paths if checkout.overlays is None else ():
        original, copy = downloaded.project / path, checkout.clear(path)
        if not (done := ext.run(["cp", "-a", "--", str(original), str(copy)])).ok:
            raise CodegenieError(
                f"Can't copy the dependencies:\n{ext.tail(done.output, 3)}",
                "Free some disk space, for example with `codegenie cache clear`.",
            )


def met_an_overlays_limits(done: Completed) -> bool:
    """An overlay refuses to move its folders, to link or move files across its edge, or to go."""
    # A passing test may well have the code of such an error in its title.
    return bool((_REFUSED_IN_WORDS if done.ok else _REFUSED).search(done.output))
