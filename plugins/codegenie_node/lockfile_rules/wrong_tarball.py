"""An entry names one release, while its URL or its hash is that of another."""

import re
from urllib.parse import unquote

from codegenie_node.lockfile_rules.comparison import Comparison, Faults
from codegenie_node.lockfile_rules.hashes import parse_hashes
from codegenie_node.project.lockfile import LockedPackage


def check(change: Comparison) -> Faults:
    releases = [package for package in change.base.packages if package.source == "registry"]
    owners = {digest: p for p in releases for digest in parse_hashes(p.integrity)}
    known = {(p.name, p.version, p.resolved) for p in releases}
    for package in change.new_packages:
        if package.source != "registry":
            continue
        url = package.resolved
        if url and (package.name, package.version, url) not in known and not _is_own(package, url):
            yield change.fault(package, f"is downloaded from another release's URL, {url}")
            continue
        # A warm cache serves by hash, so the other release would be installed without a word.
        for owner in filter(None, map(owners.get, parse_hashes(package.integrity))):
            if (owner.name, owner.version) != (package.name, package.version):
                yield change.fault(package, f"has the hash of {owner}")


def _is_own(package: LockedPackage, url: str) -> bool:
    path = unquote(re.split("[?#]", url)[0]).replace("\\", "/")
    scope, _, bare = package.name.rpartition("/")
    version = package.version.partition("+")[0]
    folder, separator, file = path.partition("/-/")
    if ".." in path.split("/"):
        return False
    if not separator:  # some registries have a layout of their own
        return bare in path and re.search(rf"[/-]{re.escape(version)}(/|\.t|$)", path) is not None
    named = re.fullmatch(r".*?/((?:@[^/]+/)?[^/]+)", folder)
    file = re.sub(r"\+[^/]*(?=\.tgz$)", "", file.removeprefix(f"{scope}/"))
    return named is not None and named[1] == package.name and file == f"{bare}-{version}.tgz"
