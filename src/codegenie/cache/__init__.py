"""The user's cache folder: finished entries that never change, and scratch folders for runs."""

from codegenie.cache.downloads import download_store
from codegenie.cache.entries import cache_key, cached_folder, load_bytes, store_bytes
from codegenie.cache.eviction import clear, usage
from codegenie.cache.folders import cache_dir, scratch_folder, work_folder

__all__ = [
    "cache_dir",
    "cache_key",
    "cached_folder",
    "clear",
    "download_store",
    "load_bytes",
    "scratch_folder",
    "store_bytes",
    "usage",
    "work_folder",
]
