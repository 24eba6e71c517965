"""Where the cache is, its scratch folders, and the locks that keep a folder while it is in use."""

import errno
import fcntl
import os
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from codegenie.cache.disk import NO_ROOM, DiskFull, is_full
from codegenie.errors import CodegenieError
from codegenie.files import private_folder, remove

ENTRIES = "entries"
DOWNLOADS = "downloads"
PROJECTS = "projects"
SCRATCH = "scratch"


def cache_dir() -> Path:
    return Path(cache_dir_as_given()).resolve()


def cache_dir_as_given() -> str:
    """Quicker, for reading many small entries."""
    return os.environ.get("CODEGENIE_CACHE_DIR") or platformdirs.user_cache_dir("codegenie")


def scratch_folder() -> AbstractContextManager[Path]:
    """A private folder, deleted afterwards. Those of killed runs are deleted on the way in."""
    return _temporary(make(cache_dir() / SCRATCH))


def work_folder() -> AbstractContextManager[Path]:
    """A scratch folder that projects can be built in.

    Its path has no hidden folder, such as `.cache`, under which test runners find no tests.
    """
    return _temporary(make(work_parent()))


def work_parent() -> Path:
    if any(part.startswith(".") for part in cache_dir().parts):
        # /var/tmp is on disk, and so most often on the cache's file system.
        for shared in ("/var/tmp", tempfile.gettempdir()):
            parent = Path(shared).resolve() / f"codegenie-{os.getuid()}"
            with suppress(OSError):
                parent.mkdir(mode=0o700, exist_ok=True)
                status = parent.lstat()
                if (status.st_uid, status.st_mode) == (os.getuid(), stat.S_IFDIR | 0o700):
                    return parent
    return cache_dir() / SCRATCH


@contextmanager
def _temporary(parent: Path) -> Iterator[Path]:
    def create() -> Path:
        with writing_to(parent):
            return Path(tempfile.mkdtemp(dir=parent, prefix=""))

    for old in parent.iterdir():
        remove_if_unused(old)
    with held(create) as folder:
        try:
            yield folder
        except (OSError, CodegenieError) as error:
            # Whatever a tool made of it. Once the folder is deleted, there is no telling.
            if is_full(folder) and not isinstance(error, DiskFull):
                raise DiskFull(parent) from error
            raise
        finally:
            remove(folder)


def make(folder: Path) -> Path:
    try:
        return private_folder(folder, "CODEGENIE_CACHE_DIR")
    except CodegenieError:
        if is_full(next(filter(os.path.exists, folder.parents))):
            raise DiskFull(cache_dir()) from None
        raise


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Say why a folder of the cache takes no writes, and what to do about it."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise DiskFull(folder) from None
        if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise
        raise CodegenieError(
            f"Can't write to the cache folder {folder}: {error.strerror}.",
            "Make it writable, or set CODEGENIE_CACHE_DIR to a folder that you can write to.",
        ) from None


def hold(folder: Path, stack: ExitStack) -> bool:
    """Lock it until `stack` closes or we die, if it is there. Others may hold it too."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError):
        return False
    stack.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    return _is_still_at(folder, descriptor)


@contextmanager
def held(obtain: Callable[[], Path]) -> Iterator[Path]:
    """Hold the folder that `obtain` gives, asking again if another run takes that away."""
    while True:
        with ExitStack() as stack:
            if hold(folder := obtain(), stack):
                yield folder
                return


def remove_if_unused(folder: Path, unless: Callable[[Path], bool] = lambda _: False) -> bool:
    """`unless` is asked once no other run can take the folder."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not _is_still_at(folder, descriptor) or unless(folder):
            return False
        # Renamed first, so that a kill never leaves half an entry under its key.
        in_cache = folder.is_relative_to(cache_dir())
        beside = make(cache_dir() / SCRATCH) if in_cache else folder.parent
        doomed = beside / f"deleting-{os.getpid()}-{time.time_ns()}"
        folder.rename(doomed)
        remove(doomed)
    except OSError:
        return False
    finally:
        os.close(descriptor)
    return True


def _is_still_at(folder: Path, descriptor: int) -> bool:
    """Another run may have taken the folder away just before the lock was ours."""
    try:
        return os.path.samestat(os.fstat(descriptor), folder.stat())
    except FileNotFoundError:
        return False
