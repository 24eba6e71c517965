"""Reading yarn.lock, in the format of Yarn 1 or of Berry."""

from codegenie import Snapshot
from codegenie_node.ext import Lockfile
from codegenie_yarn import berry, classic
from codegenie_yarn.lockfile import berry_version, read_entries


def read_lockfile(snapshot: Snapshot, path: str) -> Lockfile:
    text = snapshot.text(path)
    read_graph = berry.read_graph if berry_version(text) else classic.read_graph
    return read_graph(snapshot, path, read_entries(text, snapshot.describe(path)))
