"""The Node that `node.version` asks for, where this machine's is another."""

import time
from collections.abc import Iterable

from codegenie import CodegenieError
from codegenie.ext import RunContext, cache_key, load_bytes, one_line, run, store_bytes
from codegenie_node.managers.toolchain import Node, StepFailed
from codegenie_node.project.semver import intersects, is_range, line_of, satisfies, version_key
from codegenie_node.runtime import conda

_SUPPORTED = ">=12.17"
"""Older ones can't load the test probe."""
_GROUP = "node-choices"
_WEEK_S = 7 * 86_400


class NoSuchNode(StepFailed, CodegenieError):
    """No verdict for a signal that meets it, and an error for any other command."""

    def __init__(self, summary: str, output: str = "") -> None:
        super().__init__("no_tool", summary, output, patch_may_be_at_fault=False)
        self.problem = summary
        self.remedy = "Put that Node on PATH, or set node.version to one that can be had."


def wanted_node(context: RunContext, wanted: str, own: Node) -> Node:
    """`own` is this machine's. It stands in for one that was only inferred, and can't be had."""
    inferred = next((i for i in context.settings.inferred if i.setting == "node.version"), None)
    asked = f"{inferred.source if inferred else 'node.version'} asks for {one_line(wanted, 60)}"
    try:
        node = _obtain(context, wanted, own)
        fits = satisfies(node.version, wanted)
        remark = f"on Node {node.version}{'' if fits else ', the nearest to be had'} ({asked})"
    except StepFailed as failure:
        if not inferred:
            summary = f"{asked}, and this machine has Node {own.version}; {failure.summary}"
            raise NoSuchNode(summary, failure.output) from None
        node, remark = own, f"on this machine's Node {own.version} ({asked}, but {failure.summary})"
    context.progress(f"Running the project {remark}")
    return node._replace(remark=remark)


def best_version(wanted: str, versions: Iterable[str], own: str) -> str | None:
    """The newest that fits, of a long-term line if possible; else one of a major that could fit."""
    usable = [version for version in versions if satisfies(version, _SUPPORTED)]
    if fitting := [version for version in usable if satisfies(version, wanted)]:
        return max(
            fitting, key=lambda version: (line_of(version)[0] % 2 == 0, version_key(version))
        )
    near = [v for v in (own, *usable) if intersects(wanted, f"{line_of(v)[0]}.x")]
    return own if own in near else max(near, key=version_key, default=None)


def _obtain(context: RunContext, wanted: str, own: Node) -> Node:
    if not is_range(wanted):
        raise StepFailed("no_tool", "that is no version or range")
    if not intersects(wanted, ">=12"):
        raise StepFailed("no_tool", "codegenie needs Node 12 or later")
    key = cache_key(wanted, own.version, *conda.origin())
    week = str(int(time.time() // _WEEK_S))
    chosen_in, _, version = load_bytes(_GROUP, key).decode().partition(" ")
    try:
        newest = version if chosen_in == week else _choose(context, wanted, own)
        node = _install(context, newest, own)
    except StepFailed:
        if not version or chosen_in == week:
            raise
        node = _install(context, version, own)
    if chosen_in != week:
        store_bytes(_GROUP, key, f"{week} {node.version}".encode())
    return node


def _choose(context: RunContext, wanted: str, own: Node) -> str:
    if version := best_version(wanted, conda.versions(context, "nodejs"), own.version):
        return version
    raise StepFailed("no_tool", "conda-forge has no such Node for this machine")


def _install(context: RunContext, version: str, own: Node) -> Node:
    if version == own.version:
        return own
    folder = conda.install(context, f"nodejs =={version}") / "bin"
    try:
        done = run(["node", "--version"], env={"PATH": str(folder)}, timeout_s=120)
    except CodegenieError:  # as where the C library is musl
        done = None
    if not done or not done.ok:
        raise StepFailed("no_tool", f"conda-forge's Node {version} does not run on this machine")
    return own._replace(executable=folder / "node", version=version, beside=own)
