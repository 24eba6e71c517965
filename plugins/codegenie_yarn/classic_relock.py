"""Editing a lockfile of Yarn 1, which has no command that only resolves."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from codegenie import Snapshot
from codegenie_node.ext import Graph, Release, Relock, address_of, manifests, reach, split_name
from codegenie_yarn.lockfile import LOCKFILE, YarnLockfile, declared
from codegenie_yarn.sync import resolutions_of

_NEEDS_QUOTES = re.compile(r'^(true|false|[^a-zA-Z])|[:\s\\",\[\]]')


@dataclass
class _EntryText:
    descriptors: list[str]
    needs: Mapping[str, str]
    body: str
    head: str = ""
    """As the file has it, until its descriptors change."""


def relock(job: Relock, lockfile: YarnLockfile, assigned: Mapping[str, Release]) -> str:
    """The new text. `assigned` has the release for each descriptor that is new or moves."""
    lines = job.edited.text(LOCKFILE).split("\n")
    starts = [(entry.line or 1) - 1 for entry, _ in lockfile.entries]
    blocks, by_release = [], {}
    for (entry, package), start, end in zip(
        lockfile.entries, starts, [*starts[1:], None], strict=True
    ):
        needs = entry.dependencies | entry.optional_dependencies
        body = "\n".join(lines[start + 1 : end]).rstrip("\n")
        blocks.append(_EntryText(list(entry.descriptors), needs, body, lines[start]))
        if package.source == "registry":
            alias = split_name(entry.descriptors[0])[0]
            by_release[alias, package.name, package.version] = blocks[-1]
    used_before = _in_use(job.graph.snapshot, blocks)
    for block in blocks:
        _drop(block, assigned)
    hashed = any(entry.integrity for entry, _ in lockfile.entries)
    for descriptor, release in assigned.items():
        key = split_name(descriptor)[0], release.name, release.version
        if key not in by_release:
            full = job.graph.registry.release(release.name, release.version) or release
            by_release[key] = _EntryText([], full.needs, _body(full, job.graph, hashed))
            blocks.append(by_release[key])
        by_release[key].descriptors.append(descriptor)
        by_release[key].head = ""
    unused = used_before.union(assigned) - _in_use(job.edited, blocks)
    for block in blocks:
        _drop(block, unused)
    kept = [block for block in blocks if block.head]
    for block in (block for block in blocks if block.descriptors and not block.head):
        block.descriptors.sort()
        later = (n for n, other in enumerate(kept) if other.descriptors[0] > block.descriptors[0])
        kept.insert(next(later, len(kept)), block)
    texts = (f"{b.head or ', '.join(map(_word, b.descriptors)) + ':'}\n{b.body}\n" for b in kept)
    return "".join(f"{line}\n" for line in lines[: starts[0]]) + "\n".join(texts)


def _drop(block: _EntryText, descriptors: Iterable[str]) -> None:
    if gone := set(block.descriptors).intersection(descriptors):
        block.descriptors = [kept for kept in block.descriptors if kept not in gone]
        block.head = ""


def _in_use(snapshot: Snapshot, blocks: list[_EntryText]) -> set[str]:
    own = manifests(snapshot)
    needs = {descriptor: block.needs for block in blocks for descriptor in block.descriptors}
    roots = [f"{n}@{spec}" for m in own for n, (spec, _) in declared(m, berry=False).items()]
    roots += (f"{name}@{spec}" for _, name, spec in resolutions_of(own[0]))
    # Yarn rewrites these paths, so a manifest's wording would not find them.
    roots += (descriptor for descriptor in needs if re.search("@(file|link):", descriptor))
    return reach(roots, lambda key: (f"{n}@{spec}" for n, spec in needs.get(key, {}).items()))


def _body(release: Release, graph: Graph, hashed: bool) -> str:
    lines = [f"version {_word(release.version)}"]
    if url := address_of(release, graph):
        lines.append(f"resolved {_word(f'{url}#{release.sha1}' if release.sha1 else url)}")
    if release.integrity and (hashed or not release.sha1):
        lines.append(f"integrity {_word(release.integrity)}")
    sections = {"dependencies": release.required, "optionalDependencies": release.optional}
    for title, specs in sections.items():
        if specs:
            lines += [f"{title}:", *(f"  {_word(n)} {_word(specs[n])}" for n in sorted(specs))]
    return "\n".join(f"  {line}" for line in lines)


def _word(text: str) -> str:
    return json.dumps(text) if not text or _NEEDS_QUOTES.search(text) else text
