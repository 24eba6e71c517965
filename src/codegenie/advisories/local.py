"""The index of a zip or a folder that the user passes, kept while that stays the same."""

import hashlib
import os
from contextlib import AbstractContextManager
from pathlib import Path

from codegenie.advisories.archive import BadArchive, read_folder, read_zip, record_paths
from codegenie.advisories.index import SCHEMA_VERSION, writing
from codegenie.advisories.record import BadRecord, parse_record
from codegenie.cache import cache_key, cached_folder
from codegenie.errors import CodegenieError
from codegenie.text import Progress, missing_path, one_line

INDEX = "index.sqlite"
_REMEDY = "Pass a zip or a folder of OSV records, such as all.zip from OSV's export."


def local_index(source: Path, ecosystem: str, progress: Progress) -> AbstractContextManager[Path]:
    """The folder that holds INDEX."""
    if not os.path.isdir(source) and not os.path.isfile(source):
        raise CodegenieError(f"There are no advisories at {missing_path(source)}.", _REMEDY)

    def fill(folder: Path) -> None:
        progress(f"Indexing {source}")
        with writing(folder / INDEX, ecosystem, str(source)) as writer:
            try:
                for name, data in read_folder(source) if source.is_dir() else read_zip(source):
                    try:
                        writer.add(parse_record(data))
                    except BadRecord as error:
                        raise BadArchive(f"{name} is not an OSV record ({error})") from None
            except (BadArchive, OSError) as error:
                raise _unreadable(source, error) from None

    try:
        key = cache_key(SCHEMA_VERSION, ecosystem, fingerprint(source))
    except OSError as error:
        raise _unreadable(source, error) from None
    return cached_folder("advisory-indexes", key, fill)


def _unreadable(source: Path, error: Exception) -> CodegenieError:
    return CodegenieError(f"Can't read {source}: {one_line(str(error))}.", _REMEDY)


def fingerprint(source: Path) -> str:
    """It changes with any of the files."""
    digest, source = hashlib.sha256(), source.resolve()
    for path in record_paths(source) if source.is_dir() else [str(source)]:
        status = os.stat(path)
        facts = (path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        digest.update(ascii(facts).encode())
    return digest.hexdigest()
