"""The seam by which a package manager's plugin writes a plan into its lockfile."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from codegenie import CodegenieError, Completed, Snapshot
from codegenie.ext import Refused, one_line, tail
from codegenie_node.managers.download import Download
from codegenie_node.managers.protocol import PackageManager, manager_of
from codegenie_node.managers.registry import Release
from codegenie_node.planner.graph import Graph, Use
from codegenie_node.planner.lock_format import LockFormat, Setting
from codegenie_node.planner.picker import Need, Picker
from codegenie_node.planner.remedies import Pin
from codegenie_node.project.lockfile import LockedPackage

_NPM_CONFLICT = re.compile(r'resolve dependency:\n.* peer\w* (\S+@".*") from (\S+)@(\S+)')


@dataclass(frozen=True, kw_only=True)
class Relock:
    """The job of writing one batch of upgrades into the lockfile."""

    graph: Graph
    """The project before the change."""
    edited: Snapshot
    """With the new ranges and overrides, and the old lockfile."""
    pins: Mapping[Pin, Picker]
    """Each with what chooses the versions that its release needs."""
    picks: Mapping[Picker, Mapping[Need, Release]]
    """What each would add to the lockfile."""
    skeleton: Callable[[Mapping[str, bytes]], Download]
    """A new skeleton of `edited`, with these files changed."""
    cutoff: float
    """What was published after this moment is too new."""

    def new_spec(self, pin: Pin) -> str:
        """The range that decides the pin's version in `edited`."""
        return pin.spec(self.graph.wanted(pin.use).spec)

    def needs(self) -> Iterator[tuple[Need, str, Picker]]:
        """All that the new releases need, at any depth, each with the version chosen for it."""
        for pin, picker in self.pins.items():
            if pin.stays_under is not None:
                continue
            picks = self.picks[picker]
            for release in dict.fromkeys([pin.release, *picks.values()]):
                for need in picker.needs(release):
                    if version := picks[need].version if need in picks else picker.locked(need):
                        yield need, version, picker

    def check(self, done: Completed) -> None:
        """Raise unless the package manager succeeded."""
        if done.ok:
            return
        manager = manager_of(self.edited)
        if done.timed_out or not manager.project_faults.search(done.output):
            raise CodegenieError(
                f"{manager.name} could not resolve the upgrades.\n{tail(done.output, 8)}",
                "Check the network, and your settings for the registry and its credentials.",
            )
        raise refusal(manager, done.output)


def refusal(manager: PackageManager, output: str) -> Refused:
    said = next(filter(manager.project_faults.search, output.split("\n")), tail(output, 1))
    reason = "peers" if "ERESOLVE" in said or "PEER_DEP" in said else "unresolvable"
    if reason == "peers" and (conflict := _NPM_CONFLICT.search(output)):
        wanted, name, version = map(one_line, conflict.groups())
        message = f"{manager.name} refused it: {name}@{version} needs the peer {wanted}"
        return Refused(reason, message, output, blocker=name, step=f"Upgrade or replace {name}.")
    return Refused(reason, f"{manager.name} refused it: {one_line(said)}", output)


class LockEditor(LockFormat):
    @abstractmethod
    def override(self, graph: Graph, use: Use, spec: str) -> Setting:
        """A new override that gives this dependent `spec`."""

    @abstractmethod
    def relock(self, job: Relock) -> bytes:
        """The new lockfile. Raises Refused."""

    def derived_files(self, job: Relock, lockfile: bytes) -> Mapping[str, bytes | None]:
        """The committed files that must change with the lockfile. None deletes one."""
        return {}


def address_of(release: Release, graph: Graph) -> str | None:
    """The URL to record: like its neighbours', if they have one, and not this machine's mirror."""
    scope = _scope(release.name)
    locked = [p for p in graph.packages.values() if p.source == "registry" and not p.bundled]
    namesakes = [package for package in locked if package.name == release.name]
    in_scope = [package for package in locked if _scope(package.name) == scope]
    unscoped = [package for package in locked if not _scope(package.name)]
    forms = Counter(map(_form, namesakes or in_scope or unscoped or locked))
    form = forms.most_common(1)[0][0] if forms else None
    if form is None:
        return None
    if not form or (not in_scope and graph.registry.has_own(scope)):
        return release.tarball
    prefix, scoped_file = form
    file = release.name if scoped_file else release.name.rpartition("/")[2]
    return f"{prefix}{release.name}/-/{file}-{release.version}.tgz"


def _scope(name: str) -> str:
    return name.rpartition("/")[0]


def _form(package: LockedPackage) -> tuple[str, bool] | tuple[()] | None:
    """The registry's URL, and whether it repeats the scope in file names. Empty if unusual."""
    if not package.resolved:
        return None
    url = package.resolved.replace("%2f", "/").replace("%2F", "/")
    for file in (package.name.rpartition("/")[2], package.name):
        if url.endswith(tail := f"{package.name}/-/{file}-{package.version}.tgz"):
            return url.removesuffix(tail), "/" in file
    return ()
