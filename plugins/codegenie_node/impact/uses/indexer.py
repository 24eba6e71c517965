"""Running scip-typescript on a sandbox, in the jail."""

import json
import posixpath
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from codegenie.ext import remove
from codegenie_node.impact.uses.configs import indexer_configs
from codegenie_node.impact.uses.scip import Document, read_documents
from codegenie_node.managers.toolchain import StepFailed, how_it_ended
from codegenie_node.project.files import own_files
from codegenie_node.project.manifest import manifests
from codegenie_node.runtime.node import tools_of
from codegenie_node.runtime.sandbox import Access, Sandbox

INDEXER = (
    "@sourcegraph/scip-typescript@0.4.0",
    "commander@12.1.0",
    "google-protobuf@3.21.4",
    "progress@2.0.3",
    "typescript@5.9.3",
)
"""The indexer, and all that it depends on."""
MAX_INDEXED_BYTES = 1024 * 1024
TIMEOUT_S = 600
_SCRIPT = Path(__file__).with_name("indexer.cjs")
_HEAP_MB = 4096


def index(sandbox: Sandbox, sources: Sequence[str]) -> Iterator[Document]:
    """The documents of those `sources` that could be indexed. Raises StepFailed."""
    tool = sandbox.context.shared(tools_of).package(*INDEXER)
    sandbox.context.progress(f"Indexing the {sandbox.side}")
    folder = Path(tempfile.mkdtemp(dir=sandbox.context.scratch, prefix="index-"))
    try:
        with _run(sandbox, sources, tool, folder).open("rb") as file:
            yield from read_documents(file)
    finally:
        remove(folder)


def _run(sandbox: Sandbox, sources: Sequence[str], tool: Path, folder: Path) -> Path:
    checkout, output = sandbox.checkout, folder / "index.jsonl"
    read = checkout.text_or_none
    paths, packages = own_files(sandbox.snapshot), manifests(sandbox.snapshot)
    configs: list[Path] = []
    try:
        for place, content in indexer_configs(sources, paths, packages, read, checkout.project):
            name = f".codegenie-{folder.name}-{len(configs)}.json"
            configs.append(checkout.clear(posixpath.join(place, name)))
            configs[-1].write_text(json.dumps(content))
        node = ["node", f"--max-old-space-size={_HEAP_MB}", str(shutil.copy(_SCRIPT, folder))]
        # Its shared cache would bind a file once, under the options of the first project.
        flags = ["--no-progress-bar", "--no-global-caches", "--output", str(output)]
        done = sandbox.run(
            [*node, str(tool / "node_modules"), "index", *flags, *map(str, configs)],
            "index",
            TIMEOUT_S,
            Access(readable=[tool], writable=[folder]),
        )
    finally:
        for config in configs:
            remove(config)
    if not done.ok or not output.is_file():
        raise StepFailed("no_index", f"the indexer {how_it_ended(done)}", done.output)
    # It goes on after a crash in one file, whose document is then incomplete.
    if b"unexpected error indexing" in done.stderr:
        raise StepFailed("no_index", "the indexer crashed on a file", done.output)
    return output
